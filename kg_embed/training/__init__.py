"""Learning the vectors."""
