"""What to call a table's rows and relations, where the user has not said."""

import re
from collections.abc import Collection

from kg_embed.graph.words import singular
from kg_embed.reading.tables.cells import Cells
from kg_embed.reading.tables.table import Link, Table
from kg_embed.reading.tables.words import PREPOSITIONS, kind_words, words

_NAME_WORDS = ("name", "title", "label", "headline", "subject")  # Best first.
_FIRST_NAME = r"(first|given|fore|f) ?name|name first"
_LAST_NAME = r"(last|family|sur|l) ?name|name last"
_CODE_WORDS = r"(code|sku|isbn|iata|icao|ticker|symbol|abbr\w*|acronym|slug|handle|login|email|name|title)\b"
_PROSE = 80  # The mean length, in characters, from which a column is prose whatever it is called.
_DESCRIPTION_WORDS = r"\b(desc|descr|description|summary|abstract|overview|bio|biography|plot|synopsis|notes?)\b"


def is_name(column: str) -> bool:
    """Whether the column holds names even if they are digits, as the titles of the films 300 and 1917 are."""
    return words(column)[-1] in ("name", "title")


def name_columns(table: Table, key: tuple[str, ...], linked: Collection[str]) -> tuple[str, ...]:
    """The row's own name, or a first and a last name, or a title, or a column that is called after the table."""
    usable = {
        column: cells
        for column, cells in table.columns.items()
        if column not in linked and cells.type == "text" and cells.filled >= table.num_rows / 2
    }
    own = {column: " ".join(_without_kind(column, table.name)) for column in usable}

    def called(pattern: str) -> tuple[str, ...]:
        return next(((column,) for column, rest in own.items() if re.fullmatch(pattern, rest)), ())

    person = called(rf"(\w+ )?({_FIRST_NAME})") + called(rf"(\w+ )?({_LAST_NAME})")
    choices = [called("(full |display |common )?name"), person if len(person) == 2 else ()]
    choices += [called(word) for word in _NAME_WORDS[1:]] + [called("")]
    choices.append(called("(company|business|organi[sz]ation|legal|official|primary|english) ?(name|title)"))
    choices += [called("long name"), called("short name"), called("user ?name|login|handle")]
    # Any other name, such as `manager_name`, is something else's, unless it comes first and tells the rows apart.
    first = next(iter(table.columns), "")
    if first in usable and own[first].endswith(("name", "title")) and usable[first].is_unique:
        choices.append((first,))
    codes = [called("identifier|slug"), key if len(key) == 1 else ()]
    choices += [code for code in codes if code and code[0] in usable and _are_words(usable[code[0]])]
    return next((c for c in choices if len(c) == 2 or (c and _is_mostly_distinct(usable[c[0]], 0.3))), ())


def alias_columns(table: Table, key: tuple[str, ...], taken: Collection[str]) -> tuple[str, ...]:
    """The unique codes and other names by which a question may call a row."""

    def is_alias(column: str, cells: Cells) -> bool:
        if cells.type != "text" or not cells.filled or not cells.is_unique or cells.mean_length > 50:
            return False
        rest = " ".join(_without_kind(column, table.name))
        looks_like_codes = cells.share(cells.matching(r"[A-Z]+[-_]?\d[A-Z\d_-]*")) > 0.9
        return (column,) == key or looks_like_codes or bool(re.match(rf"(short |nick|user ?)?{_CODE_WORDS}", rest))

    return tuple(column for column, cells in table.columns.items() if column not in taken and is_alias(column, cells))


def description_column(table: Table, taken: Collection[str]) -> str | None:
    """The longest prose. A column that is called a description may be shorter."""
    prose = {
        column: cells.mean_length
        for column, cells in table.columns.items()
        if column not in taken and cells.type == "text"
        if cells.mean_length >= (_PROSE / 4 if re.search(_DESCRIPTION_WORDS, " ".join(words(column))) else _PROSE)
        if cells.share(cells.matching(r"(?s).* .* .*")) > 0.5
    }
    return max(prose, key=prose.__getitem__, default=None)


def column_wording(table: str, column: str, link: Link | None) -> str:
    """A column's words. A foreign key loses its "id", and takes its target's kind if no word of its own is left."""
    parts = words(column)
    if link is None:
        return " ".join(parts)
    kind = kind_words(link.target)
    if len(link.columns) > 1:
        return kind
    role = " ".join(parts[:-1] if parts[-1] == "id" else parts)
    if kind.startswith(f"{role}s "):  # In "owners export 2024", the other words do not say what a row is.
        return role
    is_short_for_kind = kind.startswith(role.removesuffix("id")) or len(role) < 3
    return kind if is_short_for_kind or (role == kind_words(table) and link.target != table) else role


def edge_direction(table: Table, first: Link, second: Link) -> tuple[Link, Link]:
    """A link table's head and tail: in the order of its columns, unless its name begins with the second's kind."""
    start = singular(words(table.name)[0])
    starts_with = [start in kind_words(link.target).split() for link in (first, second)]
    return (second, first) if starts_with == [False, True] else (first, second)


def edge_wording(table: str, head: Link, tail: Link) -> str:
    """The table's words without the head's kind, then the tail's role if they do not already say it.

    `PlaylistTrack` is "track", `member_of` is "member of", and `enrolments` of students is "enrolment course".
    """
    head_kind, tail_kind = (kind_words(link.target).split() for link in (head, tail))
    parts = [word for word in words(table) if singular(word) not in head_kind or singular(word) in tail_kind]
    if head.target == tail.target:
        parts = [word for word in parts if singular(word) not in head_kind]
    role = column_wording(table, tail.columns[0], tail).split()
    if parts and (parts[-1] in PREPOSITIONS or (head.target == tail.target and role[0] in head_kind + role[1:])):
        return " ".join(parts)
    said = {singular(word)[:4] for word in parts}
    if any(word[:4] in said for word in role + tail_kind):
        return " ".join([*parts[:-1], singular(parts[-1])])
    return " ".join([*map(singular, parts), *role])


def _without_kind(column: str, table: str) -> list[str]:
    """A column's words, less those in front that repeat or shorten the table's: `cust_name` of customers is "name"."""
    kind = kind_words(table).split()
    parts = list(words(column))
    if len(parts) == 1 and parts[0].endswith("name") and any(word.startswith(parts[0][:-4]) for word in kind):
        return parts if re.fullmatch(f"{_FIRST_NAME}|{_LAST_NAME}", parts[0]) else ["name"]
    if re.fullmatch(f"{_FIRST_NAME}|{_LAST_NAME}", " ".join(parts)):
        return parts
    if len(parts) == 1:
        return [] if singular(parts[0]) == kind[-1] and parts[0] not in _NAME_WORDS else parts
    while parts and parts[0] not in _NAME_WORDS and any(word.startswith(singular(parts[0])) for word in kind):
        del parts[0]
    return parts


def _are_words(cells: Cells) -> bool:
    return cells.share(cells.matching(r".*\d.*")) <= 0.5


def _is_mostly_distinct(cells: Cells, share: float) -> bool:
    return len(cells.texts) >= share * cells.filled
