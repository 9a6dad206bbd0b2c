"""Files and a graph's texts, to documents, to passages."""
