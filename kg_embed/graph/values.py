"""The numbers, years, dates and booleans that relations lead to.

A value is a node like any other, and the relation says how to read it: "1979" is a year under `released`, a number
under `price`, and a name under `sequel`. Every type is held as a float: a date as days since 1970, a boolean as 0 or 1.
"""

import math
import re
from enum import IntEnum
from typing import Literal

import numpy as np

from kg_embed.graph.arrays import Lists, Readable
from kg_embed.graph.graph import Graph

ValueType = Literal["number", "year", "date", "boolean"]
TYPES: tuple[ValueType | None, ...] = (None, "number", "year", "date", "boolean")
_MILLISECONDS_A_DAY = 86_400_000
_DENSE_LOOKUP_SHARE = 0.02  # From this share of the graph's nodes, a table of all nodes beats a search for each.


class Precision(IntEnum):
    """How much of a date was given. A year or a month is held as its first day."""

    DAY = 0
    YEAR = 1
    MONTH = 2
    TIME = 3
    UTC_TIME = 4  # A time that came with its zone.


def iso_date(days: float, precision: Precision | None = None) -> str:
    """By default, with the time only if it is not midnight."""
    moment = np.datetime64(round(days * _MILLISECONDS_A_DAY), "ms")
    if precision is None:
        precision = Precision.TIME if days % 1 else Precision.DAY
    if precision >= Precision.TIME:
        return str(moment).removesuffix(".000") + "Z" * (precision == Precision.UTC_TIME)
    text = str(moment.astype(f"datetime64[{precision.name[0]}]"))
    return re.sub(r"^-(\d+)", lambda year: f"-{year[1]:0>4}", text)


class Values:
    def __init__(self, graph: Graph, part: Readable) -> None:
        self._graph = graph
        self.types = part.array("types")  # (relations,) positions in TYPES
        self._nodes = Lists.load(part, "nodes")  # For each relation, the sorted nodes whose values fit its type.
        self._numbers, self._precisions, self._ordered_nodes, self._ordered_numbers = (
            Lists(self._nodes.starts, part.array(name))
            for name in ("numbers", "precisions", "ordered_nodes", "ordered_numbers")
        )
        self._unfit, self._units = part.array("unfit"), part.table("units")["unit"]

    def type_of(self, relation: int) -> ValueType | None:
        return TYPES[self.types[relation]]

    def unit(self, relation: int) -> str | None:
        """Such as "kg", "$" or "%". Values written in another unit of the same quantity are converted to this one."""
        return self._units[relation].as_py()

    def unfit_count(self, relation: int) -> int:
        """How many of a typed relation's facts have a value that does not fit, such as "unknown"."""
        return int(self._unfit[relation])

    def has_only_days(self, relation: int) -> bool:
        """Whether none of a relation's dates has a time, or is only a year or a month."""
        return bool((self._precisions[relation] == Precision.DAY).all())

    def numbers(self, relation: int, nodes: np.ndarray) -> np.ndarray:
        """Each node's value under the relation. NaN if it does not fit, or if the relation never leads to the node."""
        known, numbers = self._nodes[relation], self._numbers[relation]
        nodes = np.asarray(nodes, known.dtype)
        if not len(known):
            return np.full(nodes.shape, np.nan)
        if nodes.size > _DENSE_LOOKUP_SHARE * len(self._graph.nodes):
            by_node = np.full(len(self._graph.nodes), np.nan)
            by_node[known] = numbers
            return by_node[nodes]
        rows = known.searchsorted(nodes).clip(max=len(known) - 1)
        return np.where(known[rows] == nodes, numbers[rows], np.nan)

    def plain(self, relation: int, node: int) -> str | int | float | bool:
        """A node as JSON holds it: a number, a boolean, an ISO date, or its text if it is no value of the relation."""
        known, type = self._nodes[relation], self.type_of(relation)
        row = known.searchsorted(np.int32(node))
        if row == len(known) or known[row] != node:
            return self._graph.text(node)
        number = float(self._numbers[relation][row])
        if type == "date":
            return iso_date(number, Precision(self._precisions[relation][row]))
        if type == "boolean":
            return bool(number)
        if abs(number) >= 2**53:  # A float has lost the last digits, which the text still has.
            return int(text) if re.fullmatch(r"[+-]?\d+", text := self._graph.text(node)) else number
        return int(number) if number.is_integer() else number

    def ordered(self, relation: int) -> tuple[np.ndarray, np.ndarray]:
        """The relation's value nodes and their numbers, from the lowest to the highest."""
        return self._ordered_nodes[relation], self._ordered_numbers[relation]

    def respellings(self, relation: int) -> tuple[np.ndarray, np.ndarray]:
        """The sorted nodes that spell the value of an earlier node in another way, and that node for each."""
        nodes, numbers = self.ordered(relation)
        if not (numbers[1:] == numbers[:-1]).any():
            return nodes[:0], nodes[:0]
        nodes, keys = self._nodes[relation], self._numbers[relation].astype(complex)
        if self.type_of(relation) == "date":  # The year 2020 is not its first day.
            keys += 1j * self._precisions[relation]
        keys[np.abs(keys) >= 2**53] = np.nan  # Such numbers may differ in digits that a float has lost.
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True, equal_nan=False)
        repeats = firsts[which] != np.arange(len(nodes))
        return nodes[repeats], nodes[firsts[which[repeats]]]

    def between(self, relation: int, low: float = -math.inf, high: float = math.inf) -> np.ndarray:
        """The value nodes from `low` to `high`, both included, in order of value."""
        nodes, numbers = self.ordered(relation)
        return nodes[numbers.searchsorted(low) : numbers.searchsorted(high, "right")]

    def extremes(self, relation: int) -> tuple[float, float] | None:
        """The lowest and the highest number, or None for an untyped relation."""
        numbers = self._ordered_numbers[relation]
        return (float(numbers[0]), float(numbers[-1])) if len(numbers) else None
