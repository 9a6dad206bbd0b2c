"""Infer which columns identify a table's rows."""

import re
from functools import lru_cache

from kg_embed.graph.words import singular
from kg_embed.reading.tables.table import Table
from kg_embed.reading.tables.words import kind_words, stands_for, words

ID_WORDS = ("id", "uuid", "guid", "key", "pk", "code", "no", "nr", "num", "number", "ssn", "sku", "isbn")
# Words that only happen to end as `custid` and `zipcode` do.
_NO_IDS = re.compile(r"(.*(val|liqu|flu|sol|hybr|rap|hum|\wo|\wa)id|(gr|ac)id|casino|piano|domino)$")


def infer_key(table: Table) -> tuple[str, ...]:
    """The table's own id, or else its first two foreign keys together, or a first column of text, or nothing."""
    linked = [column for column in table.columns if any(link.columns == (column,) for link in table.links)]
    keys = [c for c in table.columns if can_identify(table, c) and table.columns[c].filled == table.num_rows]
    best = max((c for c in keys if c not in linked), key=lambda column: ownership(table, column), default=None)
    if best is not None and ownership(table, best) > 1:
        return (best,)
    if len(linked) > 1 and table.is_key(linked[:2]):
        return tuple(linked[:2])
    first = next(iter(table.columns))
    return (first,) if first in keys and ownership(table, first) else ()


def can_identify(table: Table, column: str) -> bool:
    """Whether the column's values are unique, mostly there, and short texts or whole numbers."""
    cells = table.columns[column]
    if not cells.is_unique or cells.filled < table.num_rows / 2 or cells.mean_length > 80:
        return False
    is_whole = cells.type == "number" and (split_id(column)[1] or not cells.matching(r".*\..*").any())
    return cells.type == "text" or bool(is_whole)


def ownership(table: Table, column: str) -> int:
    """How surely a unique column is the table's own identifier, from 0 (not at all) to 5 (it is declared).

    4 is `id` or `customer_id` of customers, 3 is `cust_no`, 2 is `code` or any first column that is called an id,
    and 1 is a first column of text.
    """
    if table.key:
        return 5 if table.key == (column,) else 0
    stem, id_word = split_id(column)
    stem, kind = tuple(map(singular, stem)), tuple(map(singular, kind_words(table.name).split()))
    is_first = column == next(iter(table.columns))
    if id_word and "".join(stem) in ("", "".join(kind)):
        return 4 if id_word == "id" or is_first else 3 if stem else 2
    if id_word and stands_for(stem, kind):
        return 3 if is_first else 2
    if is_first and (id_word or stem == kind):
        return 2
    return int(is_first and table.columns[column].type == "text")


@lru_cache(maxsize=100_000)
def split_id(column: str) -> tuple[tuple[str, ...], str | None]:
    """A name's words apart from the one that calls it an identifier, and that word: `custid` is ("cust",), "id"."""
    parts = tuple(word for word in words(column) if not word.isdecimal()) or words(column)
    if parts[-1] in ID_WORDS:
        return parts[:-1], parts[-1]
    if parts[0] == "id":
        return parts[1:], "id"
    if (joined := re.fullmatch(r"(.+)(id|code|num)|(.{1,4})(no)", parts[-1])) and not _NO_IDS.match(parts[-1]):
        return (*parts[:-1], joined[1] or joined[3]), joined[2] or joined[4]
    return parts, None
