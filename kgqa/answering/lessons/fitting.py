"""Whether a lesson still means what it did, after the graph has changed."""

from dataclasses import replace

from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from candidates.query.json_form import from_json
from candidates.query.limits import BadQuery
from kg_embed.graph.typed import TypedGraph
from kgqa.answering.lessons.stored import Lesson

_MEMBERS_KEPT = 9


def with_members(lesson: Lesson, typed: TypedGraph) -> Lesson:
    """Kinds that were induced are found afresh after a change, and one's id may then pass to another."""
    parts = nodes_of(from_json(lesson.query, typed)) if lesson.id is None else ()
    ids = [lesson.id or ""] if lesson.kind == "kind" else [part.kind for part in parts if isinstance(part, tree.All)]
    members = {}
    for id in ids:
        if (kind := typed.kind_number(id)) is not None and not typed.schema.kinds[kind].declared:
            every = typed.schema.members(kind)
            members[id] = list(map(typed.graph.id, every[:: 1 + len(every) // _MEMBERS_KEPT].tolist()))
    return replace(lesson, members=members)


def has_its_kinds(lesson: Lesson, typed: TypedGraph) -> bool:
    """Whether each induced kind still has at least half of its former members, of those that the graph still has."""
    for id, members in lesson.members.items():
        nodes = [node for node in map(typed.graph.find, members) if node is not None]
        if 2 * sum(typed.kind_number(id) in typed.schema.kinds_of(node) for node in nodes) < len(nodes):
            return False
    return True


def fits(lesson: Lesson, typed: TypedGraph) -> bool:
    """Whether the graph has all that the lesson needs."""
    if lesson.id is not None:
        find = {"entity": typed.graph.find, "kind": typed.kind_number, "relation": typed.relation_number}[lesson.kind]
        return find(lesson.id) is not None and has_its_kinds(lesson, typed)
    try:
        from_json(lesson.query, typed)
    except BadQuery:
        return False
    return has_its_kinds(lesson, typed)
