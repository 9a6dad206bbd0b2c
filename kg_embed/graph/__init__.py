"""Nodes, steps, values and kinds."""

from kg_embed.graph.graph import Graph

__all__ = ["Graph"]
