"""What users teach: other words for what the graph holds, and what a question means. docs/teaching.md describes it."""
