"""How each table and column becomes part of the graph."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kg_embed.reading.summary import count
from kg_embed.reading.tables.table import Link

KIND_PREFIX = "table:"  # With a table's name after it, it is the id of the table's kind.


@dataclass(frozen=True)
class Relation:
    """What a column, or the columns of a composite foreign key, became."""

    id: str
    wording: str
    type: str  # Of the cells: "number", "date", "boolean" or "text".
    link: Link | None = None  # With a link, the relation leads to the target's rows instead of to the cells' values.


@dataclass(frozen=True)
class Edges:
    """A link table: each row is one fact, from the row that `head` points at to the row that `tail` points at."""

    id: str
    wording: str
    head: Link
    tail: Link


@dataclass
class TableMapping:
    table: str
    rows: int
    kind: str  # What one row is called, as "order item".
    key: tuple[str, ...] = ()  # With no key, the rows are numbered from 1.
    name: tuple[str, ...] = ()  # The columns that name a row. With none, it is called by its kind and key.
    aliases: tuple[str, ...] = ()
    description: str | None = None
    links: list[Link] = field(default_factory=list)
    relations: dict[str, Relation] = field(default_factory=dict)  # By column; "a+b" for a composite foreign key.
    edges: Edges | None = None  # Set for a link table, which has no kind node and no other relations.
    lists: dict[str, str] = field(default_factory=dict)  # The separator of each column whose cells hold lists.
    left_out: tuple[str, ...] = ()
    key_is_inferred: bool = False
    # What the user said must not be inferred: columns that are no link, columns that are no number, and no edges.
    unlinked: tuple[str, ...] = ()
    kept_as_text: tuple[str, ...] = ()
    kept_as_rows: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def kind_id(self) -> str:
        return KIND_PREFIX + self.table

    def relation(self, column: str) -> Relation | None:
        """The relation that a column became. As in SQL, the name's case does not matter."""
        return self.relations.get(spelled_as(column, self.relations) or column)

    def describe(self) -> list[str]:
        """The summary's lines: the table's kind, key and name, then its links and notes."""
        if self.edges:
            parts = [f"edges: {self.edges.head.target} -[{self.edges.wording}]-> {self.edges.tail.target}"]
        else:
            parts = [
                f"kind {self.kind!r}",
                f"key {label(self.key)}{' (inferred)' * self.key_is_inferred}" if self.key else "no key",
                f"named by {' and '.join(self.name) or ('kind and key' if self.key else 'kind and row number')}",
                f"aliases {', '.join(self.aliases)}" if self.aliases else "",
                f"described by {self.description}" if self.description else "",
                f"lists in {', '.join(self.lists)}" if self.lists else "",
            ]
        parts.append(f"left out {', '.join(self.left_out)}" if self.left_out else "")
        links = [
            f"{label(link.columns)} -> {link.target}.{label(link.target_columns)}{' (inferred)' * link.inferred}"
            for link in self.links
        ]
        heading = f"{self.table}: {'; '.join(filter(None, [count(self.rows, 'row'), *parts]))}"
        return [heading, *(f"  {line}" for line in [*links, *(f"note: {note}" for note in self.notes)])]


@dataclass
class Mapping:
    tables: dict[str, TableMapping]
    left_out: tuple[str, ...] = ()  # Tables.
    notes: list[str] = field(default_factory=list)

    def table(self, name: str) -> TableMapping:
        """As in SQL, the name's case does not matter."""
        return self.tables[spelled_as(name, self.tables) or name]


def label(columns: Iterable[str]) -> str:
    """One name for one or several columns."""
    return "+".join(columns)


def spelled_as(name: str, known: Iterable[str]) -> str | None:
    """The known name that is `name`, or else one that differs from it only in case."""
    alike = [other for other in known if other.casefold() == name.casefold()]
    return name if name in alike else next(iter(alike), None)
