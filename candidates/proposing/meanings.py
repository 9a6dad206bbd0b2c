"""What a question can mean: a query, or one of two requests that need none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import lru_cache
from typing import Any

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


@lru_cache(maxsize=256)
def lacking_names(meaning: Meaning) -> tuple[str, ...]:
    entities = (node for node in nodes_of(meaning) if isinstance(node, tree.Entity))
    return tuple(filter(None, map(lacking_name, entities)))


def repeats_itself(meaning: Meaning | None) -> bool:
    """Nobody means "the count plus the count"."""
    for node in nodes_of(meaning):
        match node:
            case tree.Arithmetic(left=one, right=other) | tree.Keep(tree.Keep(where=one), other) if one == other:
                return True
            case tree.And(parts) | tree.Or(parts) if len(set(parts)) < len(parts):
                return True
    return False


def nodes_of(meaning: Any) -> Iterator[Any]:
    """Every node of a meaning, each before those beneath it."""
    if isinstance(meaning, tuple):
        for part in meaning:
            yield from nodes_of(part)
    elif is_dataclass(meaning):
        yield meaning
        for field in fields(meaning):
            yield from nodes_of(getattr(meaning, field.name))


def rewritten(meaning: Any, change: Callable[[Any], Any]) -> Any:
    """A meaning with `change` applied to every node, those beneath first."""
    if isinstance(meaning, tuple):
        return tuple(rewritten(part, change) for part in meaning)
    if not is_dataclass(meaning) or isinstance(meaning, type):
        return meaning
    return change(replace(meaning, **{f.name: rewritten(getattr(meaning, f.name), change) for f in fields(meaning)}))
