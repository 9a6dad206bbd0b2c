"""BM25 over passages, by tantivy.

Tantivy wants a folder of its own that it can lock, and a stored part may be read-only or replaced at any time. So it
always works on a scratch copy of the part's files.
"""

import math
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

import Stemmer
import tantivy

from candidates.passages.passage import Passage
from kg_embed.graph.words import STOP_WORDS, fold
from kg_embed.storage.parts import NewPart, Part

_PREFIX = "bm25-"
_WRITER_MEMORY = 100_000_000
_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .add_integer_field("id", indexed=True, fast=True)
    .build()
)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english")  # One cannot be shared between threads.


_this_thread = _Thread()


def terms(text: str) -> list[str]:
    """The stems of a text's content words."""
    return _this_thread.stemmer.stemWords([word for word in fold(text) if word not in STOP_WORDS])


def write_lexicon(part: NewPart, earlier: Part | None, removed: Iterable[int], added: Mapping[int, Passage]) -> None:
    """Write the `earlier` index, with these changes by passage id."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if earlier:
            _unpack(earlier, Path(scratch))
        index = tantivy.Index(_SCHEMA, scratch)
        index.config_reader("manual")
        writer = index.writer(_WRITER_MEMORY, 1)
        for id in removed:
            writer.delete_documents_by_query(tantivy.Query.term_query(_SCHEMA, "id", id))
        for id, passage in added.items():
            entry = tantivy.Document()
            entry.add_integer("id", id)
            entry.add_text("terms", " ".join(terms(" ".join([passage.surroundings, *passage.sentences]))))
            writer.add_document(entry)
        writer.commit()
        writer.wait_merging_threads()
        for file in Path(scratch).iterdir():
            if file.stat().st_size:  # Its lock files are empty.
                (part.folder / f"{_PREFIX}{file.name}").write_bytes(file.read_bytes())


class Lexicon:
    def __init__(self, part: Part) -> None:
        # The searcher maps its files. Where they cannot be deleted meanwhile, they stay in the temporary folder.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            _unpack(part, Path(scratch))
            index = tantivy.Index.open(scratch)
            index.config_reader("manual")
            self._searcher = index.searcher()

    def rarity(self, term: str) -> float:
        """BM25's inverse document frequency, scaled so that a term of one passage has about 1 in any collection."""
        passages = self._searcher.num_docs
        having = min(self._searcher.doc_freq("terms", term), passages)
        return math.log((passages + 2) / (max(having, 1) + 0.5)) / math.log(passages + 2)

    def has(self, term: str) -> bool:
        return self._searcher.doc_freq("terms", term) > 0

    def search(self, wanted: Iterable[str], count: int, required: Iterable[str] = ()) -> dict[int, float]:
        """The ids of the best passages, with their scores."""
        clauses = [
            (occurs, tantivy.Query.term_query(_SCHEMA, "terms", term, index_option="freq"))
            for occurs, group in ((tantivy.Occur.Should, wanted), (tantivy.Occur.Must, required))
            for term in sorted(set(group))
        ]
        hits = self._searcher.search(tantivy.Query.boolean_query(clauses), count, count=False).hits
        ids = self._searcher.fast_field_values("id", [address for _, address in hits])
        return {int(id or 0): score for id, (score, _) in zip(ids, hits, strict=True)}


def _unpack(part: Part, folder: Path) -> None:
    for name, data in part.files.items():
        if name.startswith(_PREFIX):
            (folder / name.removeprefix(_PREFIX)).write_bytes(data)
