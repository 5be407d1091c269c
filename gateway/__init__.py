"""Speaks the Bot API, so that a tool or a bot gains Tellwell's queue and pace by changing its base URL."""
