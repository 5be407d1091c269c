"""All of the streaming bridge's SQL."""
