"""Finding a small place to start an intersection from, so that a large kind is not tested member by member."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from candidates.query import dates, tree
from candidates.query.access import Access
from candidates.query.arrays import distinct
from candidates.query.cells import Cells
from candidates.query.limits import Meter
from candidates.query.plan import Plan
from kg_embed.graph.steps import opposite


@dataclass(slots=True)
class Intersection:
    """Nested And, Except and Keep nodes, laid flat so that their parts can be taken in any order."""

    keeps_groups: bool
    sets: list[Plan] = field(default_factory=list)
    excluded: list[Plan] = field(default_factory=list)
    conditions: list[Plan] = field(default_factory=list)

    @classmethod
    def of(cls, plan: Plan) -> "Intersection":
        whole = cls(plan.shape.members is not None)
        whole._add(plan)
        return whole

    def _add(self, plan: Plan) -> None:
        kind = type(plan.node)
        if kind is tree.And:
            for part in plan.parts:
                self._add(part)
        elif kind is tree.Except:
            self._add(plan.parts[0])
            self.excluded.append(plan.parts[1])
        elif kind is tree.Keep and (self.keeps_groups or plan.shape.members is None):
            self._add(plan.parts[0])
            self.conditions.append(plan.parts[1])
        else:
            self.sets.append(plan)


def is_broad(plan: Plan) -> bool:
    """Whether a set spreads from a whole kind, and a node can be tested for it without working out the rest."""
    kind = type(plan.node)
    if kind is tree.And:
        return all(map(is_broad, plan.parts))
    if kind is tree.Or:
        return any(map(is_broad, plan.parts))
    if kind is tree.Keep or kind is tree.Except or (kind is tree.Follow and not plan.node.transitive):
        return is_broad(plan.parts[0])
    return kind is tree.All


def candidates_for(
    condition: Plan, access: Access, evaluate: Callable[[Plan], Cells], meter: Meter, most: int
) -> np.ndarray | None:
    """Sorted nodes that include every member for which a condition holds, or whose value it must leave out.

    They are found by walking back from the values that fit. This gives None if it cannot be done within `most` nodes.
    """
    path, steps = condition.parts[0], []
    if not isinstance(condition.node, tree.Compare) or condition.parts[1].per_member:
        return None
    while isinstance(path.node, tree.Follow) and not path.node.transitive:
        steps.append(path.number)
        path = path.parts[0]
    if not isinstance(path.node, tree.Each) or (nodes := _fitting(condition, access, evaluate)) is None:
        return None
    for step in steps:
        if len(nodes) > most or access.fan_out(nodes := distinct(nodes), opposite(step)) > most:
            return None
        _, nodes = access.follow(nodes, opposite(step), meter)
    return distinct(nodes)


def _fitting(condition: Plan, access: Access, evaluate: Callable[[Plan], Cells]) -> np.ndarray | None:
    """The nodes at the end of a comparison's path that may satisfy it, and those that have no value."""
    left, right = condition.parts
    operator = condition.node.operator
    if condition.basis == "node":
        return evaluate(right).nodes if operator == "=" else None
    if condition.basis == "text":
        return access.maybe_called(right.node.value) if operator == "=" else None
    is_indexed = isinstance(left.node, tree.Follow) and left.shape.relations
    if not is_indexed or operator == "!=" or not isinstance(right.node, tree.Constant | tree.Date):
        return None
    low = high = right.number
    if left.shape.type == "date":
        if abs(low) > 1e7:
            return None
        low, high = dates.convert(np.array([low, low + 1]), condition.basis, "date").tolist()
    elif right.shape.type in ("date", "month"):
        low = high = dates.convert(np.array([low]), right.shape.type, "year")[0]
    low, high = -np.inf if "<" in operator else low, np.inf if ">" in operator else high
    in_range = [access.typed.values.between(relation, low, high) for relation in left.shape.relations]
    return np.concatenate([*in_range, access.unfit(left.number)], dtype=np.int32)
