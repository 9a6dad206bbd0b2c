"""Teaching the parser, from questions whose queries are known."""
