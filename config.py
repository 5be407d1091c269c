"""Settings, and logging with secrets removed."""
