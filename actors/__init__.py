"""The worker. `jobs.py` lists what it does."""
