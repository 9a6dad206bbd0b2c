"""Whether a table holds facts or rows of entities, and which columns are the head, the relation and the tail.

A table is read only when that is certain. Otherwise it is refused, with the option that settles it. The rules are
listed in docs/formats.md.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kg_embed.errors import KgqaError
from kg_embed.reading.columns import Column, Layout, plain
from kg_embed.reading.formats.grid import is_nested
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.summary import fact_line, quoted
from kg_embed.reading.table import OpenTable

ROLES = ("head", "relation", "tail")
_SAMPLE = 10_000  # Rows.
_NUMBER = r"[-+]?[\d.,]*\d([eE][-+]?\d+)?"
_RELATION = "(relation(ship)?|predicate?|predicado|pradikat|relacion|beziehung|property|rel|pred|edge|link)"
_RELATION_COLUMN = Column(
    "relation", f"{_RELATION}(id|uri|iri|type)? {_RELATION}(name|label) [rp] verb attribute interaction label type kind"
)
_SURELY_RELATION = "relation(ship)?(type)?|predicate|verb"  # The others are also usual names for a row's columns.
_TRUTH = "label|class|truth|(is)?(true|valid|correct)"
_FALSE = r"(0|-1)(\.0*)?|false|no"
_KEY_COLUMN = r"(?i:(\w+[ _])?(id|name|title))|[a-z]+(Id|ID|Name)"
_USUAL_COLUMN = (
    "address|age|album|amount|area|artist|author|brand|capital|category|city|class|code|color|colour|company|"
    "continent|cost|count|country|county|currency|customer|date|day|department|description|director|district|email|"
    "employee|event|film|gender|genre|group|id|item|job|language|level|location|manager|model|month|movie|name|notes|"
    "number|owner|person|phone|place|player|population|position|price|product|project|quantity|rank|rating|region|"
    "role|salary|school|score|size|species|state|status|supplier|team|time|title|total|town|type|unit|url|user|value|"
    "weight|year"
)


def _ends(head: str, tail: str) -> Layout:
    """A pair of names for the two ends of a fact. A column of ids goes before a column of names."""
    columns = [
        Column(role, f"({words})(entity|node)?(id|uri|iri)? ({words})(entity|node)?(name|label|text)")
        for role, words in (("head", head), ("tail", tail))
    ]
    return Layout("a graph", [*columns, _RELATION_COLUMN], lambda _: None)


# The ends are named in pairs, since `source` alone is as often where a fact was found. The surest pair is first.
_PAIRS = [
    _ends("head|subject|subj|subjekt|sujet|sujeto|h|s", "tail|object|obj|objekt|objet|objeto|t|o"),
    _ends("(entity|node|ent|item)[1a]|e1", "(entity|node|ent|item)[2b]|e2"),
    _ends("source|src", "target|dst|destination"),
    _ends("(start|from)(entity|node|id)", "(end|to)(entity|node|id)"),
    _ends("entity|subject|head", "value"),
]
_FROM_TO = _ends("from", "to")  # These may be dates, so they count only at the front of a table.


@dataclass(frozen=True)
class FactColumns:
    table: OpenTable
    positions: dict[str, int]  # By role. It has no relation where --relation gives it.


class Roles:
    """Applies the rules. `known_relations` are those of the graph that the facts are meant for, if there is one."""

    def __init__(self, options: ReadOptions, known_relations: Collection[str] = ()) -> None:
        self.relation, self.known_relations = options.relation, known_relations
        given = options.columns.split(",") if isinstance(options.columns, str) else options.columns or []
        self.chosen = [str(name).strip() for name in given]
        self.width = 2 if self.relation else 3
        if self.relation is not None and not self.relation.strip():
            raise KgqaError("--relation takes a name, such as --relation knows.")
        if self.chosen and not (self.width <= len(set(self.chosen) - {""}) == len(self.chosen) <= 3):
            wanted = "three different columns, HEAD,RELATION,TAIL, or HEAD,TAIL with --relation"
            raise KgqaError(f"--columns takes {wanted}, not {','.join(self.chosen)!r}.")

    def is_header(self, row: Sequence[str]) -> bool:
        if names := {plain(name) for name in self.chosen if not name.isdecimal()}:
            return names <= set(map(plain, row))
        return bool(named_roles(row))

    def find(self, table: OpenTable) -> FactColumns | None:
        """None if each row of the table is an entity."""
        if table.header is None and _numbers_columns(table.top()):
            table = table.headed()
        header = table.header or []
        if self.chosen:
            roles = ROLES if len(self.chosen) == 3 else ("head", "tail")
            return FactColumns(table, dict(zip(roles, (_position(name, table) for name in self.chosen), strict=True)))
        if named := named_roles(header):
            return self._by_names(table, named)
        if not len(table.first.lines):
            raise table.error("it is empty: there are no rows of data.")
        return self._by_contents(table)

    def _by_names(self, table: OpenTable, named: dict[str, int]) -> FactColumns:
        header = table.header or []
        if "relation" not in named and not self.relation:
            raise _refusal(table, f"no column of {quoted(header)} is the relation", named, "--relation")
        for at, name in enumerate(header):
            is_truth = at not in named.values() and re.fullmatch(_TRUTH, plain(name))
            if is_truth and any(re.fullmatch(_FALSE, row[at].lower()) for row in table.top(_SAMPLE)):
                cause = f"the column {name!r} seems to mark some rows as false, so remove those rows"
                raise _refusal(table, cause, named)
        return FactColumns(table, {role: named[role] for role in ROLES if role in named})

    def _by_contents(self, table: OpenTable) -> FactColumns | None:
        columns = {at: cells for at, cells in enumerate(zip(*table.top(_SAMPLE), strict=True)) if any(cells)}
        columns = {at: cells for at, cells in columns.items() if at < max(table.width, self.width)}
        header = None if _numbers_columns([table.header or []]) else table.header
        first = min(columns)
        if len(columns) > self.width and not (header and header[first]) and _counts_rows(columns[first]):
            del columns[first]
        places, cells = list(columns), list(columns.values())
        usual = dict(zip(ROLES if len(places) > 2 else ("head", "tail"), places, strict=False))
        if header is None and len(places) == 3:
            overflows = any(table.top(1)[0][table.width :]) and _is_worded(cells[1])  # `select` will say so.
            if overflows or cells[1][0] in self.known_relations:
                return FactColumns(table, usual)
        if header is None and (_may_be_header(cells) or _says_relation(cells)):
            table, cells = table.headed(), [column[1:] for column in cells]
            header = table.header
        is_triple = len(places) == 3 and not any(map(is_nested, table.first.columns[:2]))
        if header is not None:
            says_relation = [at for at, name in enumerate(header) if re.fullmatch(_SURELY_RELATION, plain(name))]
            if len(places) == 3 and says_relation == places[1:2]:
                return FactColumns(table, usual)
            if not (says_relation or self.relation or (is_triple and _is_worded(cells[1]) and _is_relation(*cells))):
                return None
            cause = f"{quoted(header)} may be a header, but it does not say which columns are the head and the tail"
            raise _refusal(table, cause, usual)
        if len(places) < 2:
            raise table.error(
                f"a graph needs the columns head, relation, tail, but this has only {quoted(cells[0][:1])}."
            )
        is_pairs = len(places) == 2 or (len(places) == 3 and _all_numbers(cells[2]))
        pair = {"head": places[0], "tail": places[1]}
        if is_pairs and self.relation:
            return FactColumns(table, pair)
        if len(places) == 3 and _is_relation(*cells):
            return FactColumns(table, usual)
        if is_pairs:
            raise _refusal(table, "no column is plainly a relation", pair, "--relation")
        numbered = ", ".join(f"{at + 1} {quoted(column[:1])}" for at, column in list(columns.items())[:8])
        cause = f"it is unclear which columns are the head, the relation and the tail: {numbered}"
        raise _refusal(table, cause, _likeliest(columns))


def _likeliest(columns: dict[int, tuple[str, ...]]) -> dict[str, int]:
    """The roles to suggest. An edge's id is made of its other cells or ends in its number. Relations repeat most."""
    ids, seconds, *others = columns.values()
    is_id = all(second in id for id, second in zip(ids, seconds, strict=True)) or _counts_rows(
        [re.sub(r"^\D*", "", id) for id in ids]
    )
    first = 1 if is_id and len(others) > 1 and not _all_numbers(others[1]) else 0
    places = list(columns)[first : first + 3]

    def unlikeliness(at: int) -> tuple[int, int, bool]:
        return (
            len(set(columns[at])),
            -sum(bool(re.search("[a-z][A-Z_]", cell)) for cell in columns[at]),
            at != places[1],
        )

    places.remove(relation := min(places, key=unlikeliness))
    return {"head": places[0], "relation": relation, "tail": places[1]}


def named_roles(header: Sequence[str]) -> dict[str, int]:
    """The positions of the roles that a header names. It is empty unless the header names both ends."""
    if len(header) < 2 or max(map(len, header)) > 1000:
        return {}
    pairs = [*_PAIRS, _FROM_TO] if plain(header[0]) == "from" else _PAIRS
    for layout in pairs:
        named = layout.named(header)
        if named.keys() >= {"head", "tail"} and (layout is not _PAIRS[-1] or _names_attribute(header, named)):
            return named
    return {}


def _names_attribute(header: Sequence[str], named: dict[str, int]) -> bool:
    """`subject` and `value` are usual columns of rows too, and so is `type`. Among others, they say too little."""
    if "relation" not in named:
        return False
    return sum(map(bool, header)) == 3 or plain(header[named["relation"]]) not in ("label", "type", "kind")


def _is_relation(heads: Sequence[str], middles: Sequence[str], tails: Sequence[str]) -> bool:
    """Whether the middle column is worded as relations are, or repeats itself, and is not one of the facts' ends."""
    rows, nodes = len(middles), set(heads)
    num_heads, num_middles, num_tails = len(nodes), len(set(middles)), len(set(tails))
    holds_nodes = sum(middle in nodes for middle in middles) > rows / 3 and num_middles > num_heads / 2
    too_many = num_middles > max(rows / 10, 10 * min(num_heads, num_tails), 50)
    weighs_edges = _all_numbers(tails) and num_middles > 2 * num_tails and num_middles > 5
    return not (holds_nodes or too_many or weighs_edges) and (_is_worded(middles) or num_middles <= rows / 2)


def _is_worded(cells: Sequence[str]) -> bool:
    """Whether most cells are like `born in`, `bornIn`, `BORN_IN` or `P19`, and not like `Ridley Scott` or `1979`."""

    def is_name(cell: str) -> bool:
        return bool(re.fullmatch(_NUMBER, cell)) or (cell.istitle() and not re.search(r"[\d_/:]", cell))

    return sum(times for cell, times in Counter(cells).items() if is_name(cell)) <= len(cells) / 2


def _may_be_header(columns: list[tuple[str, ...]]) -> bool:
    """Whether nothing in the first row comes again under it, and the row is also unlike the others."""
    first, below = [cells[0] for cells in columns], [cells[1:] for cells in columns]
    if not below[0] or any(cell in cells for cell, cells in zip(first, below, strict=True)):
        return False
    if _is_run_of_years(first[1:]) or _has_usual_words(first):
        return True
    # The tails of facts are of all sorts, so in three columns one unusual tail says little.
    is_triple = len(columns) == 3
    if any(re.search(r"\d|://" if is_triple else f"^{_NUMBER}$|://", cell) for cell in first):
        return False
    if re.fullmatch(_KEY_COLUMN, first[0]):
        return True
    for at, (cell, cells) in enumerate(zip(first, below, strict=True)):
        starts = {_start(other) for other in cells if other}
        if len(starts) == 1 and _start(cell) not in starts and len(cells) >= (5 if is_triple and at == 2 else 2):
            return True
        if (at == 1 or not is_triple) and len(cells) >= 5 and min(Counter(cells).values()) > 1:
            return True
    return False


def _is_run_of_years(cells: Sequence[str]) -> bool:
    years = [int(cell) for cell in cells if re.fullmatch(r"(19|20)\d\d", cell)]
    return len(years) >= 3 and years == list(range(years[0], years[0] + len(years)))


def _has_usual_words(row: Sequence[str]) -> bool:
    """Whether a row is worded as headers are. A fact's relation and tail may be too, as in `Paris, type, city`."""
    usual = [bool(re.fullmatch(_USUAL_COLUMN, cell.lower())) for cell in row]
    return sum(usual) >= 2 and (all(usual[:2]) or any(usual[3:]))


def _says_relation(columns: list[tuple[str, ...]]) -> bool:
    return any(re.fullmatch(_SURELY_RELATION, plain(cells[0])) and cells[0] not in cells[1:] for cells in columns[:-1])


def _start(cell: str) -> tuple[bool, bool]:
    return cell[:1].isdigit(), cell[:1].isupper()


def _all_numbers(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(_NUMBER, cell) for cell in cells)


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column numbers the rows, as a DataFrame's index does."""
    numbers = list(cells if cells[0] else cells[1:])
    return any(numbers == [str(n + start) for n in range(len(numbers))] for start in (0, 1))


def _numbers_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is what programs write for columns with no names: `0, 1, 2` or `V1, V2, V3`."""
    cells = list(filter(None, rows[0]))
    stem = re.sub(r"\d+$", "", cells[0]) if cells else ""
    counts = any(cells == [f"{stem}{start + n}" for n in range(len(cells))] for start in (0, 1))
    like_it = len(rows) > 1 and all(re.sub(r"\d+$", "", cell) == stem for row in rows[1:] for cell in row if cell)
    return len(cells) > 1 and counts and not like_it


def _position(name: str, table: OpenTable) -> int:
    header, width = table.header or [], max(table.width, len(table.first.columns))
    if name.isdecimal():
        if not 1 <= int(name) <= width:
            raise table.error(f"there is no column {name}. The columns count from 1 to {width}.")
        return int(name) - 1
    cells = list(map(plain, header))
    if plain(name) not in cells:
        raise table.error(f"there is no column {name!r} among {quoted(header or table.top(1)[0])}.")
    return header.index(name) if name in header else cells.index(plain(name))


def _refusal(table: OpenTable, cause: str, positions: dict[str, int], option: str = "--columns") -> KgqaError:
    """It shows the first fact as the likeliest option would read it."""
    row = next(iter(table.top(1)), table.header or [])
    fact = fact_line(*(row[positions[role]] if role in positions else "NAME" for role in ROLES))
    roles = [role for role in ROLES if role in positions]
    numbers = ",".join(str(positions[role] + 1) for role in roles)
    given = f"--columns {','.join(table.label(positions[role]) for role in roles)}"
    if "relation" not in positions:
        given = "--relation NAME" if option == "--relation" else f"{given} --relation NAME"
    advice = f"With {given}, the first fact is {fact}."
    advice += " If that is wrong, give --columns HEAD,RELATION,TAIL, by name or by position."
    if table.header and table.first.header is None and not named_roles(table.header):
        advice += f" If the first row is a fact, give --columns {numbers}."
    return table.error(f"{cause}. {advice} If each row under a header is an entity, give --format rows.")
