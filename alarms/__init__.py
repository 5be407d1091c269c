"""Alerts an operator outside Telegram. It needs no worker, and keeps going without the database."""
