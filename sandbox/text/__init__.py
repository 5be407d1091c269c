"""What a message says: its markup, entities, links and buttons."""
