"""One module for each page. Its `show` runs only for someone who is signed in."""
