"""Spider (Yu et al. 2018) and its synonym questions (Gan et al. 2021), with each SQL query turned into a tree.

A tree is kept only if it gives SQLite's rows. For training, each database is read a second time as if it were a folder
of CSV files: with no declared keys, and with its columns spelled another way.
"""

import gzip
import json
import random
import re
import sqlite3
import tarfile
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pyarrow as pa
from dateutil import parser as dates
from written.graphs import carelessly

from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from candidates.query.limits import BadQuery, OverBudget
from candidates.query.run import run
from kg_embed.graph import Graph
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import fold
from kg_embed.reading.tables import Mapping, map_tables
from kg_embed.reading.tables.sqlite import read_sqlite
from kgqa.evaluation.rows import row_set
from kgqa.training.parsing.examples import Labelled
from labelled import Job
from labelled.sql import Translator
from labelled.sql_joins import Unsupported

_HIDDEN_SHARE = 0.1


class Conversion(NamedTuple):
    """`verdict` is how the query agrees with the `gold` rows, or else why there is no query."""

    query: tree.Query | None
    verdict: str
    gold: list


def jobs(data: Path, split: str) -> list[Job]:
    styles = (False, True) if split == "train" else (False,)
    return [partial(_labelled, *database, loose) for database in databases(data, split) for loose in styles]


def databases(data: Path, split: str) -> list[tuple[bytes, list[dict]]]:
    """Each SQLite file of a split, with its questions."""
    cases = defaultdict(list)
    with gzip.open(data / "spider" / f"{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            cases[f"{case['db']}.sqlite"].append(case)
    with tarfile.open(data / "spider" / "databases.tar.xz") as archive:
        return [(archive.extractfile(file).read(), cases[file.name]) for file in archive if file.name in cases]


def convert_all(database: bytes, cases: list[dict], loose: bool = False) -> tuple[TypedGraph, list[Conversion]]:
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "database.sqlite").write_bytes(database)
        tables = read_sqlite(path, (), [])
        if loose:
            tables = [replace(table, key=(), links=[], declares_links=False) for table in tables]
        graph, mapping = map_tables(tables)
        typed = TypedGraph.of(_respelled(graph, mapping, random.Random(cases[0]["db"])) if loose else graph)
        with closing(sqlite3.connect(path)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            return typed, [_convert(case, typed, mapping, connection) for case in cases]


def _labelled(database: bytes, cases: list[dict], loose: bool) -> tuple[TypedGraph, list[Labelled]]:
    typed, conversions = convert_all(database, cases, loose)
    rng = random.Random(cases[0]["db"])
    found = [
        Labelled(carelessly(text, rng) if loose else text, conversion.query)
        for case, conversion in zip(cases, conversions, strict=True)
        for text in dict.fromkeys(filter(None, (case["question"], case.get("synonym_question"))))
        if conversion.query
    ]
    chosen = rng.sample(found, round(len(found) * _HIDDEN_SHARE * loose))
    return typed, found + list(filter(None, (_unanswerable(question, typed, rng) for question in chosen)))


def _unanswerable(question: Labelled, typed: TypedGraph, rng: random.Random) -> Labelled | None:
    """The same question of a database that has no column like one which it asks for in so many words."""
    said, ids = set(fold(question.text)), typed.graph.relations["id"].to_pylist()
    used = [typed.relation_number(n.relation) for n in nodes_of(question.meaning) if isinstance(n, tree.Follow)]
    heads = [words.split()[-1] for words in typed.relation_words.all()]
    asked = [heads[r] for r in used if typed.schema.role(r) in ("value", "text") and heads[r] in said - {"name", "id"}]
    if not asked:
        return None
    word = rng.choice(asked)
    alike = (id for id, words in zip(ids, typed.relation_words.all(), strict=True) if word[:4] in words)
    return Labelled(question.text, None, hidden=tuple(alike))


def _convert(case: dict, typed: TypedGraph, mapping: Mapping, connection: sqlite3.Connection) -> Conversion:
    try:
        gold = connection.execute(case["sql"]).fetchall()
    except sqlite3.Error:
        return Conversion(None, "SQL that SQLite refuses", [])
    try:
        trees = list(Translator(typed, mapping).trees(case["sql"]))
    except Unsupported as cause:
        return Conversion(None, str(cause), gold)
    for query in trees:
        with suppress(BadQuery, OverBudget):
            if verdict := agreement(query, typed, gold):
                return Conversion(query, verdict, gold)
    return Conversion(None, "other rows" if trees else "no tree", gold)


def agreement(query: tree.Query, typed: TypedGraph, gold: list) -> str | None:
    """Either "exact", or the way in which a right query's rows still differ from SQLite's. None for a wrong query."""
    rows = run(query, typed).rows
    if row_set(rows) == row_set(gold):
        return "exact"
    found, wanted = (row_set(map(_one_spelling, row) for row in side) for side in (rows, gold))
    if found == wanted:
        return "dates are spelled another way"
    if found in ({row for row in wanted if any(row)}, {row for row in wanted if all(row)} or None):
        return "SQL adds rows with nulls"
    has_top = any(isinstance(node, tree.Top) for node in nodes_of(query))
    return "SQL's limit cuts a tie" if wanted and found > wanted and has_top else None


@cache
def _one_spelling(cell: Any) -> Any:
    """A date without its time. The order of day and month is left open, since only the whole column settles it."""
    if isinstance(cell, str) and re.search(r"\d[-/. ]\w+[-/., ]+\d|[a-zA-Z]{3}[ -][\d, ]*\d{4}|\d{4}-\d\d", cell):
        with suppress(ValueError, OverflowError):
            day = dates.parse(cell, default=datetime(2000, 1, 1), ignoretz=True)
            return f"{day.year} {sorted((day.month, day.day))}"
    return cell


def _respelled(graph: Graph, mapping: Mapping, rng: random.Random) -> Graph:
    """Columns gain or lose their table's word, and some long words are cut short."""
    names = dict(zip(graph.relations["id"].to_pylist(), graph.relations["name"].to_pylist(), strict=True))
    for table in mapping.tables.values():
        for relation in (relation for relation in table.relations.values() if relation.id in names):
            words = relation.wording.split()
            own = [word for word in words if word not in table.kind.split()]
            if not relation.link and own and rng.random() < 0.5:
                words = own if own != words else [table.kind.split()[-1], *words]
            words = [word[: rng.choice((3, 4))] if len(word) > 6 and rng.random() < 0.12 else word for word in words]
            names[relation.id] = " ".join(words)
    column = graph.relations.schema.get_field_index("name")
    return replace(graph, relations=graph.relations.set_column(column, "name", pa.array(names.values(), pa.string())))
