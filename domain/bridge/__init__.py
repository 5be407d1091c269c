"""The rules of the streaming bridge."""
