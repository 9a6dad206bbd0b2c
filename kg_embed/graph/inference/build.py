"""Building the schema: declared kinds, induced kinds for the nodes that are left, and each relation's role."""

from collections import defaultdict
from itertools import chain, count
from typing import Any

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from kg_embed.graph.arrays import Lists, Writable, evenly_spread, starts_of
from kg_embed.graph.graph import Graph
from kg_embed.graph.inference import kind_names
from kg_embed.graph.inference.classes import Classes, find_classes, marks
from kg_embed.graph.inference.clusters import induce, split_by_vectors
from kg_embed.graph.inference.declarations import facts_of, find_declarations, implied_by, informative
from kg_embed.graph.kinds import ROUGH_START, Kind, kinds_table
from kg_embed.graph.pairs import ByStep
from kg_embed.graph.schema import ROLES
from kg_embed.graph.steps import backward, forward, is_backward, opposite, relation_of
from kg_embed.graph.values import Values
from kg_embed.graph.words import RelationWords

MAX_INDUCED_KINDS = 300
_SAMPLED_FACTS, _SAMPLED_NAMES, _NAMING_STEPS = 8, 20, 24
_LEAST_FOR_VECTORS = 500  # Members. The mean vectors of a smaller kind's parts are mostly noise.
_LINK, _KIND, _NAME, _TEXT, _VALUE = range(len(ROLES))
_LABELS = ("rdf-schema#label", "skos/core#prefLabel", "rdfs:label")
_CROSS_REFERENCES = ("sameAs", "seeAlso", "exactMatch")


def index_schema(
    graph: Graph, by_step: ByStep, values: Values, words: RelationWords, vectors: Any, part: Writable
) -> None:
    """`vectors` has a row for each node, or is None."""
    _Builder(graph, by_step, values, words).build(vectors, part)


class _Builder:
    def __init__(self, graph: Graph, by_step: ByStep, values: Values, words: RelationWords) -> None:
        self.graph, self.by_step, self.words = graph, by_step, words
        self.ids = graph.relations["id"].to_pylist()
        self.declarations = find_declarations(self.ids, words.all(), values.types == 0)
        self.roles = self._find_roles(values)
        self.is_rough = np.zeros(len(graph.nodes), bool)  # The nodes whose kinds rest on the vectors.
        starts, nodes = by_step.distinct.starts, by_step.distinct.items
        starts = starts.astype(np.int32) if len(nodes) < 2**31 else starts  # Or SciPy would widen the nodes to match.
        self.has_step = sparse.csr_array(
            (np.ones(len(nodes), bool), nodes, starts), (len(starts) - 1, len(graph.nodes))
        )

    def build(self, vectors: Any, part: Writable) -> None:
        graph, by_step, declarations = self.graph, self.by_step, self.declarations
        needs_kind = ~graph.is_literal()
        heads, tails = facts_of(by_step, declarations.kinds)
        needs_kind[heads[np.isin(tails, informative(graph, np.unique(tails)))]] = False
        # A relation called "type" declares nothing if most of its heads have their kinds from a surer one.
        types = [relation for relation in declarations.types if self._most_heads(relation, needs_kind)]
        induced = self._induce(needs_kind, types)
        if telling := [relation for relation in types if self._tells_kinds_apart(relation, induced)]:
            self.roles[telling] = _KIND
            needs_kind[facts_of(by_step, telling)[0]] = False
            induced = self._induce(needs_kind, types)
        if vectors is not None:
            induced = self._split_nameless(induced, types, vectors)
        kind_relations = declarations.kinds + types
        self._save_kinds(find_classes(graph, by_step, kind_relations, declarations.subkinds), induced, part)
        implied_by(graph, by_step, self.ids, declarations.kinds).save(part, "implied_by")
        part.put_array("roles", self.roles)
        part.put_array("kind_relations", np.array(kind_relations, np.int32))
        part.put_array("subkind_relations", np.array(declarations.subkinds, np.int32))

    def _find_roles(self, values: Values) -> np.ndarray:
        """Each relation's position in ROLES."""
        by_step, nodes = self.by_step, self.graph.nodes
        relations, literal = np.arange(len(self.ids)), self.graph.is_literal()
        roles = np.full(len(relations), _LINK, np.uint8)
        roles[(2 * by_step.distinct.counts(literal) > by_step.source_counts)[backward(relations)]] = _TEXT

        rows = evenly_spread(by_step.starts, _SAMPLED_FACTS)[forward(relations)].ravel()
        heads, tails = by_step.sources[rows], by_step.targets[rows]

        def is_head_name(column: str) -> np.ndarray:
            return pc.equal(nodes["name"].take(heads), nodes[column].take(tails)).fill_null(False).to_numpy()

        spells = np.where(literal[tails], is_head_name("name"), is_head_name("id") & (heads != tails))
        roles[spells.reshape(-1, _SAMPLED_FACTS).mean(axis=1) > 0.7] = _NAME
        roles[self._ending_in(_LABELS)] = _NAME
        roles[values.types > 0] = _VALUE
        roles[self.declarations.kinds] = _KIND
        return roles

    def _ending_in(self, endings: tuple[str, ...]) -> list[int]:
        return [relation for relation, id in enumerate(self.ids) if id.endswith(endings)]

    def _most_heads(self, relation: int, flags: np.ndarray) -> bool:
        heads = self.by_step.distinct[forward(relation)]
        return bool(2 * flags[heads].sum() > len(heads))

    def _induce(self, needs_kind: np.ndarray, types: list[int]) -> sparse.csr_array:
        """A (kinds, nodes) matrix. Past MAX_INDUCED_KINDS, the smallest kinds make up one last kind together."""
        counts_as_step = np.ones(2 * len(self.ids), bool)
        counts_as_step[backward(np.flatnonzero(self.roles == _VALUE))] = False  # Being a value gives a node no kind.
        has_step = self.has_step.copy()
        has_step.data = needs_kind[has_step.indices] & counts_as_step.repeat(self.by_step.source_counts)
        has_step.eliminate_zeros()
        clusters = induce(has_step, self._vague_steps(types))
        clusters.sort(key=len, reverse=True)
        return self._join_namesakes(self._as_matrix(clusters))

    def _as_matrix(self, clusters: list[np.ndarray]) -> sparse.csr_array:
        kinds = np.arange(len(clusters)).clip(max=MAX_INDUCED_KINDS - 1).repeat([len(nodes) for nodes in clusters])
        nodes = np.concatenate([np.empty(0, np.int32), *clusters])
        return marks(kinds, nodes, (min(len(clusters), MAX_INDUCED_KINDS), len(self.graph.nodes)))

    def _vague_steps(self, types: list[int]) -> set[int]:
        """Things of any kind have a name, a type and cross-references."""
        references = self._ending_in(_CROSS_REFERENCES)
        general = [*np.flatnonzero(np.isin(self.roles, (_NAME, _KIND))).tolist(), *types, *references]
        return {*map(forward, general), *map(backward, references)}

    def _split_nameless(self, members: sparse.csr_array, types: list[int], vectors: Any) -> sparse.csr_array:
        """A large kind that no name suits may be several. Each of its parts that does get a name becomes a kind."""
        kinds = np.split(members.indices, members.indptr[1:-1])
        large = [kind for kind, nodes in enumerate(kinds) if len(nodes) >= _LEAST_FOR_VECTORS]
        if not large or len(kinds) == MAX_INDUCED_KINDS:
            return members
        for kind, name in zip(large, self._induced_names(members[large]), strict=True):
            if name == kind_names.NAMELESS:
                parts = split_by_vectors(np.sort(kinds[kind]), self.has_step, self._vague_steps(types), vectors)
                by_name, names = defaultdict(list), self._induced_names(self._as_matrix(parts), len(parts) > 1)
                for nodes, own_name in zip(parts, names, strict=True):
                    by_name[own_name].append(nodes)
                self.is_rough[kinds[kind]] = len(by_name) > 1
                kinds[kind], *others = map(np.concatenate, by_name.values())
                kinds += others
        return self._join_namesakes(self._as_matrix(kinds)) if len(kinds) > members.shape[0] else members

    def _induced_names(self, members: sparse.csr_array, are_rough: bool = False) -> list[str]:
        steps_of = self._step_counts(members).T.tocsr()
        return [
            self._induced_name(kind, members, self._typical_steps(kind, members, steps_of), are_rough)
            for kind in range(members.shape[0])
        ]

    def _join_namesakes(self, members: sparse.csr_array) -> sparse.csr_array:
        """Two kinds with one name are one kind if they are people, or if one is only what the other leads to."""
        steps_of = self._step_counts(members).T.tocsr()
        joined = list(range(members.shape[0]))
        earlier: dict[str, list[tuple[int, set[int]]]] = {}
        for kind in range(members.shape[0]):
            steps = self._typical_steps(kind, members, steps_of)
            if (name := self._induced_name(kind, members, steps)) == kind_names.NAMELESS:
                continue
            namesakes = earlier.setdefault(name, [])
            for other, arrivals in namesakes:
                if name == kind_names.PERSON or all(step in arrivals for step, _, _ in steps):
                    joined[kind] = joined[other]
                    break
            namesakes.append((kind, {opposite(step) for step, _, _ in steps}))
        kept, rows = np.unique(np.array(joined, np.int32), return_inverse=True)
        return marks(rows, np.arange(len(rows)), (len(kept), len(rows))) @ members if len(kept) < len(rows) else members

    def _tells_kinds_apart(self, relation: int, induced: sparse.csr_array) -> bool:
        """Whether things of different types have different relations. If not, the type is an attribute like colour."""
        heads, tails = self.by_step.pairs(forward(relation))
        size = len(self.graph.nodes)
        with_type = induced.astype(np.int32) @ marks(heads, tails, (size, size))
        return bool(with_type.max(axis=1).sum() >= 0.8 * self.by_step.source_counts[forward(relation)])

    def _step_counts(self, members: sparse.csr_array) -> sparse.csr_array:
        """(steps, kinds): how many members of each kind have each step."""
        counts = self.has_step @ members.T.tocsr().astype(np.int32)
        # The year 1984 is not a film, though a film may share its node.
        for step in backward(np.flatnonzero(self.roles == _VALUE)).tolist():
            row = counts.data[counts.indptr[step] : counts.indptr[step + 1]]
            row[2 * row <= self.by_step.source_counts[step]] = 0
        counts.eliminate_zeros()
        return counts

    def _save_kinds(self, classes: Classes, induced: sparse.csr_array, part: Writable) -> None:
        """Kinds are numbered from the largest down. Of two that are as large, one with no parent comes first."""
        members = sparse.vstack([classes.members, induced], format="csr")
        has_parent = [bool(parents) for parents in classes.parents] + [False] * induced.shape[0]
        order = np.lexsort((has_parent, -np.diff(members.indptr)))
        members = members[order]
        members.sort_indices()
        for name, matrix in (("members", members), ("kinds_of", members.T.tocsr())):
            Lists(matrix.indptr, matrix.indices.astype(np.int32)).save(part, name)

        counts = self._step_counts(members)
        commonest = np.lexsort((-counts.indices, -counts.data, counts.tocoo().row))
        Lists(starts_of(np.diff(counts.indptr)), counts.indices[commonest]).save(part, "step_kinds")
        part.put_array("step_kind_counts", counts.data[commonest])

        numbers, steps_of = np.argsort(order).tolist(), counts.T.tocsr()
        kinds, taken = [], set[str]()
        for kind, (position, size) in enumerate(zip(order.tolist(), np.diff(members.indptr).tolist(), strict=True)):
            steps, node, parents = self._typical_steps(kind, members, steps_of), None, []
            if position < len(classes.nodes):
                node = int(classes.nodes[position])
                id, name = self.graph.id(node), kind_names.class_name(self.graph.text(node))
                parents = sorted({numbers[parent] for parent in classes.parents[position]})
            else:
                name = self._induced_name(kind, members, steps)
                start = ROUGH_START if self.is_rough[_sample(kind, members)].all() else "kind:"
                taken.add(id := self._free_id(start + name.replace(" ", "_"), taken))
            related = kind_names.related_words(steps, name)
            kinds.append(Kind(id, name, node is not None, size, tuple(parents), related, node))
        part.put_table("kinds", kinds_table(kinds))

    def _free_id(self, wanted: str, taken: set[str]) -> str:
        choices = chain([wanted], (f"{wanted}-{suffix}" for suffix in count(2)))
        return next(id for id in choices if id not in taken and self.graph.find(id) is None)

    def _typical_steps(self, kind: int, members: sparse.csr_array, steps_of: sparse.csr_array) -> kind_names.Steps:
        """A kind's commonest steps, without those that a few members have only by sharing a name with something."""
        size = members.indptr[kind + 1] - members.indptr[kind]
        row = slice(steps_of.indptr[kind], steps_of.indptr[kind + 1])
        steps, counts = steps_of.indices[row], steps_of.data[row]
        is_typical = (2 * counts >= size) | (10 * counts >= self.by_step.source_counts[steps])
        is_typical &= (is_backward(steps) == 1) | ~np.isin(self.roles[relation_of(steps)], (_KIND, _NAME))
        steps, shares = steps[is_typical].tolist(), counts[is_typical] / size
        commonest = np.argsort(-shares, kind="stable")[:_NAMING_STEPS].tolist()
        return [(steps[at], self.words(relation_of(steps[at])), float(shares[at])) for at in commonest]

    def _induced_name(
        self, kind: int, members: sparse.csr_array, steps: kind_names.Steps, is_rough: bool = False
    ) -> str:
        sample = _sample(kind, members)
        names = [(self.graph.name(node) or "")[:100] for node in sample]
        return kind_names.induced_name(steps, names, is_sparse=is_rough or bool(self.is_rough[sample].all()))


def _sample(kind: int, members: sparse.csr_array) -> list[int]:
    nodes = members.indices[members.indptr[kind] : members.indptr[kind + 1]]
    return nodes[:: max(1, len(nodes) // _SAMPLED_NAMES)].tolist()
