"""Model-labelled questions about real graphs, with queries in the notation of benchmarks/domains/README.md.

    cd benchmarks && python -m written.real FOLDER GRAPH...    # FOLDER holds a knowledge base for each graph.

prints each query's English and its number of rows. A graph's file is in benchmarks/questions/real. `GRAPH:train` checks
its training questions, in benchmarks/questions/real-train. A file looks like this:

    table film = kind:film
    director -> person = directed_by
    released -> number = release_year
    table person
    "Paris" = Q90
    questions
    Who directed Heat? => "Heat".director

A table is a kind of the graph, or has no `=` if queries never need all of it. A column is a relation, and leads to a
table, or to text, number, date or boolean. A quoted name is the node that the header gives it, or else the best
connected one of that name that fits the table. Names are no column: write `contains(it, "war")`.
"""

import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from candidates.proposing.meanings import About, Meaning, Related, lacking_names, rewritten
from candidates.query import tree
from candidates.query.english import to_english
from candidates.query.limits import BadQuery
from candidates.query.run import run
from kg_embed.graph.steps import step_along
from kg_embed.graph.typed import TypedGraph
from kgqa import KnowledgeBase
from written.domains import Column, Domain, Mistake, Table
from written.notation import read_query

FOLDER = Path(__file__).parents[1] / "questions" / "real"
TRAINING_FOLDER = FOLDER.with_name("real-train")
_VALUES = ("text", "number", "date", "boolean")


@dataclass
class _Column(Column):
    """A column without cells, whose `target` may be a type of value."""

    @property
    def holds(self) -> str:
        return str(self.target) if self.target in _VALUES else f"table {self.target}"


@dataclass
class _Table(Table):
    """A table without rows. Its members are the nodes that have one of its steps."""

    questions: "RealQuestions" = field(kw_only=True)
    steps: list[int] = field(default_factory=list)

    def find(self, name: str) -> str | None:
        return self.questions.find(name, self.steps)


class RealQuestions:
    """One graph's file. `lines` holds each question's line number, its text with any braces, and its query."""

    def __init__(self, name: str, typed: TypedGraph, folder: Path = FOLDER) -> None:
        self.typed = typed
        self.domain = Domain(name, {}, [])
        self.lines = self.domain.questions
        self._ids: dict[str, str] = {}  # The graph's id for each table, `table.column` and quoted name.
        for number, line in enumerate((folder / f"{name}.txt").read_text(encoding="utf-8").split("\n"), 1):
            question, arrow, query = line.rpartition(" => ")
            if arrow:
                self.lines.append((number, question, query))
            elif line and line != "questions" and not line.startswith("# "):
                self._declare(line)
        self._uses = Counter(self._ids.values())
        for table in self.domain.tables.values():
            for column in table.columns.values():
                self._connect(column)

    def meaning(self, query: str) -> Meaning | None:
        return rewritten(read_query(self.domain, query), self._in_own_terms)

    def find(self, name: str, steps: list[int]) -> str | None:
        """The id of the node that a query means by this name, among those that have one of the steps."""
        graph = self.typed.graph
        for node in self.typed.named(self._ids.get(f'"{name}"', name)):
            if not set(graph.steps_at(node).tolist()).isdisjoint(steps):
                return graph.id(node)
        return None

    def _declare(self, line: str) -> None:
        tables = self.domain.tables
        key, _, id = line.partition(" = ")
        if key.startswith("table "):
            key = key.removeprefix("table ")
            tables[key] = _Table(key, [key], questions=self)
        elif not key.startswith('"'):
            table, (name, target) = next(reversed(tables.values())), key.split(" -> ")
            table.columns[name] = _Column(table.id, name, [name], [], target, several=True)
            key = table.columns[name].relation
        self._ids[key] = id

    def _connect(self, column: Column) -> None:
        if (relation := self.typed.relation_number(self._ids[column.relation])) is None:
            raise Mistake(f"the graph has no relation for {column.relation}")
        source, target = (self.domain.tables.get(name or "") for name in (column.table, column.target))
        is_shared = self._uses[self._ids[column.relation]] > 1  # Then it does not tell its tables apart.
        if isinstance(source, _Table) and not is_shared:
            source.steps.append(step_along(relation, False))
        if isinstance(target, _Table):
            target.steps.append(step_along(relation, True))

    def _in_own_terms(self, node: Meaning) -> Meaning:
        match node:
            case tree.All(table):
                return tree.All(self._ids[table] or f"no kind for {table}")
            case tree.Follow(of, column, inverse, transitive):
                return tree.Follow(of, self._ids[column], inverse, transitive)
            case tree.And((tree.Follow(relation=relation, inverse=True) as reached, tree.All())):
                return node if self._uses[relation] > 1 else reached
        return node


def real_graphs() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.txt"))


def _report(questions: RealQuestions, question: str, query: str) -> str:
    try:
        meaning = questions.meaning(query)
        if (meaning is None) != bool(re.search(r"\{.+\}", question)):
            raise Mistake("a question has braces exactly when its query is none")
        if any(map(questions.typed.named, lacking_names(meaning))):
            raise Mistake("the graph has that name")
        if meaning is None or lacking_names(meaning) or isinstance(meaning, About | Related):
            return "not run"
        outcome = run(meaning, questions.typed, limit=3)
        return f"{outcome.total} rows {outcome.rows} | {to_english(meaning, questions.typed)}"
    except (Mistake, BadQuery) as error:
        return f"MISTAKE: {error}"


def main(folder: str, *graphs: str) -> bool:
    """Whether there was a mistake."""
    has_mistake = False
    for graph in graphs:
        name = graph.removesuffix(":train")
        typed = KnowledgeBase(Path(folder) / name).require_index().typed
        questions = RealQuestions(name, typed, FOLDER if name == graph else TRAINING_FOLDER)
        for number, question, query in questions.lines:
            report = _report(questions, question, query)
            has_mistake |= report.startswith("MISTAKE")
            print(f"{name}:{number}: {question} | {report}")
    return has_mistake


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
