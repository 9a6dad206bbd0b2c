"""A query as JSON, both ways. docs/queries.md describes the form."""

import json
import re
import reprlib
from collections.abc import Callable
from datetime import date
from typing import Any, get_args

from candidates.query import tree
from candidates.query.access import SPELLED_NUMBER, access_to
from candidates.query.limits import BadQuery
from candidates.query.lookup import find_entity, find_kind, find_relation, nearest
from candidates.query.nouns import Nouns
from candidates.query.plan import make_plan
from kg_embed.graph.typed import TypedGraph

MAX_DEPTH, MAX_NODES, MAX_CHARACTERS = 32, 1_000, 1_000_000
EACH, MEMBERS = "$each", "$members"
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?", re.ASCII)
_OPERATORS, _SIGNS, _FUNCTIONS = get_args(tree.Operator), ("+", "-", "*", "/"), ("sum", "mean", "min", "max")
# For each key that names a node, the other keys that it takes.
_OPTIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("entity", "text", "date", "all", "and", "or", "except", "count", "exists", "row"), ()),
    **dict.fromkeys((*_FUNCTIONS, *_SIGNS, *_OPERATORS), ()),
    "follow": ("of", "inverse", "transitive"),
    "keep": ("where",),
    "top": ("by", "n", "lowest"),
    "group": ("by", "period"),
    "age": ("on",),
    "contains": ("of", "place"),
    "table": ("columns", "order", "limit"),
}


def to_json(query: tree.Query) -> Any:
    """Plain lists and dictionaries that `from_json` turns back into the same query. Defaults are left out."""
    match query:
        case tree.Entity(id):
            reads_otherwise = id in (EACH, MEMBERS) or _DATE.fullmatch(id) or re.fullmatch(SPELLED_NUMBER, id)
            return {"entity": id} if reads_otherwise else id
        case tree.Constant(value):
            return {"text": value} if isinstance(value, str) else value
        case tree.Date(iso):
            return {"date": iso}
        case tree.All(kind):
            return {"all": kind}
        case tree.Each():
            return EACH
        case tree.Members():
            return MEMBERS
        case tree.Follow(of, relation, inverse, transitive):
            return {"follow": relation} | _given(inverse=inverse, transitive=transitive) | _start(of)
        case tree.And(parts) | tree.Or(parts) | tree.Row(parts):
            return {type(query).__name__.lower(): list(map(to_json, parts))}
        case tree.Except(of, without):
            return {"except": [to_json(of), to_json(without)]}
        case tree.Keep(of, where):
            return {"keep": to_json(of), "where": to_json(where)}
        case tree.Top(of, by, n, lowest):
            return {"top": to_json(of), "by": to_json(by)} | _given(n=n != 1 and n, lowest=lowest)
        case tree.Group(of, by, period):
            return {"group": to_json(of), "by": to_json(by)} | _given(period=period)
        case tree.Count(of) | tree.Exists(of):
            return {type(query).__name__.lower(): to_json(of)}
        case tree.Aggregate(function, of):
            return {function: to_json(of)}
        case tree.Arithmetic(left, operator, right) | tree.Compare(left, operator, right):
            return {operator: [to_json(left), to_json(right)]}
        case tree.Age(of, on):
            return {"age": to_json(of), "on": on}
        case tree.Contains(of, text, place):
            return {"contains": text} | _given(place=place != "anywhere" and place) | _start(of)
        case tree.Table(of, columns, order, limit):
            keys = [{"by": to_json(key.by)} | _given(descending=key.descending) for key in order]
            return {"table": to_json(of), "columns": list(map(to_json, columns))} | _given(order=keys, limit=limit)


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value}


def _start(of: tree.Set) -> dict[str, Any]:
    return {} if isinstance(of, tree.Each) else {"of": to_json(of)}


def from_json(value: Any, typed: TypedGraph) -> tree.Query:
    """The query that parsed JSON describes, checked against the graph. Names may stand for ids."""
    query = _Reader(typed).node(value, "query", 0)
    make_plan(query, access_to(typed))
    return query


def read_query(given: Any, typed: TypedGraph) -> tree.Query:
    """From JSON text, or from parsed JSON."""
    is_text = isinstance(given, str) and given.lstrip().startswith(("{", "[", '"'))
    return from_json(parse_json(given) if is_text else given, typed)


def parse_json(text: str) -> Any:
    """Parsed JSON for `from_json`."""
    if len(text) > MAX_CHARACTERS:
        raise BadQuery(f"The query has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise BadQuery(f"The query is nested more than {MAX_DEPTH} deep, which is the limit.") from None
    except ValueError as error:
        raise BadQuery(f"The query is not valid JSON: {error}.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise BadQuery(f"One object of the query has the key {_shown(key)} twice. Put several parts in a list.")
        found[key] = value
    return found


class _Reader:
    """`at` is always the way to a node from the root, for messages."""

    def __init__(self, typed: TypedGraph) -> None:
        self.typed, self.count = typed, 0

    def node(self, value: Any, at: str, depth: int) -> Any:
        self.count += 1
        if depth > MAX_DEPTH:
            raise BadQuery(f"The query is nested more than {MAX_DEPTH} deep, which is the limit.")
        if self.count > MAX_NODES:
            raise BadQuery(f"The query has more than {MAX_NODES:,} nodes, which is the limit.")
        if isinstance(value, str):
            return {EACH: tree.Each(), MEMBERS: tree.Members()}.get(value) or self._entity(value, at)
        if isinstance(value, bool | int | float):
            if not abs(value) < 1e300:
                raise BadQuery(f"At {at}: this is not a number that a query can use.")
            return tree.Constant(value)
        if not isinstance(value, dict):
            raise BadQuery(f"At {at}: expected a name, a number or an object, not {_shown(value)}.")
        return self._object(_form_of(value, at), value, at, depth)

    def _object(self, form: str, value: dict[str, Any], at: str, depth: int) -> Any:
        def field(key: str, type: Any, default: Any = ...) -> Any:
            return _field(value, key, type, at, default)

        def child(key: str, default: Any = ...) -> Any:
            return self.node(field(key, object, default), f"{at}.{key}", depth + 1)

        def children(key: str, read: Callable[[Any, str, int], Any] = self.node, count: int | None = None) -> tuple:
            items = field(key, list)
            if count and len(items) != count:
                raise BadQuery(f'At {at}: "{key}" takes a list of {count}, not of {len(items)}.')
            return tuple(read(item, f"{at}.{key}[{place}]", depth + 1) for place, item in enumerate(items))

        if form in _OPERATORS or form in _SIGNS:
            left, right = children(form, self._side, 2)
            if form in ("=", "!="):
                left, right = self._as_name(value[form][0], left, right), self._as_name(value[form][1], right, left)
            else:
                for side in (left, right):
                    if isinstance(side, tree.Constant) and isinstance(side.value, str):
                        _refuse_spelled_value(side.value, at)
            return (tree.Compare if form in _OPERATORS else tree.Arithmetic)(left, form, right)  # type: ignore[arg-type]
        if form in _FUNCTIONS:
            return tree.Aggregate(form, child(form))  # type: ignore[arg-type]
        match form:
            case "entity":
                return self._entity(field(form, str), at)
            case "text":
                return tree.Constant(self._as_stored(field(form, str)))
            case "date":
                return tree.Date(field(form, str))
            case "all":
                return tree.All(self._found(find_kind, field(form, str), at))
            case "follow":
                relation = self._found(find_relation, field(form, str), at)
                flags = field("inverse", bool, False), field("transitive", bool, False)
                return tree.Follow(child("of", EACH), relation, *flags)
            case "and" | "or" | "row":
                return {"and": tree.And, "or": tree.Or, "row": tree.Row}[form](children(form))
            case "except":
                return tree.Except(*children(form, count=2))
            case "keep":
                kept, several = child(form), isinstance(value.get("where"), list)
                if several and depth + len(value["where"]) > MAX_DEPTH:
                    raise BadQuery(f'At {at}: "where" has too many conditions. The limit on depth is {MAX_DEPTH}.')
                for condition in children("where") if several else [child("where")]:
                    kept = tree.Keep(kept, condition)
                return kept
            case "top":
                return tree.Top(child(form), child("by"), field("n", int, 1), field("lowest", bool, False))
            case "group":
                return tree.Group(child(form), child("by"), field("period", ("year", "month"), None))
            case "count" | "exists":
                return (tree.Count if form == "count" else tree.Exists)(child(form))
            case "age":
                return tree.Age(child(form), field("on", str, date.today().isoformat()))
            case "contains":
                place = field("place", ("anywhere", "start", "end"), "anywhere")
                return tree.Contains(child("of", EACH), self._as_stored(field(form, str)), place)
        order = children("order", self._order) if value.get("order") is not None else ()
        return tree.Table(child(form), children("columns"), order, field("limit", int, None))

    def _side(self, value: Any, at: str, depth: int) -> Any:
        """Beside an operator, a bare text is a date or a number if it looks like one, an id, or else any such name."""
        if not isinstance(value, str) or value in (EACH, MEMBERS):
            return self.node(value, at, depth)
        if _DATE.fullmatch(_checked(value, at)):
            return tree.Date(value)
        if re.fullmatch(SPELLED_NUMBER, value):
            return self.node(float(value) if "." in value or len(value) > 300 else int(value), at, depth)
        if self.typed.graph.find(value) is None and len(self.typed.called(value)):
            return tree.Constant(value)
        if not self.typed.named(value):
            _refuse_spelled_value(value, at)
        return self.node(value, at, depth)

    def _as_name(self, written: Any, side: Any, other: Any) -> Any:
        """Beside a relation that leads to names, "1.10" is a version and not 1.1, and "1998-99" is a season."""
        if not isinstance(written, str) or not isinstance(other, tree.Follow) or Nouns(self.typed).value_type(other):
            return side
        is_name = isinstance(side, tree.Constant) or (isinstance(side, tree.Date) and len(self.typed.called(written)))
        return tree.Constant(written) if is_name else side

    def _as_stored(self, text: str) -> str:
        """Files are read with accents composed and no-break spaces made plain, so a text must be too to meet a name."""
        if text.isascii() or len(self.typed.called(text)):
            return text
        from kg_embed.reading.source import tidy

        return tidy(text)

    def _order(self, value: Any, at: str, depth: int) -> tree.Order:
        if not isinstance(value, dict) or _OPTIONS.keys() & value.keys():
            return tree.Order(self.node(value, at, depth))
        _check_keys(value, ("by", "descending"), at, "An order")
        by = self.node(_field(value, "by", object, at), f"{at}.by", depth + 1)
        return tree.Order(by, _field(value, "descending", bool, at, False))

    def _entity(self, text: str, at: str) -> tree.Entity:
        return tree.Entity(self.typed.graph.id(self._found(find_entity, text, at)))

    def _found(self, find: Callable[[TypedGraph, str], Any], text: str, at: str) -> Any:
        _checked(text, at)
        try:
            return find(self.typed, text)
        except BadQuery as error:
            raise BadQuery(f"At {at}: {str(error)[0].lower()}{str(error)[1:]}") from None


def _refuse_spelled_value(text: str, at: str) -> None:
    """Say how a query writes a value that is spelled as in a file, such as "$1,000" or "3/4/2024"."""
    from kg_embed.graph.inference.cells import MAX_VALUE_LENGTH, Form, read_cell

    advice = {
        Form.NUMBER: "a plain number, in the unit that `kgqa schema` gives for the relation",
        Form.DATE: "a date such as 1998-03-31",
    }.get(read_cell(text[:MAX_VALUE_LENGTH]).form)
    if advice:
        raise BadQuery(f"At {at}: write {_shown(text)} as {advice}.")


def _form_of(value: dict[str, Any], at: str) -> str:
    forms = [key for key in value if key in _OPTIONS]
    if len(forms) > 1:
        raise BadQuery(f'At {at}: one object cannot be both "{forms[0]}" and "{forms[1]}". Put one inside the other.')
    if not forms:
        close = [name for key in list(value)[:10] for name in nearest(str(key), list(_OPTIONS))]
        choices = f"The nearest are {', '.join(close)}" if close else f"The nodes are {', '.join(_OPTIONS)}"
        raise BadQuery(f"At {at}: no key of {_shown(list(value))} names a node. {choices}.")
    _check_keys(value, (forms[0], *_OPTIONS[forms[0]]), at, f'"{forms[0]}"')
    return forms[0]


def _check_keys(value: dict[str, Any], allowed: tuple[str, ...], at: str, what: str) -> None:
    for key in value:
        if key not in allowed:
            raise BadQuery(f"At {at}: {what} has no key {_shown(key)}. Its keys are {', '.join(allowed)}.")


def _field(value: dict[str, Any], key: str, wanted: Any, at: str, default: Any = ...) -> Any:
    """`wanted` is a type, or a tuple of the texts that are allowed."""
    if (found := value.get(key)) is None:
        if default is ...:
            raise BadQuery(f'At {at}: "{key}" is missing.')
        return default
    if isinstance(wanted, tuple):
        if found not in wanted:
            raise BadQuery(f'At {at}: "{key}" must be one of {", ".join(wanted)}, not {_shown(found)}.')
    elif wanted is not object and (type(found) is not wanted or (wanted is int and abs(found) >= 2**31)):
        name = {str: "a text", int: "a whole number below 2,147,483,648", bool: "true or false", list: "a list"}[wanted]
        raise BadQuery(f'At {at}: "{key}" must be {name}, not {_shown(found)}.')
    return _checked(found, at) if isinstance(found, str) else found


def _checked(text: str, at: str) -> str:
    if text.encode(errors="replace").decode() != text:
        raise BadQuery(f"At {at}: this is not valid Unicode text.")
    return text


def _shown(value: Any) -> str:
    return "null" if value is None else reprlib.repr(value)
