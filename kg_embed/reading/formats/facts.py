"""What every graph format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Facts:
    """A run of facts, as ids."""

    heads: pa.Array
    relations: pa.DictionaryArray
    tails: pa.Array
    literals: pa.Array | None = None  # The tails that are RDF literals.
    names: pa.Table | None = None  # id, text: from formats whose nodes have attributes.
    descriptions: pa.Table | None = None

    @staticmethod
    def columns(rows: Sequence[tuple[str, str, str]]) -> tuple[pa.Array, pa.DictionaryArray, pa.Array]:
        heads, relations, tails = (pa.array([row[at] for row in rows], pa.string()) for at in range(3))
        return heads, relations.dictionary_encode(), tails
