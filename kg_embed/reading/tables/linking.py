"""Infer the foreign keys that a source does not declare, from names, uniqueness and containment.

A column may point at any column whose values are unique and hold most of its own. That alone proves little, since
small whole numbers fit into every table's ids. So each such pair is graded by its `Evidence`, and a column is linked
only where one target has better evidence than all others.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph.words import singular
from kg_embed.reading.tables.cells import EMPTY, TEXT, Cells
from kg_embed.reading.tables.keys import ID_WORDS, can_identify, ownership, split_id
from kg_embed.reading.tables.naming import name_columns
from kg_embed.reading.tables.table import Link, Table, positions_in
from kg_embed.reading.tables.words import kind_words, stands_for, words

_SAMPLE = 200  # The distinct values of a column that are looked up in each possible target.
_BY_CHANCE = 0.001  # Numbers that would all be found in the target less often than this are no coincidence.
_POINTING_WORDS = {"by", "to", "via", "of", "in", "from", "at", "for", "ref", "fk"}
_SUPERIORS = {"parent", "manager", "mgr", "boss", "supervisor", "mentor", "reports", "father", "mother"}
_PEOPLE = {"person", "employee", "staff", "user", "member", "faculty", "worker", "personnel"}
_ROLES = _SUPERIORS | {"by", "owner", "author", "assignee", "rep", "head", "lead", "advisor", "agent", "creator"}
_TABLE_SUFFIXES = {"header", "master", "info", "data", "list", "table", "record"}
_MEASURES = {"count", "num", "total", "amount", "quantity", "qty", "rank", "age", "year", "price", "score", "level"}


class Evidence(IntEnum):
    NONE = 0
    POINTS = 1  # The name points somewhere, as `heldBy` does, and the values are just about all of the target's.
    ROLE = 2  # The name is a person's role and the target holds people, or the values form a hierarchy.
    VALUES = 3  # The values are too particular to be in the target by chance.
    HINT = 4  # A word of the name is like a word of the target's: `shipVia` and `shippers`.
    ENDING = 5  # The name ends as the target's does: `billing_address_id` and `addresses`.
    NAME = 6  # The name is the target's: `customer_id` and `customers`.


# The share of a column's distinct values that the target must hold. A clear name excuses more dangling keys.
_LEAST_CONTAINED = {Evidence.NAME: 0.5, Evidence.ENDING: 0.7, Evidence.HINT: 0.9}


@dataclass(frozen=True, eq=False)
class _Column:
    table: Table
    name: str

    @property
    def cells(self) -> Cells:
        return self.table.columns[self.name]

    @cached_property
    def stem(self) -> tuple[str, ...]:
        """The name's words in the singular, without a last word such as "id"."""
        return tuple(map(singular, split_id(self.name)[0]))

    @cached_property
    def is_called_id(self) -> bool:
        return split_id(self.name)[1] is not None

    @cached_property
    def is_measure(self) -> bool:
        """Whether the column's numbers are amounts, as those of `total` and of `home_games` are."""
        last = words(self.name)[-1]
        is_amount = not _MEASURES.isdisjoint(self.stem) or singular(last) != last
        return self.cells.type == "number" and is_amount and not self.is_called_id

    @cached_property
    def kind(self) -> tuple[str, ...]:
        return tuple(map(singular, kind_words(self.table.name).split()))

    @cached_property
    def ownership(self) -> int:
        return ownership(self.table, self.name)

    @cached_property
    def is_main(self) -> bool:
        """Whether this is the column by which its table is most likely pointed at."""
        return self.name == max(self._unique_columns(), key=lambda column: ownership(self.table, column), default=None)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The distinct values, if they are all whole numbers."""
        return self.cells.texts.cast(pa.int64()).to_numpy() if self.cells.matching(r"-?\d{1,18}").all() else None

    def _unique_columns(self) -> Iterator[str]:
        return (column for column in self.table.columns if can_identify(self.table, column))


def infer_links(tables: dict[str, Table], settled: Collection[tuple[str, str]]) -> None:
    """Add links to the tables. `settled` has the (table, column) pairs that need no guess."""
    columns = [_Column(table, name) for table in tables.values() for name in table.columns]
    sources = [c for c in columns if (c.table.name, c.name) not in settled and c.cells.type in ("number", "text")]
    # Where a database declares foreign keys, a column without one is more likely meant to have none.
    least = Evidence.ENDING if any(table.declares_links for table in tables.values()) else Evidence.POINTS
    graded: dict[_Column, list[tuple[tuple[float, ...], _Column]]] = {}
    targets = [column for column in columns if _is_target(column)]
    for source, target, contained in _contained_pairs(sources, targets):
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


def _is_target(column: _Column) -> bool:
    if not can_identify(column.table, column.name):
        return False
    return column.ownership > 0 or column.is_called_id or name_columns(column.table, (), ()) == (column.name,)


def _contained_pairs(sources: list[_Column], targets: list[_Column]) -> Iterator[tuple[_Column, _Column, float]]:
    """The pairs where the target holds at least half of the source's distinct values, as it does if there are none."""
    sizes = np.array([min(len(source.cells.texts), _SAMPLE) for source in sources], int)
    spread = (np.linspace(0, len(s.cells.texts) - 1, size, dtype=int) for s, size in zip(sources, sizes, strict=True))
    samples = pa.chunked_array([s.cells.texts.take(at) for s, at in zip(sources, spread, strict=True)], TEXT)
    samples, owners = samples.combine_chunks().dictionary_encode(), np.repeat(np.arange(len(sources)), sizes)
    for target in targets:
        found = np.asarray(pc.is_in(samples.dictionary, target.cells.texts))[samples.indices.to_numpy()]
        shares = np.where(sizes, np.bincount(owners[found], minlength=len(sources)) / np.maximum(sizes, 1), 1)
        for at in np.flatnonzero(shares >= 0.5):
            if sources[at] is not target:
                yield sources[at], target, float(shares[at])


def _evidence(source: _Column, target: _Column, contained: float) -> Evidence:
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


def _standing(column: _Column) -> tuple[int, int, int, bool]:
    has_names = name_columns(column.table, (), ()) not in ((), (column.name,))
    return column.ownership, len(column.cells.texts), -len(column.kind), has_names


def _extends(source: _Column, target: _Column) -> bool:
    """Whether the source's table adds columns to the target's rows, as `customer_details` does to `customers`."""
    return source.stem == target.kind != source.kind


def _is_subtype(source: _Column, target: _Column) -> bool:
    """Whether a table's own ids are some of another's, as museums' are of attractions'. Only scattered ids show it."""
    if source.numbers is None or target.numbers is None or not 0 < len(source.numbers) < len(target.numbers):
        return False
    low, high = int(source.numbers.min()), int(source.numbers.max())
    density = np.count_nonzero((target.numbers >= low) & (target.numbers <= high)) / (high - low + 1)
    return bool(target.is_main and density < 0.5 and density ** len(source.numbers) < _BY_CHANCE)


def _name_evidence(source: _Column, target: _Column) -> Evidence:
    stem, is_text = source.stem, source.numbers is None
    if not stem or (source.is_measure and words(source.name) != words(target.table.name)):
        return Evidence.NONE
    if stem[-1] == "name" and is_text:
        stem = stem[:-1]
    own, theirs = "".join(words(source.name)), "".join(words(target.name))
    is_particular = target.ownership > 0 and theirs not in (*ID_WORDS, "name", "title")
    if is_particular and own == theirs and (source.is_called_id or is_text or target.ownership > 1):
        return Evidence.NAME
    if not stem or not (target.is_main or is_text):
        return Evidence.NONE
    if "".join(stem) == "".join(target.kind):
        return Evidence.NAME
    if stem == target.kind[:-1] and target.kind[-1] in _TABLE_SUFFIXES and source.table is not target.table:
        return Evidence.ENDING
    if is_particular and own.rstrip("0123456789").endswith(theirs) and (target.is_called_id or is_text):
        return Evidence.ENDING
    if stem[-len(target.kind) :] == target.kind or (source.is_called_id and stands_for(stem, target.kind)):
        return Evidence.ENDING if source.is_called_id or is_text else Evidence.HINT
    if source.table is target.table and source.is_called_id and stem[-1] == target.kind[-1]:
        return Evidence.HINT
    alike = any(stands_for((word,), (other,)) for word in stem if len(word) > 2 for other in target.kind)
    may_point = is_text or _points(source) or (source.is_called_id and target.kind[-1] in stem)
    return Evidence.HINT if alike and may_point and source.table is not target.table else Evidence.NONE


def _value_evidence(source: _Column, target: _Column) -> Evidence:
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
    named = set(words(source.name))
    if source.table is target.table:
        return Evidence.ROLE if named & _SUPERIORS and _is_hierarchy(source.cells, target.cells) else Evidence.NONE
    if named & _ROLES - {"parent"} and target.kind[-1] in _PEOPLE:
        return Evidence.POINTS if named & _SUPERIORS and source.kind[-1] in _PEOPLE else Evidence.ROLE
    covers = distinct >= max(3, 0.9 * len(target.cells.texts)) and not source.cells.is_unique
    return Evidence.POINTS if covers and _points(source) else Evidence.NONE


def _points(column: _Column) -> bool:
    return len(parts := words(column.name)) > 1 and not _POINTING_WORDS.isdisjoint((parts[0], parts[-1]))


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
