"""Dumps of the database, and what follows when one is restored."""
