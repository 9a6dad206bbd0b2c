"""What a query may cost, and how it is refused."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from kg_embed.errors import KgqaError


class BadQuery(KgqaError):
    """The query names something that the graph lacks, or its nodes do not fit together."""


class OverBudget(KgqaError):
    """The exact result would take more time or memory than the query may use."""


@dataclass(frozen=True, slots=True)
class Budget:
    seconds: float = 20.0
    size: int = 30_000_000  # The most values that one step of a query may hold at once.
    give_way: Callable[[], None] | None = None  # Called between steps. It may wait, or raise to stop the query.


class Meter:
    """Holds one run of a query to its budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self._deadline = budget, monotonic() + budget.seconds

    def allow(self, size: int = 0) -> None:
        """Call this before making `size` values."""
        if size > self._budget.size:
            raise OverBudget(
                f"One step of the query would hold {size:,} values, and the limit is {self._budget.size:,}. "
                "Narrow the query."
            )
        if self._budget.give_way:
            waiting_since = monotonic()
            self._budget.give_way()
            self._deadline += monotonic() - waiting_since
        if monotonic() > self._deadline:
            raise OverBudget(f"The query took more than {self._budget.seconds:g} s, which is the limit. Narrow it.")
