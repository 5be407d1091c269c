"""How fast, how evenly and at what cost messages leave."""
