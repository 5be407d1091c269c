"""Stores what other tools send in their own formats."""
