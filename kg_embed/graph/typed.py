"""A graph together with what is derived from it: facts by step, values, the schema and the name index."""

from functools import cached_property
from typing import Any

import numpy as np

from kg_embed.graph import names
from kg_embed.graph.arrays import Derive, Writable, derive_in_memory
from kg_embed.graph.graph import Graph
from kg_embed.graph.mediators import Mediators, find_mediators
from kg_embed.graph.pairs import ByStep, index_pairs
from kg_embed.graph.schema import Schema
from kg_embed.graph.values import Values
from kg_embed.graph.words import RelationWords, fold


class TypedGraph:
    """Each part is derived when it is first used. The code that builds one is imported only if it is not stored."""

    def __init__(self, graph: Graph, derive: Derive, vectors: Any = None) -> None:
        self.graph, self.derive, self.vectors = graph, derive, vectors
        self.relation_words = RelationWords(graph.relations)

    @classmethod
    def of(cls, graph: Graph, vectors: Any = None) -> "TypedGraph":
        """Held in memory, and picklable. Without `vectors`, kinds are induced from the relations alone."""
        return cls(graph, derive_in_memory, vectors)

    @cached_property
    def by_step(self) -> ByStep:
        return ByStep(self.derive("pairs", lambda part: index_pairs(self.graph, part)))

    @cached_property
    def mediators(self) -> Mediators:
        return Mediators(self.derive("mediators", lambda part: find_mediators(self.graph, self.by_step, part)))

    @cached_property
    def values(self) -> Values:
        def build(part: Writable) -> None:
            from kg_embed.graph.inference.value_types import index_values

            index_values(self.graph, self.by_step, self.relation_words, part)

        return Values(self.graph, self.derive("values", build))

    @cached_property
    def schema(self) -> Schema:
        def build(part: Writable) -> None:
            from kg_embed.graph.inference.build import index_schema

            entities = self.vectors.entities if self.vectors else None
            index_schema(self.graph, self.by_step, self.values, self.relation_words, entities, part)

        return Schema(self.by_step, self.relation_words, self.derive("schema", build))

    @cached_property
    def names(self) -> names.NameIndex:
        def build(part: Writable) -> None:
            names.index_names(self.graph, self.mediators.nodes, self.schema_words(), part)

        return names.NameIndex(self.derive("names", build))

    def schema_words(self) -> list[str]:
        """The folded words of the relations and of the induced kinds."""
        induced = [kind.name for kind in self.schema.kinds if not kind.declared]
        return fold(" ".join([*self.relation_words.all(), *induced]))

    def pairs(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The sources and targets of a step's stored facts, sorted by source and then by target."""
        return self.by_step.pairs(step)

    def sources(self, step: int) -> np.ndarray:
        """The sorted, distinct nodes that have a stored fact along a step."""
        return self.by_step.distinct[step]

    def equivalents(self, step: int) -> list[int]:
        """The stored steps whose facts count as this step's, itself first."""
        return self.schema.equivalents(step)

    def relation_number(self, id: str) -> int | None:
        return self._relation_numbers.get(id)

    def kind_number(self, id: str) -> int | None:
        return self.schema.kinds.number(id)

    def named(self, text: str) -> list[int]:
        """The node with this id, or else those with this name or alias in any case, the best connected first."""
        return names.named(self.graph, text, self.names)

    def called(self, text: str) -> np.ndarray:
        """All nodes, sorted, whose name is this text in any case. Ids and aliases do not count."""
        return names.called(self.graph, text, self.names)

    @cached_property
    def _relation_numbers(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self.graph.relations["id"].to_pylist())}
