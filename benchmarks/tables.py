"""Measure how tables and databases are read.

python benchmarks/tables.py cells --data FOLDER   every cell of a folder's SQLite files can be found in the graph
python benchmarks/tables.py links --data FOLDER   their foreign keys are found again in CSV files that declare nothing
python benchmarks/tables.py scale                 a million rows and a tenth of that, from SQLite and from CSV
python benchmarks/tables.py first-answer          a database of 1,000 rows, from the command to the first answer
"""

import argparse
import csv
import random
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import date, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

from kg_embed.graph import Graph
from kg_embed.reading import read_graph
from kg_embed.reading.formats.batch import RDF_TYPE
from kg_embed.reading.formats.grid import as_text
from kg_embed.reading.tables import Mapping, read_tables
from kg_embed.storage.store import write


def sql_tables(path: Path) -> dict[str, tuple[list[str], list[tuple]]]:
    """Each table's column names and rows, by way of sqlite3 alone."""
    with closing(sqlite3.connect(path)) as database:
        database.text_factory = lambda text: text.decode(errors="backslashreplace")
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
        cursors = {name: database.execute(f'SELECT * FROM "{name}"') for (name,) in names.fetchall()}
        return {name: ([column[0] for column in rows.description], rows.fetchall()) for name, rows in cursors.items()}


def export_csv(database: Path, folder: Path) -> Path:
    folder.mkdir()
    for name, (header, rows) in sql_tables(database).items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
    return folder


def meaning(cell: object) -> object:
    """A cell apart from its spelling, so that 3.0 is 3 and midnight is its day. None for an empty cell or a blob."""
    text = "" if isinstance(cell, bytes) else as_text(cell)
    for parse in (lambda: {"true": 1.0, "false": 0.0}[text.lower()], lambda: float(text) + 0):
        try:
            return str(parse())
        except (KeyError, ValueError):
            pass
    try:
        return str(datetime.fromisoformat(text))
    except ValueError:
        return text or None


class Readback:
    """Rebuilds a database's rows from its graph and its mapping."""

    def __init__(self, graph: Graph, mapping: Mapping) -> None:
        self.mapping, self.names, self.ids = mapping, graph.nodes["name"].to_pylist(), graph.nodes["id"].to_pylist()
        relations = graph.relations["id"].to_pylist()
        self.tails: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for head, relation, tail in graph.facts().tolist():
            self.tails[relations[relation]][head].append(tail)

    def rows(self, table: str, columns: list[str]) -> list[tuple]:
        mapped = self.mapping.table(table)
        if edges := mapped.edges:
            pairs = ((head, tail) for head, tails in self.tails[edges.id].items() for tail in tails)
            cells = (self._pointer(head, edges.head) | self._pointer(tail, edges.tail) for head, tail in pairs)
            return [tuple(row[column] for column in columns) for row in cells]
        nodes = [node for node, (kind,) in self.tails[RDF_TYPE].items() if self.ids[kind] == mapped.kind_id]
        return [tuple(self._cell(node, table, column) for column in columns) for node in nodes]

    def _cell(self, node: int, table: str, column: str) -> object:
        relation = self.mapping.table(table).relations[column]
        if not (tails := self.tails[relation.id].get(node)):
            return None
        return self._pointer(tails[0], relation.link)[column] if relation.link else meaning(self.names[tails[0]])

    def _pointer(self, node: int, link) -> dict[str, object]:
        """The cells that point at this row, or that hold this dangling key."""
        if node not in self.tails[RDF_TYPE]:
            return dict.fromkeys(link.columns, meaning(self.names[node]))
        return {own: self._cell(node, link.target, c) for own, c in zip(link.columns, link.target_columns, strict=True)}


def check_cells(databases: list[Path]) -> None:
    totals: Counter[str] = Counter()
    for path in databases:
        readback = Readback(*read_tables(path))
        totals["databases"] += 1
        for table, (columns, rows) in sql_tables(path).items():
            wanted = Counter(tuple(map(meaning, row)) for row in rows)
            found = Counter(readback.rows(table, columns))
            totals.update(tables=1, rows=len(rows))
            totals["cells"] += sum(times * sum(cell is not None for cell in row) for row, times in wanted.items())
            totals["tables with another number of rows"] += found.total() != len(rows)
            totals["rows not found whole"] += (missing := wanted - found).total()
            if missing:
                print(path.stem, table, "lacks", next(iter(missing)), "and has", next(iter(found - wanted), None))
    for what, number in totals.items():
        print(f"{what}: {number:,}")


def declared_links(path: Path) -> set[tuple[str, str, str]]:
    """(table, column, target table) in lower case, for each column of each foreign key whose target exists."""
    query = """SELECT lower(t.name), lower(k."from"), lower(k."table")
        FROM sqlite_master t, pragma_foreign_key_list(t.name) k
        WHERE t.type = 'table' AND lower(k."table") IN (SELECT lower(name) FROM sqlite_master)"""
    with closing(sqlite3.connect(path)) as database:
        return set(database.execute(query))


def check_links(databases: list[Path], scratch: Path, show: bool) -> None:
    totals: Counter[str] = Counter()
    for path in databases:
        tables = read_tables(export_csv(path, scratch / path.stem))[1].tables.values()
        links = [(t.table, column, link.target) for t in tables for link in t.links for column in link.columns]
        inferred, declared = {tuple(name.lower() for name in link) for link in links}, declared_links(path)
        totals.update(declared=len(declared), inferred=len(inferred), both=len(declared & inferred))
        for what, links in (("missed", declared - inferred), ("undeclared", inferred - declared)) if show else ():
            for table, column, target in sorted(links):
                print(f"{what:10} {path.stem}: {table}.{column} -> {target}")
    both = totals["both"]
    print(f"{len(databases)} databases. Recall {both}/{totals['declared']} = {both / totals['declared']:.3f}.", end=" ")
    print(f"Inferred links that are declared: {both}/{totals['inferred']} = {both / totals['inferred']:.3f}.")


def make_database(path: Path, rows: int) -> Path:
    """Five tables of 20 columns. Each has a key, a name, a foreign key, and numbers, dates, categories and texts."""
    rng, size = random.Random(0), rows // 5
    kinds = ["region", "store", "customer", "purchase", "delivery"]
    makers = {
        "INTEGER": [lambda top=top: rng.randrange(top) for top in (10, 100, 1000, 10**4, 10**6)],
        "REAL": [lambda top=top: rng.randrange(top) / 100 for top in (10**3, 10**4, 10**5, 10**7)],
        "DATE": [lambda: str(date(2000, 1, 1) + timedelta(rng.randrange(9000)))] * 2,
        "TEXT": [lambda top=top: f"group {rng.randrange(top)}" for top in (5, 20, 200, 5000)]
        + [lambda: f"{rng.getrandbits(48):x}@example.org", lambda: f"{rng.randrange(size)} Mill Lane"],
    }
    columns = [(f"{type.lower()}_{at} {type}", make) for type, all in makers.items() for at, make in enumerate(all)]
    with closing(sqlite3.connect(path)) as database, database:
        for kind, parent in zip(kinds, ["region", *kinds], strict=False):
            link = f"{'parent' if kind == parent else parent}_id INTEGER REFERENCES {parent}"
            others = ", ".join(column for column, _ in columns)
            database.execute(f"CREATE TABLE {kind} (id INTEGER PRIMARY KEY, name TEXT, {link}, {others})")
            cells = ([n, f"{kind} K{n}", rng.randrange(n + 1), *(make() for _, make in columns)] for n in range(size))
            database.executemany(f"INSERT INTO {kind} VALUES ({', '.join('?' * 20)})", cells)
    return path


def read_and_store(source: Path, kb: Path) -> str:
    wall, cpu = time.perf_counter(), time.process_time()
    graph, _ = read_graph(source)
    with write(kb) as transaction:
        graph.save(transaction.new_part("graph"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    times = f"{time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU)"
    return f"{graph.num_facts:,} facts in {times} and {peak / 1e9:.2f} GB"


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def scale(scratch: Path) -> None:
    for rows in (100_000, 1_000_000):
        database = in_fresh_process(make_database, scratch / f"{rows}.sqlite", rows)
        folder = in_fresh_process(export_csv, database, scratch / f"{rows}-csv")
        for what, source in (("SQLite", database), ("CSV", folder)):
            print(f"{rows:,} rows, {what}: {in_fresh_process(read_and_store, source, scratch / 'kb')}", flush=True)


def first_answer(scratch: Path) -> None:
    """The first round fills the caches of models and compiled code. Each round makes a new knowledge base."""
    database = make_database(scratch / "small.sqlite", 1000)
    for round in ("warming up", "measured"):
        times = []
        for command in (["embed-kb", database], ["rank", "--question", "What is the region of store K7?"]):
            wall, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            program = [sys.executable, "-c", "import cli; cli.main()"]
            subprocess.run([*program, *command, "--kb", scratch / round], check=True, capture_output=True)
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
            times.append(f"{command[0]} {time.perf_counter() - wall:.1f} s ({cpu:.1f} s of CPU)")
        print(f"{round}: {', '.join(times)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["cells", "links", "scale", "first-answer"])
    parser.add_argument("--data", type=Path, default=Path(), help="A folder of .sqlite files.")
    parser.add_argument("--only", default="*", help="A pattern for the databases' names, as '[n-z]*'.")
    parser.add_argument("--show", action="store_true", help="List the links that are missed or not declared.")
    options = parser.parse_args()
    databases = sorted(options.data.rglob(f"{options.only}.sqlite"))
    with tempfile.TemporaryDirectory() as scratch:
        if options.check == "cells":
            check_cells(databases)
        elif options.check == "links":
            check_links(databases, Path(scratch), options.show)
        elif options.check == "scale":
            scale(Path(scratch))
        else:
            first_answer(Path(scratch))


if __name__ == "__main__":
    main()
