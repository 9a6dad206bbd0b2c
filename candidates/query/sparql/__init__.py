"""A query as SPARQL 1.1."""

from candidates.query.sparql.select import to_sparql
from candidates.query.sparql.vocabulary import NoSparql

__all__ = ["NoSparql", "to_sparql"]
