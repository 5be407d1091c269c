"""What people write to a bot."""
