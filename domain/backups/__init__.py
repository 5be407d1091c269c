"""Telling that the database has gone back in time."""
