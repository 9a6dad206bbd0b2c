"""Questions generated from a graph, for training without labels."""
