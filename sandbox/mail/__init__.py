"""A local mail server that keeps what it accepts, and can be scripted to fail."""
