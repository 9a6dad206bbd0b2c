"""What `update --remove` took out of a graph. The vectors still reflect it, so searches and exports leave it out."""

from functools import cached_property

import numpy as np

from kg_embed.graph.steps import forward, is_backward, relation_of
from kg_embed.storage.parts import NewPart, Part

_FACTS = "removed"  # An array of the graph part: (facts, 3) rows of head, relation and tail.


class Removals:
    """Nodes and relations keep their numbers when their last fact goes, and are back if a new fact names them."""

    def __init__(self, graph: Part) -> None:
        self._graph, self._offsets = graph, graph.array("offsets")
        self.facts = graph.array(_FACTS) if f"{_FACTS}.npy" in graph.files else np.empty((0, 3), np.int32)

    def has_facts(self, table: str, rows: np.ndarray) -> np.ndarray:
        """Which of these rows of "entities" or "relations" still take part in a fact."""
        if table == "entities":
            return self._offsets[rows + 1] > self._offsets[rows]
        return self._used_steps[forward(rows)]

    def targets(self, node: int, step: int) -> np.ndarray:
        """The nodes that this step led to through facts that were removed."""
        heads, relations, tails = self.facts.T
        near, far = (tails, heads) if is_backward(step) else (heads, tails)
        return far[(near == node) & (relations == relation_of(step))]

    def save(self, part: NewPart, before: np.ndarray | None = None, after: np.ndarray | None = None) -> None:
        """Carry the removed facts over to a new graph part, given all facts `before` and `after` a change, if any."""
        facts = self.facts
        if before is not None and after is not None:
            facts = np.concatenate([_without(facts, after), _without(before, after)])
        if len(facts):
            part.put_array(_FACTS, facts)

    def revise(self, part: NewPart, added: np.ndarray, removed: np.ndarray) -> None:
        """The same, given only the facts that a change adds, which are sorted, and those that it removes."""
        if len(self.facts) or len(removed):
            kept = _without(self.facts, added) if len(added) else self.facts
            part.put_array(_FACTS, np.concatenate([kept, removed], dtype=np.int32))

    @cached_property
    def _used_steps(self) -> np.ndarray:
        used = np.zeros(2 * len(self._graph.table("relations")), bool)
        used[self._graph.array("steps")] = True
        return used


def _without(facts: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The facts that are not among `others`, which are sorted."""
    if not len(facts):
        return facts
    # Head and relation find a run of `others`, and the run's number with the tail finds the fact.
    width = np.int64(max(facts.max(), others.max())) + 1
    pairs, wanted = (rows[:, 0] * width + rows[:, 1] for rows in (others, facts))
    starts = np.where(np.diff(pairs, prepend=-1) > 0, np.arange(len(pairs)), 0)
    keys = np.maximum.accumulate(starts) * width + others[:, 2]
    at = keys.searchsorted(pairs.searchsorted(wanted) * width + facts[:, 2]).clip(max=len(others) - 1)
    return facts[(others[at] != facts).any(axis=1)]
