"""Parts of pages with which staff do something, and the state that those keep between runs."""
