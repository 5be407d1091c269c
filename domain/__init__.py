"""Rules and rendering, as pure functions over frozen values."""
