"""The worker: claims what is due, attempts it and records what happened."""
