"""Documents, to indexed passages, to a shortlist of sentences."""
