"""Delivers through every fault that can be arranged, then compares what arrived with what is on record."""
