"""What the console says: to staff, and in their replies to people."""
