"""From a question and its links to a shortlist of queries."""
