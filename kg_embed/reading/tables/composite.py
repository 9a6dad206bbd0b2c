"""Infer foreign keys of several columns. They are looked for only where both tables call the columns the same."""

from collections.abc import Collection, Iterator
from itertools import takewhile

from kg_embed.reading.tables.table import Link, Matches, Table
from kg_embed.reading.tables.words import words

_LEAST_MATCHED = 0.9  # The share of the filled rows that must find their target.


def infer_composite_links(tables: dict[str, Table], settled: Collection[tuple[str, str]]) -> None:
    """Add links to the tables. `settled` has the (table, column) pairs that need no guess."""
    targets = [table for table in tables.values() if table.num_rows and not _has_own_id(table)]
    for table in tables.values():
        found = sorted(_candidates(table, targets, settled), key=lambda link: -len(link.columns))
        for link in found:
            # A key that is part of a longer one leads where the longer one's target leads already.
            if sum(set(link.columns) <= set(other.columns) for other in found) == 1:
                table.links.append(link)


def _has_own_id(table: Table) -> bool:
    first = next(iter(table.columns))
    return len(table.key) == 1 if table.key else table.is_key([first])


def _candidates(table: Table, targets: list[Table], settled: Collection[tuple[str, str]]) -> Iterator[Link]:
    """A table's key is its first few columns, so those are the ones that another table must share."""
    own = {words(column): column for column in table.columns if (table.name, column) not in settled}
    for target in targets:
        shared = tuple(takewhile(lambda column: words(column) in own, target.key or target.columns))
        if target is table or len(shared) < max(2, len(target.key)) or not target.is_key(shared):
            continue
        link = Link(tuple(own[words(column)] for column in shared), target.name, shared, inferred=True)
        if set(link.columns) == set(list(table.columns)[: len(shared)]) and not _comes_after(table, link, target):
            continue
        matches = Matches(table, link, target)
        if (matched := matches.counts.sum()) and matched >= _LEAST_MATCHED * (matched + len(matches.dangling)):
            yield link


def _comes_after(table: Table, link: Link, target: Table) -> bool:
    """Of two tables that begin with the same columns: whether this one repeats them, or only adds to their rows."""
    return not table.is_key(link.columns) or len(table.columns) > len(target.columns) == len(link.columns)
