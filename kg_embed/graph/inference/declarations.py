"""What a graph says about itself: which relations give kinds, and which relations imply which."""

import re
from dataclasses import dataclass

import numpy as np

from kg_embed.graph.arrays import Lists, starts_of
from kg_embed.graph.graph import Graph
from kg_embed.graph.pairs import ByStep
from kg_embed.graph.steps import backward, forward, opposite, relation_of
from kg_embed.graph.words import last_words

_STANDARD_KIND = re.compile(
    r"(rdf:type|.*22-rdf-syntax-ns#type>?|(wdt:|.*wikidata\.org/prop/direct/)?P31>?|.*type[./]object[./]type>?)"
)
_KIND_WORDS = {"instance of", "is instance of", "is an instance of", "is a", "is an", "isa", "a"}
_TYPE_WORDS = {"type", "has type", "kind", "has kind", "entity type", "node type"}
_STANDARD_SUBKIND = re.compile(r"(wdt:|.*wikidata\.org/prop/direct/)?P279>?")
_SUBKIND_WORDS = re.compile(r"(is )?(a )?(sub ?(class|type|kind)|kind) of")
# Everything is one of these, so they tell nothing.
_EMPTY_CLASS = re.compile(r"(owl:|.*/owl#)(Thing|NamedIndividual)>?|(rdfs:|.*/rdf-schema#)Resource>?")
_SYMMETRIC = ("http://www.w3.org/2002/07/owl#SymmetricProperty", "owl:SymmetricProperty")


@dataclass(frozen=True)
class Declarations:
    kinds: list[int]  # Relations that surely give kinds, such as rdf:type.
    types: list[int]  # Relations called "type" or the like. They may give kinds, or only an attribute.
    subkinds: list[int]


def find_declarations(ids: list[str], words: list[str], untyped: np.ndarray) -> Declarations:
    found = Declarations([], [], [])
    for relation in np.flatnonzero(untyped).tolist():
        own = " ".join(last_words(words[relation]))
        # "pet: type" is a column of a table, or a property of a Freebase type. Its heads have a kind already.
        stands_alone = ": " not in words[relation]
        if _STANDARD_KIND.fullmatch(ids[relation]) or (stands_alone and own in _KIND_WORDS):
            found.kinds.append(relation)
        elif _STANDARD_SUBKIND.fullmatch(ids[relation]) or (stands_alone and _SUBKIND_WORDS.fullmatch(own)):
            found.subkinds.append(relation)
        elif stands_alone and own in _TYPE_WORDS:
            found.types.append(relation)
    return found


def facts_of(by_step: ByStep, relations: list[int]) -> np.ndarray:
    """(2, facts): the heads and the tails of all these relations' facts."""
    return np.hstack([np.empty((2, 0), np.int32), *(by_step.pairs(forward(relation)) for relation in relations)])


def informative(graph: Graph, classes: np.ndarray) -> np.ndarray:
    """The class nodes other than owl:Thing and its like."""
    ids = graph.nodes["id"].take(classes).to_pylist()
    return classes[np.array([not _EMPTY_CLASS.fullmatch(id) for id in ids], bool)]


def implied_by(graph: Graph, by_step: ByStep, ids: list[str], kind_relations: list[int]) -> Lists:
    """For each step, the other stored steps that are declared to imply it."""
    # Steps are numbered here by the property's node, since declarations may pass through one that has no facts.
    implying: dict[int, list[int]] = {}

    def imply(cause: int, effect: int) -> None:
        implying.setdefault(effect, []).append(cause)
        implying.setdefault(opposite(effect), []).append(opposite(cause))

    def declared(term: str) -> list[list[int]]:
        relations = [number for number, id in enumerate(ids) if id.endswith((f"#{term}", f":{term}"))]
        return facts_of(by_step, relations).T.tolist()

    for narrow, broad in declared("subPropertyOf"):
        imply(forward(narrow), forward(broad))
    for term, direction in (("equivalentProperty", forward), ("inverseOf", backward)):
        for one, other in declared(term):
            imply(forward(one), direction(other))
            imply(direction(other), forward(one))
    for symmetric in (node for node in map(graph.find, _SYMMETRIC) if node is not None):
        for relation in kind_relations:
            for node in graph.follow(symmetric, backward(relation)).tolist():
                imply(backward(node), forward(node))

    numbers = {id: number for number, id in enumerate(ids)}
    stored: dict[int, int] = {}
    for node in {relation_of(step) for step in [*implying, *(cause for row in implying.values() for cause in row)]}:
        if (number := numbers.get(graph.id(node))) is not None:
            stored |= {forward(node): forward(number), backward(node): backward(number)}
    rows: list[list[int]] = [[] for _ in range(2 * len(ids))]
    for start, step in stored.items():
        seen, waiting = {start}, [start]
        while waiting:
            for cause in set(implying.get(waiting.pop(), ())) - seen:
                seen.add(cause)
                if cause in stored:
                    rows[step].append(stored[cause])
                else:
                    waiting.append(cause)
    items = np.array([cause for row in rows for cause in sorted(row)], np.int32)
    return Lists(starts_of([len(row) for row in rows]), items)
