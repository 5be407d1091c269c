"""The routes under /sandbox/, for the page and for tests in other languages."""
