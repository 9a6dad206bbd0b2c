"""A kind is a set of like things: a class that the graph declares, or one induced from its members' relations."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import pyarrow as pa

ROUGH_START = "rough:"  # That of the id of a kind whose members the vectors told apart, with many mistakes.
_COLUMNS = pa.schema(
    {
        "id": pa.string(),
        "name": pa.string(),
        "declared": pa.bool_(),
        "count": pa.int64(),
        "parents": pa.list_(pa.int32()),
        "related_words": pa.list_(pa.string()),
        "node": pa.int32(),
    }
)


@dataclass(frozen=True, slots=True)
class Kind:
    id: str  # A declared kind has its class node's id. An induced kind has `kind:` or `rough:` and its name.
    name: str  # Plain singular words.
    declared: bool
    count: int  # Its members, with those of the kinds beneath it.
    parents: tuple[int, ...]
    related_words: tuple[str, ...]  # What its members are called, then what they have, the commonest first.
    node: int | None  # A declared kind's class node.


def kinds_table(kinds: list[Kind]) -> pa.Table:
    return pa.Table.from_pylist([asdict(kind) for kind in kinds], _COLUMNS)


class Kinds:
    """The kinds by number. Each is read from the stored table when first asked for."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self._read: dict[int, Kind] = {}

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Kind]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Kind:
        if number not in self._read:
            row = {name: self._table[name][number].as_py() for name in _COLUMNS.names}
            row["parents"], row["related_words"] = tuple(row["parents"]), tuple(row["related_words"])
            self._read[number] = Kind(**row)
        return self._read[number]

    def number(self, id: str) -> int | None:
        return self._numbers.get(id)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self._table["id"].to_pylist())}
