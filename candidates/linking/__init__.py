"""Finding the graph's nodes in text."""
