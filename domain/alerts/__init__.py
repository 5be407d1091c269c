"""Alerts: what a monitoring tool reports, and what people see of it and do about it."""
