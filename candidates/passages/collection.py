"""The stored passages: the part `documents` of a knowledge base.

A passage keeps its id for as long as its file is unchanged. Rows are sorted by id, so a document's rows are adjacent.
"""

from functools import cached_property
from typing import Any

import numpy as np

from candidates.passages.lexical import Lexicon
from candidates.passages.passage import Passage
from candidates.passages.vectors import SCALE, quantised
from kg_embed.graph.names import NameIndex
from kg_embed.storage.parts import Part

PART = "documents"
VERSION = 1  # Raise it whenever files are read, split or stored differently. They are then all read again.


class Collection:
    def __init__(self, part: Part) -> None:
        self.part = part
        self.ids = part.array("ids")
        self.documents = part.array("documents")  # For each row, the id of its document's first passage.
        self.vectors = part.array("vectors")
        self.titles = NameIndex(part)  # Its nodes are documents, by the id of their first passage.
        self.table = part.table("passages")

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.part)

    def passage(self, row: int) -> Passage:
        return Passage(*(self.table[name][row].as_py() for name in Passage.__dataclass_fields__))

    def signs(self, row: int) -> bytes:
        return self.table["signs"][row].as_py()

    def row(self, id: int) -> int:
        return int(self.ids.searchsorted(id))

    def rows_of(self, document: int) -> range:
        return range(self.row(document), int(self.documents.searchsorted(document, "right")))

    def cosines(self, rows: list[int] | range, question: np.ndarray) -> np.ndarray:
        return self.vectors[rows].astype(np.float32) @ question / SCALE

    def nearest(self, question: np.ndarray, count: int) -> list[int]:
        """The rows of the passages nearest in meaning. The search is exhaustive, so a change needs no retraining."""
        rows = self.vector_index.search(quantised(question)[None].astype(np.float32), count)[1][0]
        return rows[rows >= 0].tolist()

    def neighbours(self, row: int, passage: Passage, at: int) -> tuple[str | None, str | None]:
        """The sentences before and after one, within its section."""

        def across(other_row: int, position: int) -> str | None:
            other = self.passage(other_row) if 0 <= other_row < len(self) else None
            return other.sentences[position] if other and other.same_section(passage) else None

        before = passage.sentences[at - 1] if at else across(row - 1, -1)
        return before, passage.sentences[at + 1] if at + 1 < len(passage.sentences) else across(row + 1, 0)

    @cached_property
    def vector_index(self) -> Any:
        import faiss

        kind = faiss.ScalarQuantizer.QT_8bit_direct_signed
        index = faiss.IndexScalarQuantizer(self.vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
        index.add_sa_codes(self.vectors.view(np.uint8) ^ 128)  # FAISS keeps each coordinate plus 128.
        return index
