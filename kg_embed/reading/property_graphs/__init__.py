"""Graphs whose nodes have labels and whose nodes and edges have properties. Each reader fills a `PropertyGraph`."""
