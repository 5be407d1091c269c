"""Measurements of the real processes, each in a database and a sandbox of its own."""
