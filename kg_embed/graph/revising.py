"""Bringing the derived parts of a large graph up to date with a few changes, without building them again.

What the facts say comes out exactly as a rebuild gives it. What is inferred from all of them stays as it was: which
kinds are induced and their old members, the relations' roles, and which relations lead to mediators.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph import names
from kg_embed.graph.arrays import Lists, ranges
from kg_embed.graph.changes import Change, revise_lists
from kg_embed.graph.graph import Graph
from kg_embed.graph.inference.cells import MAY_BE_VALUE
from kg_embed.graph.pairs import examples_of
from kg_embed.graph.splicing import search_runs
from kg_embed.graph.steps import backward, forward, is_backward, opposite, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.storage.layers import Edit
from kg_embed.storage.parts import RevisedPart


@dataclass(frozen=True)
class Revision:
    """Each method edits the part of its name, or returns False if that has to be built again."""

    before: TypedGraph
    after: Graph
    change: Change

    def pairs(self, part: RevisedPart) -> bool:
        count = 2 * len(self.after.relations)
        removed, added = (edges[:, [1, 0, 2]] for edges in self.change.edges)  # Rows of step, source and target.
        revise_lists(part, "starts", ("sources", "targets"), removed, added, count)
        revise_lists(part, "distinct_starts", ("distinct",), *self._steps_lost_and_gained, count)
        part.put_array("examples", examples_of(Lists(part.array("distinct_starts"), part.array("distinct"))))
        return True

    def mediators(self, part: RevisedPart) -> bool:
        nodes, count = self.change.touched, len(self.before.graph.nodes)
        part.edit_array("nodes", Edit.of_rows(nodes[nodes < count], nodes.clip(max=count), self._mediate(nodes)))
        return True

    def values(self, part: RevisedPart) -> bool:
        """They stay as they are if the change is nowhere near anything that looks like a value."""
        graph, change, by_step = self.before.graph, self.change, self.before.by_step
        facts = np.r_[change.added, change.removed]
        relations, renamed = np.unique(facts[:, 1]), change.labelled[change.labelled < len(graph.nodes)]
        nodes = np.r_[facts[:, 2], renamed, by_step.examples[backward(relations)].ravel()]
        texts = pa.chunked_array(
            [*self.after.nodes["name"].take(nodes).chunks, *graph.nodes["name"].take(renamed).chunks]
        )
        return not (
            self.before.values.types[relations].any() or pc.any(pc.match_substring_regex(texts, MAY_BE_VALUE)).as_py()
        )

    def names(self, part: RevisedPart) -> bool:
        """Every node whose labels or facts change is indexed anew, since namesakes are ordered by their facts."""
        old, new, labelled = self.before.graph, self.after, self.change.labelled
        neighbours = new.targets[ranges(new.offsets[labelled], new.offsets[labelled + 1])]
        nodes = np.unique(np.r_[self.change.touched, labelled, neighbours[new.is_literal()[neighbours]]])
        mediators = np.zeros(len(new.nodes), bool)
        mediators[: len(old.nodes)] = self.before.mediators.nodes
        mediators[self.change.touched] = self._mediate(self.change.touched)
        hashes, owners, spellings = map(part.old.array, ("hashes", "nodes", "spellings"))

        stale = np.unique(names.spell(old, nodes[nodes < len(old.nodes)])[0])
        rows = ranges(hashes.searchsorted(stale), hashes.searchsorted(stale, "right"))
        fresh = names.name_rows(new, mediators, self.before.schema_words(), nodes)

        def rank(graph: Graph, nodes: np.ndarray, spellings: np.ndarray) -> list[np.ndarray]:
            return [spellings, graph.offsets[nodes] - graph.offsets[nodes + 1], nodes]

        order = np.lexsort([*rank(new, *fresh[1:])[::-1], fresh[0]])
        fresh = fresh[0][order], fresh[1][order], fresh[2][order]
        runs = hashes.searchsorted(fresh[0]), hashes.searchsorted(fresh[0], "right")
        before = search_runs(lambda at: rank(old, owners[at], spellings[at]), rank(new, *fresh[1:]), *runs)
        for name, column in zip(("hashes", "nodes", "spellings"), fresh, strict=True):
            part.edit_array(name, Edit.of_rows(rows[np.isin(owners[rows], nodes)], before, column))
        return True

    def schema(self, part: RevisedPart) -> bool:
        """A node that gets its first facts joins its declared kinds, or else the induced kind that it is most like."""
        schema, old, new = self.before.schema, self.before.graph, self.after
        had, has = (_degrees(graph, self.change.touched) > 0 for graph in (old, new))
        arrived, left = self.change.touched[has & ~had], self.change.touched[had & ~has]
        if self._changes_declarations(arrived, left):
            return False
        were = {node: schema.kinds_of(node) if node < len(old.nodes) else () for node in self.change.touched.tolist()}
        are = were | dict.fromkeys(left.tolist(), ()) | {node: self._kinds_for(node) for node in arrived.tolist()}
        lost, gained = (
            np.array([(node, kind) for node in these for kind in {*these[node]} - {*those[node]}], int).reshape(-1, 2)
            for these, those in ((were, are), (are, were))
        )
        kinds = part.old.table("kinds")
        sizes = kinds["count"].to_numpy() + np.bincount(gained[:, 1], minlength=len(kinds))
        sizes -= np.bincount(lost[:, 1], minlength=len(kinds))
        if not sizes.all():
            return False
        part.put_table("kinds", kinds.set_column(kinds.column_names.index("count"), "count", pa.array(sizes)))
        revise_lists(part, "kinds_of_starts", ("kinds_of",), lost, gained, len(new.nodes))
        revise_lists(part, "members_starts", ("members",), lost[:, ::-1], gained[:, ::-1], len(kinds))
        self._count_steps(part, were, are)
        return True

    def _changes_declarations(self, arrived: np.ndarray, left: np.ndarray) -> bool:
        """Whether it says anything of classes or properties, or changes the declared kinds of a node that stays."""
        schema, facts = self.before.schema, np.r_[self.change.added, self.change.removed]
        typing = facts[np.isin(facts[:, 1], schema.kind_relations)]
        return bool(
            np.isin(facts[:, 1], schema.subkind_relations).any()
            or not np.isin(typing[:, 0], np.r_[arrived, left]).all()
            or not np.isin(typing[:, 2], list(self._classes)).all()
            or np.isin(np.r_[facts[:, 0], self.change.labelled], list(self._classes)).any()
            or any(
                self.before.relation_number(id) is not None
                for id in self.after.nodes["id"].take(facts[:, 0]).to_pylist()
            )
        )

    def _kinds_for(self, node: int) -> tuple[int, ...]:
        schema, graph = self.before.schema, self.after
        classes = [
            other for relation in schema.kind_relations for other in graph.follow(node, forward(relation)).tolist()
        ]
        if declared := [self._classes[other] for other in classes]:
            for kind in declared:
                declared += [parent for parent in schema.kinds[kind].parents if parent not in declared]
            return tuple(declared)
        steps = self._counted_steps(graph, node)
        if graph.nodes["literal"][node].as_py() or not steps:
            return ()
        induced = {kind for step in steps for kind in self._counts(step) if not schema.kinds[kind].declared}

        def likelihood(kind: int) -> float:
            size = schema.kinds[kind].count
            return size * float(np.prod([(self._counts(step)[kind] + 0.01) / size for step in steps[:20]]))

        return (max(sorted(induced), key=likelihood),) if induced else ()

    def _count_steps(
        self, part: RevisedPart, were: dict[int, tuple[int, ...]], are: dict[int, tuple[int, ...]]
    ) -> None:
        """For each step, how many members of each kind have it, the commonest kind first."""
        counts: defaultdict[int, Counter[int]] = defaultdict(Counter)
        for rows, kinds, sign in zip(self._steps_lost_and_gained, (were, are), (-1, 1), strict=True):
            for step, node in rows.tolist():
                if self._is_counted(step):
                    counts[step].update(dict.fromkeys(kinds[node], sign))
        steps, starts = np.array(sorted(counts), int), part.old.array("step_kinds_starts")
        lists = [
            sorted((self._counts(step) + counts[step]).items(), key=lambda pair: pair[::-1], reverse=True)
            for step in steps.tolist()
        ]
        lengths, items = np.array([*map(len, lists)], int), np.array(sum(lists, []), int).reshape(-1, 2)
        for name, column in zip(("step_kinds", "step_kind_counts"), items.T, strict=True):
            part.edit_array(name, Edit(starts[steps], starts[steps + 1], lengths, column))
        growth = lengths - np.diff(starts)[steps]
        part.edit_array("step_kinds_starts", Edit.of_starts(starts, steps, growth, len(starts) - 1))

    def _counts(self, step: int) -> Counter[int]:
        return self.before.schema.stored_kind_counts(step)

    def _is_counted(self, step: int) -> bool:
        """Being a value says nothing of a node's kind."""
        return not is_backward(step) or self.before.schema.role(relation_of(step)) != "value"

    def _counted_steps(self, graph: Graph, node: int) -> list[int]:
        return list(filter(self._is_counted, np.unique(graph.steps_at(node)).tolist()))

    def _mediate(self, nodes: np.ndarray) -> np.ndarray:
        graph, into = self.after, self.before.mediators.steps
        if not into.any():
            return np.zeros(len(nodes), bool)
        return np.array([into[opposite(graph.steps_at(n))].any() for n in nodes], bool)

    @cached_property
    def _classes(self) -> dict[int, int]:
        """Each declared kind by its class's node."""
        return {kind.node: number for number, kind in enumerate(self.before.schema.kinds) if kind.node is not None}

    @cached_property
    def _steps_lost_and_gained(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of step and node, where the node has lost its last fact along the step, or gained its first."""
        old, (removed, added) = self.before.graph, (np.unique(e[:, [1, 0]], axis=0) for e in self.change.edges)
        is_lost = [not len(self.after.follow(node, step)) for step, node in removed.tolist()]
        is_gained = [node >= len(old.nodes) or not len(old.follow(node, step)) for step, node in added.tolist()]
        return removed[np.array(is_lost, bool)], added[np.array(is_gained, bool)]


def _degrees(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Zero for a node that the graph does not have yet."""
    last = len(graph.nodes)
    return graph.offsets[(nodes + 1).clip(max=last)] - graph.offsets[nodes.clip(max=last)]
