"""Training a ranker."""
