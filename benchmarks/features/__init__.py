"""What each feature costs, at one size and at a larger one."""
