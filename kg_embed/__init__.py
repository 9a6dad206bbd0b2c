"""Graph files, the stored graph, TransE vectors and their FAISS indexes."""
