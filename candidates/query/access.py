"""The graph as queries see it: a step includes its declared equivalents, and a node has a value or a name."""

import re
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary, proxy

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from candidates.query.arrays import NO_NODES, among, distinct, pack, spans, unpack
from candidates.query.limits import Meter
from kg_embed.graph.arrow import from_arrow, lowered, to_arrow
from kg_embed.graph.steps import forward, is_backward, opposite, relation_of
from kg_embed.graph.terms import is_iri
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import last_words

SPELLED_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"  # A name that counts as a number. A code such as 007 does not.
FIGURES = r"^-?[0-9]+(:[0-9]{2})*([.][0-9]+)?$"  # An id such as 10, or a time such as 9:58.2.
_T = re.compile(r"(?<=\d)T(?=\d)")
_REMEMBERED_IDS = 100_000
_NAMES_IN_A_BLANK = 4
_MANY = 20_000  # From this many nodes, one pass over a step's facts is quicker than a search for each node.

_by_graph: "WeakKeyDictionary[TypedGraph, Access]" = WeakKeyDictionary()


def access_to(typed: TypedGraph) -> "Access":
    """The one `Access` of a graph, so that what it works out is kept from query to query."""
    if (access := _by_graph.get(typed)) is None:
        access = _by_graph[typed] = Access(proxy(typed))
    return access


class Access:
    def __init__(self, typed: TypedGraph) -> None:
        self.typed, self.graph = typed, typed.graph
        self._ids, self._names = self.graph.nodes["id"], self.graph.nodes["name"]
        self._nodes: dict[str, int | None] = {}
        self._pairs: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._types: dict[int, tuple[str | None, tuple[int, ...]]] = {}
        self._unfit: dict[int, np.ndarray] = {}
        self._spellings: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._matches: dict[tuple[int, str], bool] = {}
        self._ambiguous: dict[int, bool] = {}

    def node(self, id: str) -> int | None:
        if (node := self._nodes.get(id)) is None:
            if len(self._nodes) > _REMEMBERED_IDS:
                self._nodes.clear()
            node = self._nodes[id] = self.graph.find(id)
        return node

    def relation_label(self, relation: int) -> str:
        """A relation's own words. Its table or type comes first only where they are needed to tell it from another."""
        words = self.typed.relation_words(relation)
        if ": " not in words:
            return words
        return words.replace(": ", " ") if self._is_ambiguous(relation) else words.rpartition(": ")[2]

    def _is_ambiguous(self, relation: int) -> bool:
        """Whether typical heads have both this relation and another that ends in the same words."""
        if relation not in self._ambiguous:
            own, graph = last_words(self.typed.relation_words(relation)), self.graph
            examples = self.typed.by_step.examples[forward(relation), ::8].tolist()
            steps = np.concatenate([graph.steps_at(node) for node in examples])
            others = {relation_of(step) for step in distinct(steps).tolist() if not is_backward(step)} - {relation}
            self._ambiguous[relation] = any(last_words(self.typed.relation_words(other)) == own for other in others)
        return self._ambiguous[relation]

    def pairs(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The sources and targets of a step and its equivalents, sorted and distinct."""
        if step not in self._pairs:
            stored = [self.typed.pairs(other) for other in self.typed.equivalents(step)]
            if len(stored) > 1:
                sources, targets = unpack(distinct(np.concatenate([pack(*pairs) for pairs in stored])))
                stored = [(sources.astype(np.int32), targets)]
            self._pairs[step] = np.asarray(stored[0][0]), np.asarray(stored[0][1])
        return self._pairs[step]

    def follow(
        self, nodes: np.ndarray, step: int, meter: Meter, equivalents: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Every fact along a step from the nodes: its source as a position in `nodes`, and its target. Both sorted."""
        sources, targets = self.pairs(step) if equivalents else self.typed.pairs(step)
        if len(nodes) == 1:
            targets = targets[sources.searchsorted(nodes[0]) : sources.searchsorted(nodes[0], "right")]
            meter.allow(len(targets))
            return np.zeros(len(targets), np.intp), targets
        if len(nodes) > _MANY + len(sources) // 20 and (nodes[1:] > nodes[:-1]).all():
            meter.allow(len(sources))
            positions = np.zeros(len(self._ids), np.int32)
            positions[nodes] = np.arange(1, len(nodes) + 1, dtype=np.int32)
            positions = positions[sources]
            return positions[found := positions > 0].astype(np.intp) - 1, targets[found]
        starts = sources.searchsorted(nodes)
        lengths = sources.searchsorted(nodes, "right") - starts
        meter.allow(int(lengths.sum()))
        which, positions = spans(starts, lengths)
        return which, targets[positions]

    def fan_out(self, nodes: np.ndarray, step: int) -> int:
        """How many facts `follow` would give."""
        sources, _ = self.pairs(step)
        return int((sources.searchsorted(nodes, "right") - sources.searchsorted(nodes)).sum())

    def degrees(self, nodes: np.ndarray) -> np.ndarray:
        return self.graph.offsets[nodes + 1] - self.graph.offsets[nodes]

    def value_type(self, step: int) -> tuple[str | None, tuple[int, ...]]:
        """The type of a step's targets, and the relations that read them as that type."""
        if step not in self._types:
            relations = [relation_of(other) for other in self.typed.equivalents(step) if not is_backward(other)]
            types = [self.typed.values.type_of(relation) for relation in relations]
            type = next(filter(None, types), None)
            fitting = (relation for relation, other in zip(relations, types, strict=True) if type and other == type)
            self._types[step] = type, tuple(fitting)
        return self._types[step]

    def numbers(self, relations: tuple[int, ...], nodes: np.ndarray) -> np.ndarray:
        """The value of each node, or NaN. With no relation to read them by, the numbers that their names spell."""
        if not relations:
            return spelled_numbers(self.text_array(nodes), SPELLED_NUMBER)
        numbers = self.typed.values.numbers(relations[0], nodes)
        for relation in relations[1:]:
            numbers = np.where(np.isnan(numbers), self.typed.values.numbers(relation, nodes), numbers)
        return numbers

    def one_spelling(self, relations: tuple[int, ...], nodes: np.ndarray) -> np.ndarray:
        """The nodes, with every spelling of a value, such as "$6" and "6.00", replaced by the same one.

        It gives the very same array if there is nothing to replace. RDF literals stay apart, as they do in SPARQL.
        """
        for relation in relations:
            if relation not in self._spellings:
                is_rdf = is_iri(self.graph.relations["id"][relation].as_py())
                self._spellings[relation] = (NO_NODES, NO_NODES) if is_rdf else self.typed.values.respellings(relation)
            others, firsts = self._spellings[relation]
            if len(others):
                nodes = np.where(among(nodes, others), firsts.take(others.searchsorted(nodes), mode="clip"), nodes)
        return nodes

    def names_match(self, step: int | None, pattern: str) -> bool:
        """Whether the names of nearly all of a step's targets match a pattern, going by a sample."""
        if step is None:
            return False
        if (step, pattern) not in self._matches:
            targets = self.typed.sources(opposite(step))
            texts = self.texts(targets[:: 1 + len(targets) // 50])
            self._matches[step, pattern] = sum(bool(re.match(pattern, text)) for text in texts) > 0.8 * len(texts)
        return self._matches[step, pattern]

    def figure_ranks(self, nodes: np.ndarray) -> np.ndarray:
        """Numbers that sort as the nodes' figures do, or NaN."""
        return spelled_numbers(self.text_array(nodes), FIGURES)

    def unfit(self, step: int) -> np.ndarray:
        """The targets of a typed step that do not fit its type."""
        if step not in self._unfit:
            _, relations = self.value_type(step)
            if len(self.typed.equivalents(step)) == 1 and not self.typed.values.unfit_count(relations[0]):
                self._unfit[step] = NO_NODES
            else:
                targets = distinct(self.pairs(opposite(step))[0])
                self._unfit[step] = targets[np.isnan(self.numbers(relations, targets))]
        return self._unfit[step]

    def are_called(self, nodes: np.ndarray, text: str) -> np.ndarray:
        """Whether each node has this name, in any case."""
        return from_arrow(pc.equal(pc.utf8_lower(self.text_array(nodes)), lowered(text)), bool)

    def maybe_called(self, text: str) -> np.ndarray:
        """Sorted nodes among which are all that have this name, and the nameless one that has it as its id."""
        by_id = [] if (node := self.graph.find(text)) is None else [node]
        return np.union1d(self.typed.called(text), by_id).astype(np.int32)

    def contain(self, nodes: np.ndarray, text: str, place: str) -> np.ndarray:
        match = {"anywhere": pc.match_substring, "start": pc.starts_with, "end": pc.ends_with}[place]
        return from_arrow(match(pc.utf8_lower(self.text_array(nodes)), lowered(text).as_py()), bool)

    def text_ranks(self, nodes: np.ndarray) -> np.ndarray:
        """Numbers that sort as the nodes' names do."""
        return from_arrow(pc.rank(self.text_array(nodes), tiebreaker="dense"), np.float64)

    def text_array(self, nodes: np.ndarray) -> pa.Array:
        """Each node's name, or its id if it has none."""
        positions = to_arrow(nodes)
        texts = self._names.take(positions)
        if texts.null_count:
            texts = pc.coalesce(texts, self._ids.take(positions))
        return texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()

    def texts(self, nodes: np.ndarray) -> list[str]:
        if len(nodes) < 4:
            return [self.graph.text(node) for node in nodes.tolist()]
        return self.text_array(nodes).to_pylist()

    def shown(self, nodes: np.ndarray) -> list[str]:
        """As `texts`, but a blank node's label says nothing, so it is shown by what its first few facts lead to."""
        texts = self.texts(nodes)
        for at in [at for at, text in enumerate(texts) if text.startswith("_:")]:
            if self.graph.name(node := int(nodes[at])) is None:
                edges = slice(self.graph.offsets[node], self.graph.offsets[node + 1])
                onward = self.graph.targets[edges][is_backward(self.graph.steps[edges]) == 0]
                names = filter(None, map(self.graph.name, onward[: 4 * _NAMES_IN_A_BLANK].tolist()))
                texts[at] = f"[{', '.join(islice(names, _NAMES_IN_A_BLANK)) or 'unnamed'}]"
        return texts

    def ids(self, nodes: np.ndarray) -> list[str]:
        return self._ids.take(to_arrow(nodes)).to_pylist()

    def plain(self, relations: tuple[int, ...], nodes: np.ndarray) -> list[Any]:
        """Each node as JSON holds it. One that does not fit the relations' type is shown by its name."""
        if not relations:
            return self.shown(nodes)
        values = self.typed.values
        if len(relations) == 1 and values.type_of(relations[0]) in ("number", "year") and len(nodes) > 3:
            numbers = values.numbers(relations[0], nodes)
            if (np.abs(numbers) < 2**53).all():
                return plain_numbers(numbers)
        readers = np.full(len(nodes), relations[0])
        for relation in relations[::-1] if len(relations) > 1 else ():
            readers[~np.isnan(values.numbers(relation, nodes))] = relation
        plain = list(map(values.plain, readers.tolist(), nodes.tolist()))
        if values.type_of(relations[0]) == "date":  # A time keeps the space that most tables put before it.
            written = zip(map(str, plain), self.texts(nodes), strict=True)
            return [iso if "T" not in iso or _T.search(text) else _T.sub(" ", iso) for iso, text in written]
        return plain


def spelled_numbers(texts: pa.Array, pattern: str) -> np.ndarray:
    """The number that each text is without its colons, or NaN if it does not match the pattern."""
    spelled, numbers = from_arrow(pc.match_substring_regex(texts, pattern), bool), np.full(len(texts), np.nan)
    digits = pc.replace_substring(texts.take(to_arrow(spelled.nonzero()[0])), ":", "")
    numbers[spelled] = from_arrow(digits, np.float64)
    return numbers


def plain_numbers(numbers: np.ndarray) -> list[int | float]:
    return [int(number) if number.is_integer() and abs(number) < 2**63 else number for number in numbers.tolist()]
