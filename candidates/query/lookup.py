"""Finding the entity, relation or kind that a user named, or saying what is nearest to it."""

from collections.abc import Iterable

from candidates.query.limits import BadQuery
from kg_embed.graph.graph import Graph
from kg_embed.graph.steps import is_backward
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import fold, last_words, singular

_SUGGESTED = 5
_MOST_NAMESAKES = 1_000
_LONGEST = 100  # Characters of a name that are compared or quoted.


def find_entity(typed: TypedGraph, text: str) -> int:
    """The node with this id, or the only one with this name."""
    nodes = namesakes(typed, text)
    if len(nodes) > 1:
        raise BadQuery(f"Several things are called {text[:_LONGEST]!r}. Give the id of one: {choices(typed, nodes)}.")
    return nodes[0]


def namesakes(typed: TypedGraph, text: str) -> list[int]:
    """The nodes that a name may mean, the best connected first. There is at least one.

    Entities win over literals, the exact spelling over another case, and a node that has facts of its own over one
    that is only pointed to, such as the same person's page on another site.
    """
    graph = typed.graph
    if not isinstance(text, str):
        raise BadQuery(f"A name or id must be a text, and {text!r:.50} is not.")
    if not text.strip():
        raise BadQuery("The name is empty.")
    if text.encode(errors="replace").decode() != text:
        raise BadQuery("The name is not valid Unicode text.")
    if not (nodes := typed.named(text)[:_MOST_NAMESAKES]):
        words = fold(text[:_LONGEST])
        key = "".join(words)
        keys = [key, *typed.names.near_misses(key), *sorted(words, key=len, reverse=True)]
        names = dict.fromkeys(graph.text(node) for _, found in typed.names.find(keys) for node, _ in found[:3])
        raise BadQuery(f"The graph has nothing called {text[:_LONGEST]!r}.{_suggestion(list(names))}")
    if len(nodes) > 1:
        nodes = closest_namesakes(graph, nodes, text)
        nodes = [node for node in nodes if not _is_only_pointed_to(graph, node)] or nodes
    return nodes


def closest_namesakes(graph: Graph, nodes: list[int], text: str) -> list[int]:
    """The entities among the nodes if there are any, and of those, the ones spelled exactly so if there are any."""
    nodes = [node for node in nodes if not graph.nodes["literal"][node].as_py()] or nodes
    return [node for node in nodes if graph.name(node) == text] or nodes


def _is_only_pointed_to(graph: Graph, node: int) -> bool:
    steps = graph.steps_at(node)
    return len(steps) == 1 and bool(is_backward(steps[0]))


def choices(typed: TypedGraph, nodes: list[int]) -> str:
    """The first few ids, each with its kind."""
    return ", ".join(f"{typed.graph.id(node)!r}{_kind_of(typed, node)}" for node in nodes[:_SUGGESTED])


def _kind_of(typed: TypedGraph, node: int) -> str:
    kinds = typed.schema.kinds_of(node)
    return f" ({typed.schema.kinds[kinds[0]].name})" if kinds else ""


def find_relation(typed: TypedGraph, text: str) -> str:
    """The id of the relation with this id or these words."""
    if typed.relation_number(text) is not None:
        return text
    ids, words = typed.graph.relations["id"].to_pylist(), typed.relation_words.all()
    return _choose("relation", text, ids, [words, [" ".join(last_words(own)) for own in words]])


def find_kind(typed: TypedGraph, text: str) -> str:
    """The id of the kind with this id or name, singular or plural. A declared kind wins over an induced one."""
    if typed.kind_number(text) is not None:
        return text
    declared = {kind.name for kind in typed.schema.kinds if kind.declared}
    kinds = [kind for kind in typed.schema.kinds if kind.declared or kind.name not in declared]
    return _choose("kind", text, [kind.id for kind in kinds], [[kind.name for kind in kinds]])


def _choose(what: str, text: str, ids: list[str], spellings: list[list[str]]) -> str:
    """`spellings` has a name for each id, in each of several ways from the fullest."""
    text = text[:_LONGEST]
    for wanted in ("".join(fold(text)), "".join(fold(singular(text.lower())))):
        for names in spellings:
            found = [id for id, name in zip(ids, names, strict=True) if "".join(fold(name)) == wanted]
            if len(found) == 1:
                return found[0]
            if found:
                listed = ", ".join(map(repr, found[: 2 * _SUGGESTED]))
                raise BadQuery(f"Several {what}s are called {text!r}. Give the id of one: {listed}.")
    by_name = {name: id for names in (ids, *spellings) for name, id in zip(names, ids, strict=True)}
    close = list(dict.fromkeys(by_name[name] for name in nearest(text, by_name)))
    hint = _suggestion(close) or f" Some of its {what}s are {', '.join(map(repr, ids[:_SUGGESTED]))}." * bool(ids)
    raise BadQuery(f"The graph has no {what} {text!r}.{hint}")


def nearest(text: str, names: Iterable[str]) -> list[str]:
    from difflib import get_close_matches

    return get_close_matches(text[:_LONGEST].lower(), list(names), _SUGGESTED)


def _suggestion(names: list[str]) -> str:
    shown = ", ".join(repr(name[:_LONGEST]) for name in names[:_SUGGESTED])
    return f" The nearest {'are' if names[1:] else 'is'} {shown}." if names else ""
