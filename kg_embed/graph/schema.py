"""What a graph holds: its kinds, which of them each relation joins, and what each relation is for."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

import numpy as np

from kg_embed.graph.arrays import Lists, Readable, ranges, starts_of
from kg_embed.graph.kinds import Kinds
from kg_embed.graph.pairs import ByStep
from kg_embed.graph.steps import forward, opposite

Role = Literal["link", "kind", "name", "text", "value"]
ROLES: tuple[Role, ...] = ("link", "kind", "name", "text", "value")


class Schema:
    def __init__(self, by_step: ByStep, words: Callable[[int], str], part: Readable) -> None:
        self._by_step = by_step
        self.words = words  # A relation's words, by its number.
        self.kinds = Kinds(part.table("kinds"))
        self._members, self._kinds_of, self._step_kinds, self._implied_by = (
            Lists.load(part, name) for name in ("members", "kinds_of", "step_kinds", "implied_by")
        )
        self._step_kind_counts = Lists(self._step_kinds.starts, part.array("step_kind_counts"))
        self._roles = part.array("roles")
        # A member of a declared kind is reached by one of `kind_relations`, then any number of `subkind_relations`.
        self.kind_relations: list[int] = part.array("kind_relations").tolist()
        self.subkind_relations: list[int] = part.array("subkind_relations").tolist()

    def members(self, kind: int) -> np.ndarray:
        """The sorted nodes of a kind, with those of the kinds beneath it."""
        return self._members[kind]

    def kinds_of(self, node: int) -> tuple[int, ...]:
        """A node's kinds, with the kinds above them, the smallest first. Literals and bare values have none."""
        return tuple(self._kinds_of[node][::-1].tolist())

    def have_kind(self, nodes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Which of the nodes are of a kind that the (kinds,) flags mark."""
        starts, ends = self._kinds_of.starts[nodes], self._kinds_of.starts[nodes + 1]
        return Lists(starts_of(ends - starts), self._kinds_of.items[ranges(starts, ends)]).counts(wanted) > 0

    def source_kinds(self, step: int) -> tuple[int, ...]:
        """Every kind that has a member with this step, the commonest first."""
        if len(self._implied_by[step]):
            return tuple(self.source_kind_counts(step))
        return tuple(self._step_kinds[step].tolist())

    def target_kinds(self, step: int) -> tuple[int, ...]:
        return self.source_kinds(opposite(step))

    def source_kind_counts(self, step: int) -> dict[int, int]:
        """For each of `source_kinds`, how many members have the step, or the most that have one of its equivalents."""
        if not len(self._implied_by[step]):
            return self._stored_counts(step)
        counts: Counter[int] = Counter()
        for stored in self.equivalents(step):
            counts |= self.stored_kind_counts(stored)
        return dict(counts.most_common())

    def stored_kind_counts(self, step: int) -> Counter[int]:
        """How many members of each kind have the step itself."""
        return Counter(self._stored_counts(step))

    def _stored_counts(self, step: int) -> dict[int, int]:
        return dict(zip(self._step_kinds[step].tolist(), self._step_kind_counts[step].tolist(), strict=True))

    def equivalents(self, step: int) -> list[int]:
        """The step, then those that imply it: declared inverses, itself reversed if symmetric, and sub-properties."""
        found = [step]
        for known in found:
            found += [other for other in self._implied_by[known].tolist() if other not in found]
        return found

    def is_single_valued(self, step: int) -> bool:
        """Whether the step never leads from one node to two."""
        steps = self.equivalents(step)
        if any(self._by_step.fact_counts[stored] > self._by_step.source_counts[stored] for stored in steps):
            return False
        if len(steps) == 1:
            return True
        sources, targets = np.hstack([self._by_step.pairs(stored) for stored in steps]).astype(np.int64)
        return len(np.unique(sources)) == len(np.unique(sources << 32 | targets))

    def fact_count(self, relation: int) -> int:
        return int(self._by_step.fact_counts[forward(relation)])

    def role(self, relation: int) -> Role:
        """A relation gives its head a "kind", its "name", other literal "text" or a typed "value", or is a "link"."""
        return ROLES[self._roles[relation]]

    def example(self, relation: int) -> tuple[int, int] | None:
        """The head and tail of one fact, or None if the relation has no facts left."""
        heads, tails = self._by_step.pairs(forward(relation))
        return (int(heads[len(heads) // 2]), int(tails[len(heads) // 2])) if len(heads) else None
