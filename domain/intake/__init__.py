"""The formats in which other tools send notifications, each read into an event."""
