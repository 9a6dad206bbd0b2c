"""What a node of the tree evaluates to, for all the members in hand at once."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from candidates.query.arrays import spans
from candidates.query.limits import Meter

# None where a plan's shape says so. The planner has checked that, so the code that runs a plan need not.
MaybeNone: TypeAlias = Any


@dataclass(slots=True, eq=False)
class Cells:
    """Nodes or numbers, each with its owner: the position of the member that it was worked out for.

    Cells are sorted by owner, and then by node or else by number, without repeats. What does not depend on a member
    has the one owner 0.
    """

    owners: np.ndarray
    nodes: np.ndarray | MaybeNone = None
    numbers: np.ndarray | MaybeNone = None  # Only where there are no nodes.
    members: "Cells | MaybeNone" = None  # For groups. The owners of the members are positions in these cells.

    def __len__(self) -> int:
        return len(self.owners)

    def take(self, positions: np.ndarray, meter: Meter, owners: np.ndarray | None = None) -> "Cells":
        """The cells at these positions, with new owners if they are given."""
        members = self.members
        if members is not None:
            groups, picked = members.owned_by(positions, meter)
            members = members.take(picked, meter, groups)
        return Cells(
            self.owners[positions] if owners is None else owners,
            None if self.nodes is None else self.nodes[positions],
            None if self.numbers is None else self.numbers[positions],
            members,
        )

    def owned_by(self, owners: np.ndarray, meter: Meter) -> tuple[np.ndarray, np.ndarray]:
        """Every cell of each of these owners, as a position in `owners` and a position in the cells."""
        starts = self.owners.searchsorted(owners)
        lengths = self.owners.searchsorted(owners, "right") - starts
        meter.allow(int(lengths.sum()))
        return spans(starts, lengths)


def unowned(nodes: np.ndarray) -> Cells:
    """A plain set, from sorted and distinct nodes."""
    return Cells(np.zeros(len(nodes), np.intp), nodes)


def in_hand(cells: Cells) -> Cells:
    """The same cells as the members in hand, where each owns itself."""
    return Cells(np.arange(len(cells)), cells.nodes, cells.numbers, cells.members)


NO_MEMBER = Cells(np.zeros(1, np.intp))  # What is in hand outside any `where`, `by` or column.
