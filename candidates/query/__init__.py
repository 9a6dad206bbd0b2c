"""The query tree: what a question means, how it is run, and how it is written down."""
