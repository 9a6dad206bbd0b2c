"""A set as a flat list of things that are true of its members.

One meaning can be written as many trees: "pets whose owner is in Leeds" may start from the pets or from Leeds. Here
they all become the same list, in which every relation is walked towards the answer.
"""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from candidates.query import tree
from kg_embed.graph.typed import TypedGraph


@dataclass(frozen=True)
class Via:
    """The member is reached by a step from something of which `start` is true. With no `start`, from anything."""

    start: tuple["Conjunct", ...]
    relation: str
    inverse: bool
    transitive: bool = False


@dataclass(frozen=True)
class Either:
    options: tuple[tuple["Conjunct", ...], ...]


@dataclass(frozen=True)
class Not:
    conjuncts: tuple["Conjunct", ...]


# A `Constant` is a name. A condition is about `Each`, the member. `Top` and `Group` cannot be taken apart.
Conjunct = (
    Via
    | Either
    | Not
    | tree.Condition
    | tree.All
    | tree.Entity
    | tree.Constant
    | tree.Each
    | tree.Members
    | tree.Top
    | tree.Group
)
Conjuncts = tuple[Conjunct, ...]
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_PER_MEMBER = {"where", "by", "columns", "order"}


def conjuncts(node: Any, typed: TypedGraph) -> Conjuncts:
    match node:
        case tree.Follow(of, relation, inverse, transitive):
            return (Via(conjuncts(of, typed), relation, inverse, transitive),)
        case tree.And(parts):
            return tuple(dict.fromkeys(conjunct for part in parts for conjunct in conjuncts(part, typed)))
        case tree.Or(parts):
            return _either([conjuncts(part, typed) for part in parts])
        case tree.Except(of, without):
            kept = conjuncts(of, typed)
            left_out = conjuncts(without, typed)
            beyond = tuple(c for c in left_out if c not in kept or isinstance(c, tree.All))
            return (*kept, Not(beyond or left_out))
        case tree.Keep(of, condition):
            return (*conjuncts(of, typed), *_from_condition(condition, typed))
    return (node,)


def depends_on_member(node: Any) -> bool:
    """Whether a node uses an `Each` or `Members` that belongs to a node above it."""
    if isinstance(node, tree.Each | tree.Members):
        return True
    if isinstance(node, tuple):
        return any(map(depends_on_member, node))
    own = (field.name for field in fields(node) if field.name not in _PER_MEMBER) if is_dataclass(node) else ()
    return any(depends_on_member(getattr(node, name)) for name in own)


def _either(options: list[Conjuncts]) -> Conjuncts:
    """What all the options share stands outside, so "from France or from Spain" is "from France or Spain"."""
    options = [o for option in options for o in (option[0].options if _is_only(option, Either) else [option])]  # type: ignore[union-attr]
    shared = tuple(conjunct for conjunct in options[0] if all(conjunct in option for option in options))
    rests = [tuple(conjunct for conjunct in option if conjunct not in shared) for option in options]
    if not all(rests):
        return shared
    if all(_is_only(rest, Via) for rest in rests) and len({replace(rest[0], start=()) for rest in rests}) == 1:  # type: ignore[call-arg,arg-type]
        return (*shared, replace(rests[0][0], start=_either([rest[0].start for rest in rests])))  # type: ignore[call-arg,arg-type,union-attr]
    return (*shared, Either(tuple(rests)))


def _is_only(option: Conjuncts, kind: type) -> bool:
    return len(option) == 1 and isinstance(option[0], kind)


def _from_condition(condition: tree.Condition, typed: TypedGraph) -> Conjuncts:
    match condition:
        case tree.Compare(left, operator, right) if depends_on_member(right) and not depends_on_member(left):
            return _from_condition(tree.Compare(right, _MIRRORED.get(operator, operator), left), typed)  # type: ignore[arg-type]
        case tree.Exists(path):
            return _turned(conjuncts(path, typed), ()) or (condition,)
        case tree.Compare(tree.Count(path), operator, tree.Constant(n)) if not _is_of_members(path):
            if (operator, n) in ((">", 0), (">=", 1), ("!=", 0)):
                return _from_condition(tree.Exists(path), typed)
            if (operator, n) in (("=", 0), ("<", 1), ("<=", 0)):
                return (Not(_from_condition(tree.Exists(path), typed)),)
        case tree.Compare(left, "=" | "!=" as operator, right) if _compares_things(left, right, typed):
            if isinstance(right, tree.Constant) and not isinstance(right.value, str):
                right = tree.Constant(f"{right.value:.15g}")
            if turned := _turned(conjuncts(left, typed), conjuncts(right, typed)):
                return turned if operator == "=" else (Not(turned),)
        case tree.Compare(tree.Follow(owner) as path, _, right) if owner != tree.Each() and not depends_on_member(
            right
        ):
            nearer = replace(condition, left=replace(path, of=tree.Each()))
            return _turned(conjuncts(owner, typed), (nearer,)) or (condition,)
        case tree.Contains(tree.Follow(owner) as path) if owner != tree.Each():
            nearer_text = replace(condition, of=replace(path, of=tree.Each()))
            return _turned(conjuncts(owner, typed), (nearer_text,)) or (condition,)
    return (condition,)


def _is_of_members(path: Any) -> bool:
    return path == tree.Members() or (hasattr(path, "of") and _is_of_members(path.of))


def _compares_things(left: Any, right: Any, typed: TypedGraph) -> bool:
    """Whether both sides are things or texts, and not typed values."""
    if not isinstance(left, tree.Set) or not isinstance(right, tree.Set | tree.Constant) or depends_on_member(right):
        return False
    relation = typed.relation_number(left.relation) if isinstance(left, tree.Follow) and not left.inverse else None
    return relation is None or not typed.values.type_of(relation)


def _turned(path: Conjuncts, end: Conjuncts) -> Conjuncts | None:
    """What is true of a member whose path leads to something of which `end` is true. None if that cannot be said."""
    spines = [c for c in path if depends_on_member(c) and not isinstance(c, tree.Condition) and _starts_at_each(c)]
    if len(spines) != 1:
        return None
    spine, rest = spines[0], (*(c for c in path if c is not spines[0]), *end)
    if isinstance(spine, Via):
        return _turned(spine.start, (Via(rest, spine.relation, not spine.inverse, spine.transitive),))
    return rest


def _starts_at_each(conjunct: Conjunct) -> bool:
    return conjunct == tree.Each() or (isinstance(conjunct, Via) and any(map(_starts_at_each, conjunct.start)))
