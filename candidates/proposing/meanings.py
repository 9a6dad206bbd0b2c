"""What a question can mean: a query, or one of two requests that need none."""

from dataclasses import dataclass

from candidates.query import tree

_UNKNOWN = "\0"  # No id of a graph begins with this.


@dataclass(frozen=True, slots=True)
class About:
    """ "Tell me about X"."""

    subject: tree.Set


@dataclass(frozen=True, slots=True)
class Related:
    """ "How are X and Y related?"."""

    first: tree.Set
    second: tree.Set


Meaning = tree.Query | About | Related


def unknown_name(text: str) -> tree.Entity:
    """Stands where a question names something that the graph lacks. A query that holds one is never run."""
    return tree.Entity(_UNKNOWN + text)


def lacking_name(entity: tree.Entity) -> str | None:
    """The name that `unknown_name` was given, or None for a real node."""
    return entity.id[1:] if entity.id.startswith(_UNKNOWN) else None
