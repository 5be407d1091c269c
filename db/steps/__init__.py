"""What a worker carries out later: audiences, local times, follow-ups and schedules."""
