"""What Tellwell is measured against. Each sends the same request as a worker does."""
