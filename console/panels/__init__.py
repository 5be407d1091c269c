"""Parts of pages that only show something."""
