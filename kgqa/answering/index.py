"""An opened knowledge base with everything derived from it, built when first missing."""

import logging
import tempfile
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path

from candidates.linking.linker import Linker
from candidates.linking.names import NameIndex, index_names
from candidates.paths.walker import Walker, index_steps
from candidates.words import relation_words, step_words
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.reading import find_node
from kg_embed.storage import store
from kg_embed.storage.parts import NewPart, Part
from kg_embed.vectors import Vectors
from kgqa.answering.knowledge import Knowledge, fit_knowledge
from kgqa.ranker.runtime import TextEmbedder
from kgqa.ranker.stored import StoredRanker

LINKS_VERSION = "3"  # Raise it whenever names or steps are indexed differently.
log = logging.getLogger("kgqa")


class Index:
    def __init__(self, snapshot: store.Snapshot, ranker: StoredRanker) -> None:
        self.snapshot, self.ranker = snapshot, ranker
        self.graph = Graph.load(snapshot.parts["graph"])
        self.vectors = Vectors.load(snapshot.parts["vectors"])
        ids, names = self.graph.relations["id"], self.graph.relations["name"]
        self.relation_words = cache(lambda relation: relation_words(ids[relation].as_py(), names[relation].as_py()))

    @cached_property
    def walker(self) -> Walker:
        return Walker(self.graph, self.derive("paths", LINKS_VERSION, partial(index_steps, self.graph)))

    @cached_property
    def linker(self) -> Linker:
        names = self.derive("names", LINKS_VERSION, partial(index_names, self.walker))
        return Linker(self.graph, NameIndex(names))

    @cached_property
    def embedder(self) -> TextEmbedder:
        return TextEmbedder(self.ranker)

    @cached_property
    def knowledge(self) -> Knowledge:
        walker, key = self.walker, self.ranker.config.fact_backbone.sha256
        part = self.derive("knowledge", key, lambda part: fit_knowledge(walker, self.vectors, self.embedder, part))
        return Knowledge(self.graph, self.vectors, part)

    def resolve(self, id_or_name: str) -> list[int]:
        node = find_node(self.graph, id_or_name)
        return self.linker.named(id_or_name) if node is None else [node]

    def step_words(self, step: int) -> str:
        return step_words(self.relation_words(step >> 1), bool(step & 1))

    def derive(self, name: str, key: str, build: Callable[[NewPart], None]) -> Part:
        """The part that `build` makes from this graph and its vectors. `key` stands for whatever else it depends on.

        It is kept in the knowledge base. If that is read-only, busy or has moved on, it lasts only for this process.
        """
        parts = self.snapshot.parts
        if name in parts and parts[name].info["key"] == key:
            return parts[name]
        log.info("Indexing %s.", name)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, store.write(Path(scratch)) as draft:
            new = draft.new_part(name)
            new.info["key"] = key
            build(new)
            part = draft.read(name)
        try:
            with store.write(self.snapshot.folder) as transaction:
                if transaction.entries.get("vectors", {}).get("id") == parts["vectors"].id:
                    kept = transaction.new_part(name, built_from=("graph", "vectors"))
                    kept.info.update(part.info)
                    for file, data in part.files.items():
                        (kept.folder / file).write_bytes(data)
        except KgqaError as error:
            log.info("The index of %s is not saved. %s", name, error)
        return part
