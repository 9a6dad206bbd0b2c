"""The stored passages: the part `documents` of a knowledge base.

A passage keeps its id for as long as its file is unchanged. Rows are sorted by id, so a document's rows are adjacent.
"""

from functools import cached_property, lru_cache

import numpy as np

from candidates.passages.lexical import Lexicon
from candidates.passages.passage import Passage
from candidates.passages.vectors import codes_of, signs_of, vectors_of
from kg_embed.errors import KgqaError
from kg_embed.graph.arrays import starts_of
from kg_embed.graph.names import NameIndex
from kg_embed.storage.parts import Part

PART = "documents"
VERSION = 5  # Raise it whenever files are read, split or stored differently. They are then all read again.
_REMEMBERED = 1024  # Passages.
_RESCORED = 30  # For each passage wanted, so many sentences are found by their signs and then compared by their codes.


class Collection:
    def __init__(self, part: Part) -> None:
        if part.info["version"] != VERSION:
            raise KgqaError("The documents were indexed by another version of kgqa. Run `kgqa build-candidates`.")
        self.part = part
        self.has_files = bool(part.info["paths"])  # Otherwise it holds only a graph's texts.
        self.ids = part.array("ids")
        self.documents = part.array("documents")  # For each row, the id of its document's first passage.
        self._codes, self._signs = part.array("codes"), part.array("signs")  # A row for each sentence.
        self._starts = starts_of(part.array("lengths"))
        self.titles = NameIndex(part)  # Its nodes are documents, by the id of their first passage.
        self.table = part.table("passages")
        self._columns = [self.table[name] for name in Passage.__dataclass_fields__]
        self.passage = lru_cache(_REMEMBERED)(self._passage)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.part)

    def _passage(self, row: int) -> Passage:
        return Passage(*(column[row].as_py() for column in self._columns))

    def codes(self, row: int) -> np.ndarray:
        return self._codes[self._starts[row] : self._starts[row + 1]]

    def row(self, id: int) -> int:
        return int(self.ids.searchsorted(id))

    def rows_of(self, document: int) -> range:
        return range(self.row(document), int(self.documents.searchsorted(document, "right")))

    def nearest(self, question: np.ndarray, count: int, within: range | None = None) -> list[int]:
        """The rows whose sentences are nearest in meaning. The search is exhaustive, so a change needs no training."""
        import faiss

        first, end = (self._starts[within.start], self._starts[within.stop]) if within else (0, self._starts[-1])
        wanted = int(min(_RESCORED * count, end - first))
        found = first + faiss.knn_hamming(signs_of(codes_of(question[None])), self._signs[first:end], wanted)[1][0]
        found = found[np.lexsort((found, -(vectors_of(self._codes[found]) @ question)))]
        return list(dict.fromkeys((self._starts.searchsorted(found, "right") - 1).tolist()))[:count]

    def neighbours(self, row: int, passage: Passage, at: int) -> tuple[str | None, str | None]:
        """The sentences before and after one, within its section."""

        def across(other_row: int, position: int) -> str | None:
            other = self.passage(other_row) if 0 <= other_row < len(self) else None
            return other.sentences[position] if other and other.same_section(passage) else None

        before = passage.sentences[at - 1] if at else across(row - 1, -1)
        return before, passage.sentences[at + 1] if at + 1 < len(passage.sentences) else across(row + 1, 0)
