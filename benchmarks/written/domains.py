"""A domain's file as tables and questions. benchmarks/domains/README.md has the format."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

FOLDER = Path(__file__).parents[1] / "domains"
TODAY = "2027-01-02"  # The day on which the questions are asked.
_CELL_TYPES = {
    "boolean": r"true|false",
    "number": r"-?(0|[1-9]\d*)(\.\d+)?",
    "date": r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?",
}


class Mistake(Exception):
    """Something in a domain's file that does not follow the format."""


@dataclass
class Column:
    table: str
    id: str
    names: list[str]  # The id, then the other names that read in the same direction.
    reversed_names: list[str]
    target: str | None  # The table that it links to.
    several: bool
    cells: list[list[str]] = field(default_factory=list)  # Each row's values.

    @property
    def relation(self) -> str:
        return f"{self.table}.{self.id}"

    @property
    def holds(self) -> str:
        """`table NAME` for a link, and otherwise boolean, number, date or text."""
        if self.target:
            return f"table {self.target}"
        values = [value for cell in self.cells for value in cell]
        fitting = (name for name, form in _CELL_TYPES.items() if all(re.fullmatch(form, value) for value in values))
        return next(fitting, "text") if values else "text"


@dataclass
class Table:
    id: str
    names: list[str]
    columns: dict[str, Column] = field(default_factory=dict)

    @property
    def key(self) -> Column:
        return next(iter(self.columns.values()))

    @property
    def is_named(self) -> bool:
        return self.key.id in ("name", "title")

    @property
    def keys(self) -> list[str]:
        return [cell[0] for cell in self.key.cells]

    def node(self, key: str) -> str:
        return f"{self.id}/{key}"

    def find(self, name: str) -> str | None:
        """The node of the row that a query calls by this name."""
        for at, key in enumerate(self.keys):
            spellings = (key, f"{self.id} {key}", f"{self.id.replace('_', ' ')} {key}", self.person_name(at))
            if name in spellings:
                return self.node(key)
        return None

    def person_name(self, row: int) -> str | None:
        if {"first_name", "last_name"} <= self.columns.keys():
            return " ".join(self.columns["first_name"].cells[row] + self.columns["last_name"].cells[row])
        return None


@dataclass
class Domain:
    name: str
    tables: dict[str, Table]
    questions: list[tuple[int, str, str]]  # The line's number, the question with its braces, and the query.


def domain_files(split: str) -> list[Path]:
    """The files of `train`, `dev` or `test`. A domain's name alone decides its split."""
    shares = {0: "test", 1: "dev"}
    return [
        path for path in sorted(FOLDER.glob("*.txt")) if shares.get(crc32(path.stem.encode()) % 14, "train") == split
    ]


def read_domain(path: Path) -> Domain:
    domain, asking = Domain(path.stem, {}, []), False
    for number, line in enumerate(map(str.strip, path.read_text(encoding="utf-8").split("\n")), 1):
        try:
            if not line or line.startswith("# "):
                continue
            if asking:
                question, _, query = line.rpartition(" => ")
                domain.questions.append((number, question, query))
            elif line == "questions":
                asking = True
            elif re.match(r"table \w+( /|$)", line) and ";" not in line:
                names = _names(line.removeprefix("table "))
                domain.tables[names[0]] = Table(names[0], names)
            else:
                _add_line(next(reversed(domain.tables.values())), [cell.strip() for cell in line.split(";")])
        except Mistake as error:
            raise Mistake(f"line {number}: {error}") from error
    for table in domain.tables.values():
        for column in table.columns.values():
            _check_links(domain, column)
    return domain


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(" / ")]


def _add_line(table: Table, cells: list[str]) -> None:
    if not table.columns:
        for heading in cells:
            first, *others = _names(heading)
            id, arrow, target = (re.split(r"\s*(->>?)\s*", first) + ["", ""])[:3]
            names = [id, *(name for name in others if name[0] != "^")]
            reversed_names = [name[1:] for name in others if name[0] == "^"]
            linked = target if target not in ("", "text") else None
            table.columns[id] = Column(table.id, id, names, reversed_names, linked, arrow == "->>")
        return
    if len(cells) != len(table.columns) or not cells[0]:
        raise Mistake(f"{len(cells)} cells in a table of {len(table.columns)} columns, or no key")
    for column, cell in zip(table.columns.values(), cells, strict=True):
        column.cells.append([value.strip() for value in (cell.split(", ") if column.several else [cell]) if value])


def _check_links(domain: Domain, column: Column) -> None:
    if not column.target:
        return
    if column.target not in domain.tables:
        raise Mistake(f"{column.relation} links to {column.target}, which is no table")
    if missing := {value for cell in column.cells for value in cell} - set(domain.tables[column.target].keys):
        raise Mistake(f"{column.relation} links to {sorted(missing)}, which {column.target} lacks")
