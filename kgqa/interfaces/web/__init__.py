"""The HTTP server and its one page."""
