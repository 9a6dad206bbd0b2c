"""Tables and databases as a graph: a row is an entity, a column is a relation and a foreign key is an edge.

`sources` reads any source into `Table`s, `planning` decides their `Mapping`, and `rows` turns them into facts.
"""

from kg_embed.reading.tables.mapping import Mapping
from kg_embed.reading.tables.read import map_tables, read_table_graph, read_tables
from kg_embed.reading.tables.sources import is_database

__all__ = ["Mapping", "is_database", "map_tables", "read_table_graph", "read_tables"]
