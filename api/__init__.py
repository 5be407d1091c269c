"""The HTTP interface for applications."""
