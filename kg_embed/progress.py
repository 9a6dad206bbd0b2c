"""How long jobs report what they are doing."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's description, the steps done, and the number of steps (None if unknown)."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The Progress that shows nothing."""
