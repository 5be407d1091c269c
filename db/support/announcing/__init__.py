"""Messages to many: audiences, announcements, broadcasts and schedules."""
