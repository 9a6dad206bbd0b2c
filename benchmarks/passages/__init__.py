"""Collections of documents with questions, to fit and measure answering from documents."""
