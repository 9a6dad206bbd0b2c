"""An opened knowledge base with everything derived from it, built when first missing."""

import logging
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from candidates.linking.mentions import SentenceLinker
from candidates.paths.walker import Walker
from candidates.query.lookup import closest_namesakes
from candidates.words import step_words
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import find_node
from kg_embed.storage import store
from kg_embed.storage.parts import NewPart, Part
from kg_embed.vectors import Vectors
from kgqa.answering.knowledge import Knowledge, fit_knowledge
from kgqa.ranker.runtime import TextEmbedder
from kgqa.ranker.stored import StoredRanker

if TYPE_CHECKING:
    from kg_embed.prediction.predictor import Predictor

MAX_RELATIONS = 20_000  # Each is encoded twice by the ranker, and kept in memory meanwhile.
MOST_FITTED_FOR_A_QUESTION = 1000  # Facts. Fitting the predictor to so few takes a few seconds.
log = logging.getLogger("kgqa")


@dataclass(frozen=True)
class Recipe:
    version: int  # Raise it whenever the part is built differently. Whatever needs the part is then rebuilt too.
    needs: tuple[str, ...]


# Every derived part. "graph" and "vectors" are not derived: replacing one of them drops the parts that need it.
DERIVED = {
    "pairs": Recipe(1, ("graph",)),
    "mediators": Recipe(2, ("pairs",)),
    "values": Recipe(3, ("pairs",)),
    "schema": Recipe(3, ("pairs", "values", "vectors")),
    "names": Recipe(4, ("mediators", "schema")),
    "paths": Recipe(4, ("graph",)),
    "predictor": Recipe(2, ("schema", "vectors")),
    "knowledge": Recipe(1, ("pairs", "vectors")),
    "steps": Recipe(1, ("knowledge",)),
    "terms": Recipe(1, ("schema",)),
    "clues": Recipe(1, ("graph", "vectors")),
    "completions": Recipe(1, ("graph",)),
}


def _ingredients(name: str) -> set[str]:
    """A part, and every part that it needs, directly or not."""
    return {name}.union(*map(_ingredients, DERIVED[name].needs)) if name in DERIVED else {name}


def versions_of(name: str) -> str:
    """How the key of a part starts if it was built as this release builds it."""
    return " ".join(f"{part}:{DERIVED[part].version}" for part in sorted(_ingredients(name)) if part in DERIVED)


def _full_key(name: str, key: str) -> str:
    return f"{versions_of(name)} {key}"


def sources_of(name: str) -> list[str]:
    return [part for part in sorted(_ingredients(name)) if part not in DERIVED]


class Index:
    def __init__(self, snapshot: store.Snapshot, ranker: StoredRanker, saves: bool = True) -> None:
        """Unless it `saves`, what it derives lasts only as long as it does."""
        self.snapshot, self.ranker, self._saves = snapshot, ranker, saves
        self.graph = Graph.load(snapshot.parts["graph"])
        self.vectors = Vectors.load(snapshot.parts["vectors"], snapshot.parts["graph"])
        self.typed = TypedGraph(self.graph, lambda name, build: self.derive(name, "", build), self.vectors)
        self.relation_words = self.typed.relation_words

    @cached_property
    def walker(self) -> Walker:
        return Walker(self.typed)

    @cached_property
    def linker(self) -> SentenceLinker:
        return SentenceLinker(self.typed.names)

    @cached_property
    def embedder(self) -> TextEmbedder:
        return TextEmbedder(self.ranker)

    @cached_property
    def knowledge(self) -> Knowledge:
        typed, key = self.typed, self.ranker.config.fact_backbone.sha256
        part = self.derive("knowledge", key, lambda part: fit_knowledge(typed, self.vectors, self.embedder, part))
        return Knowledge(self.graph, self.vectors, part)

    @cached_property
    def predictor(self) -> "Predictor":
        from kg_embed.prediction.predictor import Predictor

        def build(part: NewPart) -> None:
            from kg_embed.prediction.fitting import fit_predictor

            fit_predictor(self.typed, self.vectors, part)

        return Predictor(self.typed, self.vectors, self.derive("predictor", "", build))

    @property
    def predicts_quickly(self) -> bool:
        """Whether the predictor is fitted, or so quickly fitted that a question may wait for it."""
        if "predictor" in vars(self) or self._stored("predictor", "") is not None:
            return True
        return self.graph.num_facts <= MOST_FITTED_FOR_A_QUESTION and self.vectors.model == "TransE"

    def resolve(self, id_or_name: str) -> list[int]:
        """The nodes that a file of questions means. Of namesakes, those spelled exactly so are preferred."""
        if (node := find_node(self.graph, id_or_name)) is not None:
            return [node]
        return closest_namesakes(self.graph, self.typed.named(id_or_name), id_or_name)

    def step_words(self, step: int) -> str:
        return step_words(self.relation_words(relation_of(step)), bool(is_backward(step)))

    def derive(self, name: str, key: str, build: Callable[[NewPart], None]) -> Part:
        """The part that `build` makes from what DERIVED says it needs. `key` stands for the models that it uses.

        It is kept in the knowledge base. If that is read-only, busy or has moved on, it lasts only for this process.
        """
        if stored := self._stored(name, key):
            return stored
        parts, sources = self.snapshot.parts, sources_of(name)
        if len(self.graph.relations) > MAX_RELATIONS:
            raise KgqaError(
                f"The graph has {len(self.graph.relations):,} relations, and questions can be asked of at most "
                f"{MAX_RELATIONS:,}. If it should have fewer, check which column was read as the relation."
            )
        self.snapshot.verify()
        log.info("Indexing %s.", name)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, store.write(Path(scratch)) as draft:
            new = draft.new_part(name)
            new.info["key"] = _full_key(name, key)
            build(new)
            part = draft.read(name)
        if not self._saves:
            return part
        try:
            with store.write(self.snapshot.folder) as transaction:
                if all(transaction.entries.get(source, {}).get("id") == parts[source].id for source in sources):
                    kept = transaction.new_part(name, built_from=sources)
                    kept.info.update(part.info)
                    for file, data in part.files.items():
                        (kept.folder / file).write_bytes(data)
        except KgqaError as error:
            log.info("The index of %s is not saved. %s", name, error)
        return part

    def _stored(self, name: str, key: str) -> Part | None:
        part = self.snapshot.parts.get(name)
        return part if part and part.info["key"] == _full_key(name, key) else None
