"""The Bot API over HTTP: calls come in, and webhooks' updates go out."""
