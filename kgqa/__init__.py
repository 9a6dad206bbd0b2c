"""Answer questions from a graph or from sentences."""
