"""Finding deliveries, and what staff do to them."""
