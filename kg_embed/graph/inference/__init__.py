"""Working out a graph's value types and kinds. This runs once for a graph, and is not imported to answer a question."""
