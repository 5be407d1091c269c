"""The support console's queries. Lists are paged, and none but those of `contents` read a message's text."""
