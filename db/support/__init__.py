"""The support console's queries. Lists are paged, and none but `details.content` reads a message's text."""
