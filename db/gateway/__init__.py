"""Calls of the Bot API that came through the gateway."""
