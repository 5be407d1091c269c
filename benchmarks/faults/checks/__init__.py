"""Compares what arrived with what is on record."""
