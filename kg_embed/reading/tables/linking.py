"""Infer the foreign keys that a source does not declare, from names, uniqueness and containment.

A column may point at any column whose values are unique and hold most of its own. That alone proves little, since
small whole numbers fit into every table's ids. So each such pair is graded by its `Evidence`, and a column is linked
only where one target has better evidence than all others. `link_ends` finds the pairs that could have any.
"""

from collections.abc import Collection
from enum import IntEnum

import numpy as np

from kg_embed.reading.tables.cells import EMPTY, Cells
from kg_embed.reading.tables.keys import can_identify
from kg_embed.reading.tables.link_ends import LEAST_COVERED, LinkEnd, contained_pairs
from kg_embed.reading.tables.naming import name_columns
from kg_embed.reading.tables.table import Link, Table, positions_in
from kg_embed.reading.tables.words import stands_for, words

_BY_CHANCE = 0.001  # Numbers that would all be found in the target less often than this are no coincidence.
_TABLE_SUFFIXES = {"header", "master", "info", "data", "list", "table", "record"}


class Evidence(IntEnum):
    NONE = 0
    POINTS = 1  # The name points somewhere, as `heldBy` does, and the values are just about all of the target's.
    ROLE = 2  # The name is a person's role and the target holds people, or the values form a hierarchy.
    VALUES = 3  # The values are too particular to be in the target by chance.
    HINT = 4  # A word of the name is like a word of the target's: `shipVia` and `shippers`.
    ENDING = 5  # The name ends as the target's does: `billing_address_id` and `addresses`.
    NAME = 6  # The name is the target's: `customer_id` and `customers`.


# The share of a column's distinct values that the target must hold. A clear name excuses more dangling keys.
_LEAST_CONTAINED = {Evidence.NAME: 0.5, Evidence.ENDING: 0.7, Evidence.HINT: 0.9, Evidence.POINTS: 1.0}


def infer_links(tables: dict[str, Table], settled: Collection[tuple[str, str]]) -> None:
    """Add links to the tables. `settled` has the (table, column) pairs that need no guess."""
    columns = [LinkEnd(table, name) for table in tables.values() for name in table.columns]
    sources = [c for c in columns if (c.table.name, c.name) not in settled and c.cells.type in ("number", "text")]
    # Where a database declares foreign keys, a column without one is more likely meant to have none.
    least = Evidence.ENDING if any(table.declares_links for table in tables.values()) else Evidence.POINTS
    graded: dict[LinkEnd, list[tuple[tuple[float, ...], LinkEnd]]] = {}
    targets = [column for column in columns if _is_target(column)]
    for source, target, contained in contained_pairs(sources, targets):
        evidence = _evidence(source, target, contained)
        if evidence >= least and contained >= _LEAST_CONTAINED.get(evidence, 0.95):
            graded.setdefault(source, []).append(((evidence, target.ownership, round(contained, 1)), target))
    for source, choices in graded.items():
        best = max(grade for grade, _ in choices)
        tied = sorted((target for grade, target in choices if grade == best), key=lambda t: len(t.cells.texts))
        if len(tied) > 1 and best[0] < Evidence.VALUES:
            where = " or ".join(target.table.name for target in tied[:3])
            source.table.notes.append(f"{source.name} is read as values, though it may point at {where}")
        else:
            source.table.links.append(Link((source.name,), tied[0].table.name, (tied[0].name,), inferred=True))


def _is_target(column: LinkEnd) -> bool:
    if not can_identify(column.table, column.name):
        return False
    return column.ownership > 0 or column.is_called_id or name_columns(column.table, (), ()) == (column.name,)


def _evidence(source: LinkEnd, target: LinkEnd, contained: float) -> Evidence:
    # Of two columns that hold the same keys, the one that they belong to is the target.
    if source.is_main and source.ownership >= 3 and not _extends(source, target):
        return Evidence.VALUES if contained == 1 and _is_subtype(source, target) else Evidence.NONE
    if source.is_main and source.ownership and _standing(source) >= _standing(target):
        return Evidence.NONE
    by_name = _name_evidence(source, target)
    if not source.cells.filled:
        return by_name if by_name >= Evidence.ENDING and source.is_called_id else Evidence.NONE
    if source.table is target.table and (source.stem == source.kind or _mostly_equal(source.cells, target.cells)):
        return Evidence.NONE
    if source.is_main and source.ownership > 1:
        return by_name if by_name >= Evidence.ENDING else Evidence.NONE
    if by_name or not target.ownership:
        return by_name
    return _value_evidence(source, target) if contained >= 0.95 and target.is_main else Evidence.NONE


def _standing(column: LinkEnd) -> tuple[int, int, int, bool]:
    has_names = name_columns(column.table, (), ()) not in ((), (column.name,))
    return column.ownership, len(column.cells.texts), -len(column.kind), has_names


def _extends(source: LinkEnd, target: LinkEnd) -> bool:
    """Whether the source's table adds columns to the target's rows, as `customer_details` does to `customers`."""
    return source.stem == target.kind != source.kind


def _is_subtype(source: LinkEnd, target: LinkEnd) -> bool:
    """Whether a table's own ids are some of another's, as museums' are of attractions'. Only scattered ids show it."""
    if source.numbers is None or target.numbers is None or not 0 < len(source.numbers) < len(target.numbers):
        return False
    low, high = int(source.numbers.min()), int(source.numbers.max())
    density = np.count_nonzero((target.numbers >= low) & (target.numbers <= high)) / (high - low + 1)
    return bool(target.is_main and density < 0.5 and density ** len(source.numbers) < _BY_CHANCE)


def _name_evidence(source: LinkEnd, target: LinkEnd) -> Evidence:
    stem, is_text = source.stem, source.numbers is None
    if not stem or (source.is_measure and words(source.name) != words(target.table.name)):
        return Evidence.NONE
    if stem[-1] == "name" and is_text:
        stem = stem[:-1]
    own, theirs, is_particular = source.letters, target.letters, target.has_particular_name
    if is_particular and own == theirs and (source.is_called_id or is_text or target.ownership > 1):
        return Evidence.NAME
    if not stem or not (target.is_main or is_text):
        return Evidence.NONE
    if "".join(stem) == "".join(target.kind):
        return Evidence.NAME
    if stem == target.kind[:-1] and target.kind[-1] in _TABLE_SUFFIXES and source.table is not target.table:
        return Evidence.ENDING
    # `Owner` points at `Owner ID`, in a file that was saved as "Owners Export 2024".
    if stem == target.stem == target.kind[: len(stem)] and target.is_called_id and source.table is not target.table:
        return Evidence.ENDING
    if is_particular and own.rstrip("0123456789").endswith(theirs) and (target.is_called_id or is_text):
        return Evidence.ENDING
    if stem[-len(target.kind) :] == target.kind or (source.is_called_id and stands_for(stem, target.kind)):
        return Evidence.ENDING if source.is_called_id or is_text else Evidence.HINT
    if source.table is target.table and source.is_called_id and stem[-1] == target.kind[-1]:
        return Evidence.HINT
    alike = any(stands_for((word,), (other,)) for word in stem if len(word) > 2 for other in target.kind)
    may_point = is_text or source.points or (source.is_called_id and target.kind[-1] in stem)
    return Evidence.HINT if alike and may_point and source.table is not target.table else Evidence.NONE


def _value_evidence(source: LinkEnd, target: LinkEnd) -> Evidence:
    distinct = len(source.cells.texts)
    if source.numbers is None or target.numbers is None:
        is_particular = distinct > 1 and source.cells.type == "text"
        return Evidence.VALUES if is_particular else Evidence.NONE
    if source.is_measure:
        return Evidence.NONE
    # The share of the whole numbers up to the source's largest that are keys of the target.
    largest = max(int(source.numbers.max()), 1)
    density = np.count_nonzero((target.numbers > 0) & (target.numbers <= largest)) / largest
    if density < 0.5 and largest >= 100 and density**distinct < _BY_CHANCE:
        return Evidence.VALUES
    if source.table is target.table:
        return Evidence.ROLE if source.names_a_superior and _is_hierarchy(source.cells, target.cells) else Evidence.NONE
    if source.names_a_role and target.holds_people:
        return Evidence.POINTS if source.names_a_superior and source.holds_people else Evidence.ROLE
    covers = distinct >= max(3, LEAST_COVERED * len(target.cells.texts)) and not source.cells.is_unique
    return Evidence.POINTS if covers and source.points else Evidence.NONE


def _mostly_equal(cells: Cells, other: Cells) -> bool:
    return bool((positions_in(cells, other)[cells.codes] == other.codes).mean() > 0.8)


def _is_hierarchy(pointers: Cells, keys: Cells) -> bool:
    """Whether following the pointers from any row ends at a row that has none, or that points at itself."""
    rows = np.arange(len(keys.codes))
    row_of_key = np.full(len(keys.texts) + 1, EMPTY)
    row_of_key[keys.codes[keys.codes != EMPTY]] = rows[keys.codes != EMPTY]
    above = row_of_key[positions_in(pointers, keys)[pointers.codes]]
    top = above = np.where(above == EMPTY, rows, above)
    for _ in range(len(rows).bit_length()):  # Each round doubles the number of steps taken.
        top = top[top]
    return bool((above[top] == top).all())
