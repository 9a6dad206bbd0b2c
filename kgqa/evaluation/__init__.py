"""Measuring a ranker on labelled files."""
