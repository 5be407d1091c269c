"""Alerts, silences and heartbeats."""
