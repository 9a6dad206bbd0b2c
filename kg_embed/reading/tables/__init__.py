"""Tables and databases as a graph: a row is an entity, a column is a relation and a foreign key is an edge."""

from kg_embed.reading.tables.mapping import Mapping
from kg_embed.reading.tables.read import map_tables, read_tables

__all__ = ["Mapping", "map_tables", "read_tables"]
