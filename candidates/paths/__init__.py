"""Relation paths from a linked entity, and the answers they lead to."""
