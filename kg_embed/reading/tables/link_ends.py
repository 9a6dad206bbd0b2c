"""The pairs of columns that could be a link. They are looked up by name and by value, so not every pair is tried."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph.words import singular
from kg_embed.reading.tables.cells import TEXT, Cells
from kg_embed.reading.tables.keys import ID_WORDS, can_identify, ownership, split_id
from kg_embed.reading.tables.table import Table
from kg_embed.reading.tables.words import kind_words, stands_for, words

LEAST_COVERED = 0.9  # The share of a target's ids that a column must hold, if it only has a name that points.
_SAMPLE = 200  # The distinct values of a column that are looked up in the targets.
_SCATTERED = 0.6  # Ids that fill more of their range than this may be in another table by chance.
_POINTING_WORDS = {"by", "to", "via", "of", "in", "from", "at", "for", "ref", "fk"}
_SUPERIORS = {"parent", "manager", "mgr", "boss", "supervisor", "mentor", "reports", "father", "mother"}
_PEOPLE = {"person", "employee", "staff", "user", "member", "faculty", "worker", "personnel"}
_OF_PEOPLE = {"firstname", "lastname", "surname", "dateofbirth", "birthdate", "dob", "hiredate"}  # Columns.
_ROLES = _SUPERIORS | {"by", "owner", "author", "assignee", "rep", "head", "lead", "advisor", "agent", "creator"}
_MEASURES = {"count", "num", "total", "amount", "quantity", "qty", "rank", "age", "year", "price", "score", "level"}


@dataclass(frozen=True, eq=False)
class LinkEnd:
    """A column that may point, or be pointed at."""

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

    @cached_property
    def letters(self) -> str:
        """The name without its case and its breaks."""
        return "".join(words(self.name))

    @cached_property
    def has_particular_name(self) -> bool:
        """Whether this is its table's identifier under a name of its own, as `film_no` is and `id` is not."""
        return self.ownership > 0 and self.letters not in (*ID_WORDS, "name", "title")

    @cached_property
    def points(self) -> bool:
        """Whether the name points somewhere, as `heldBy` does."""
        return len(parts := words(self.name)) > 1 and not _POINTING_WORDS.isdisjoint((parts[0], parts[-1]))

    @cached_property
    def names_a_superior(self) -> bool:
        return not _SUPERIORS.isdisjoint(words(self.name))

    @cached_property
    def names_a_role(self) -> bool:
        return not (_ROLES - {"parent"}).isdisjoint(words(self.name))

    @cached_property
    def holds_people(self) -> bool:
        return self.kind[-1] in _PEOPLE or any("".join(words(name)) in _OF_PEOPLE for name in self.table.columns)

    @cached_property
    def has_particular_values(self) -> bool:
        """Whether the values could show a link by themselves: texts, or ids with wide gaps between them."""
        if self.cells.type == "text":
            return True
        if self.numbers is None or not len(self.numbers):
            return False
        low, high = int(self.numbers.min()), int(self.numbers.max())
        if not self.is_measure and high >= 100 and np.count_nonzero(self.numbers > 0) < _SCATTERED * high:
            return True
        return self.ownership >= 3 and len(self.numbers) < _SCATTERED * (high - low + 1)

    def _unique_columns(self) -> Iterator[str]:
        return (column for column in self.table.columns if can_identify(self.table, column))


def contained_pairs(sources: list[LinkEnd], targets: list[LinkEnd]) -> Iterator[tuple[LinkEnd, LinkEnd, float]]:
    """The pairs with some sign of a link, and the share of the source's distinct values that the target holds.

    That share is at least half. It is 1 if the source has no values.
    """
    index = _TargetIndex(targets)
    for source, holders in zip(sources, _holders(sources, targets), strict=True):
        suspects = index.suggested_by(source)
        if source.has_particular_values:
            held = Counter(chain.from_iterable(holders))
            suspects.update(at for at, values in held.items() if values >= len(holders) / 2)
        for at in sorted(suspects):
            share = sum(at in found for found in holders) / len(holders) if holders else 1.0
            if share >= 0.5 and targets[at] is not source:
                yield source, targets[at], share


def _holders(sources: list[LinkEnd], targets: list[LinkEnd]) -> Iterator[list[set[int]]]:
    """For each source, and each value in a sample of its values, the positions of the targets that hold the value."""
    texts = [source.cells.texts for source in sources]
    samples = [own.take(np.linspace(0, len(own) - 1, min(len(own), _SAMPLE), dtype=int)) for own in texts]
    values = pa.chunked_array(samples, TEXT).combine_chunks().dictionary_encode()
    found = pc.index_in(pa.chunked_array([target.cells.texts for target in targets], TEXT), values.dictionary)
    holders: list[set[int]] = [set() for _ in range(len(values.dictionary))]
    start = 0
    for at, target in enumerate(targets):
        for value in found.slice(start, len(target.cells.texts)).drop_null().to_pylist():
            holders[value].add(at)
        start += len(target.cells.texts)
    codes = iter(values.indices.to_pylist())
    for sample in samples:
        yield [holders[next(codes)] for _ in range(len(sample))]


class _TargetIndex:
    """The targets' positions, by whatever in a column's name may suggest them."""

    def __init__(self, targets: list[LinkEnd]) -> None:
        self._by_table: dict[str, set[int]] = defaultdict(set)
        self._by_name: dict[str, set[int]] = defaultdict(set)  # The column's own, if it is particular.
        self._by_kind: dict[str, set[int]] = defaultdict(set)  # Its words run together, and its initials.
        self._by_word: dict[str, dict[str, set[int]]] = defaultdict(dict)  # A kind's words, under their first letter.
        self._abbreviated: dict[str, set[int]] = {}
        self._people = {at for at, target in enumerate(targets) if target.holds_people}
        self._sizes = np.array([len(target.cells.texts) for target in targets])
        for at, target in enumerate(targets):
            self._by_table[target.table.name].add(at)
            if target.has_particular_name:
                self._by_name[target.letters].add(at)
            self._by_kind["".join(target.kind)].add(at)
            self._by_kind["".join(word[:1] for word in target.kind)].add(at)
            for word in target.kind:
                self._by_word[word[:1]].setdefault(word, set()).add(at)

    def suggested_by(self, source: LinkEnd) -> set[int]:
        stem, unnumbered = "".join(source.stem), source.letters.rstrip("0123456789")
        endings = [source.letters, *(unnumbered[start:] for start in range(len(unnumbered)))]
        found = self._by_table[source.table.name].union(
            *(self._by_name.get(ending, ()) for ending in endings),
            *(self._by_kind.get(kind, ()) for kind in (stem, stem.removesuffix("name"))),
            *map(self._abbreviated_by, source.stem),
        )
        if source.names_a_role:
            found |= self._people
        if source.points:
            distinct = len(source.cells.texts)
            are_as_many = (LEAST_COVERED * self._sizes <= distinct) & (self._sizes >= LEAST_COVERED * distinct)
            found.update(np.flatnonzero(are_as_many).tolist())
        return found

    def _abbreviated_by(self, short: str) -> set[int]:
        if short not in self._abbreviated:
            alike = (found for word, found in self._by_word[short[:1]].items() if stands_for((short,), (word,)))
            self._abbreviated[short] = set(chain.from_iterable(alike))
        return self._abbreviated[short]
