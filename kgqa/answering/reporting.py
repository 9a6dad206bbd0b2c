"""Runs a query, and reports it as a Result: rows, answers with their evidence, and the query in three forms."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from candidates.query import tree
from candidates.query.access import access_to
from candidates.query.english import to_english
from candidates.query.evidence import Fact
from candidates.query.json_form import to_json
from candidates.query.limits import Budget
from candidates.query.run import Outcome, run
from candidates.query.sparql import NoSparql, to_sparql
from kg_embed.errors import KgqaError
from kg_embed.graph.arrow import from_arrow, to_arrow
from kg_embed.graph.typed import TypedGraph
from kgqa.answering.limits import MAX_LISTED
from kgqa.ranker.parallel import give_way
from kgqa.results import Answer, Result, Status, Triple

_MOST_FACTS = 200  # For one answer that stands in many rows.
BUDGET = Budget(give_way=give_way)  # So a served query pauses for short requests, and stops when its client leaves.


def report(
    question: str,
    query: tree.Query,
    typed: TypedGraph,
    score: float = 1.0,
    top: int | None = None,
    budget: Budget = BUDGET,
) -> Result:
    """The status is `answered`, or `no_answer` if there are no rows. At most `top` rows are listed."""
    outcome = run(query, typed, top or MAX_LISTED, budget)
    try:
        sparql = to_sparql(query, typed)
    except NoSparql:
        sparql = None
    answers = _answers(outcome, typed, min(score, 1.0))
    return Result(
        question,
        "answered" if answers else "no_answer",
        None if answers else "The graph holds nothing that fits.",
        answers,
        cut=outcome.total > len(outcome.rows),
        understood=to_english(query, typed),
        query=to_json(query),
        sparql=sparql,
        columns=outcome.columns,
        rows=outcome.rows,
        total=outcome.total,
        left_out=outcome.left_out,
        ids=_cell_ids(outcome, typed),
        types=outcome.types,
        units=outcome.units,
    )


def first_answers(query: tree.Query, typed: TypedGraph, score: float, top: int) -> list[Answer]:
    """The answers that `report` would give, without the rest of its work."""
    return _answers(run(query, typed, top, BUDGET), typed, min(score, 1.0))


def whole_table(query: tree.Query, typed: TypedGraph, most: int) -> Result:
    """Every row with its ids, and neither answers nor evidence. More than `most` rows are refused."""
    outcome = run(query, typed, most, BUDGET)
    if outcome.total > most:
        raise KgqaError(
            f"The table has {outcome.total:,} rows, and at most {most:,} can be fetched. Ask for fewer, or write "
            "them to a file with `kgqa query --out`."
        )
    status: Status = "answered" if outcome.total else "no_answer"
    ids = _cell_ids(outcome, typed)
    return Result("", status, columns=outcome.columns, rows=outcome.rows, total=outcome.total, ids=ids)


def entity_ids(typed: TypedGraph, nodes: Sequence[int | None], cells: Iterable[Any]) -> list[str | None]:
    """The id of each node that is shown by its name and is no literal."""
    named = [node if isinstance(cell, str) else None for node, cell in zip(nodes, cells, strict=True)]
    numbers = np.fromiter({*named} - {None}, np.int32)
    numbers = numbers[~from_arrow(typed.graph.nodes["literal"].take(to_arrow(numbers)), bool)]
    ids: dict[int | None, str] = dict(zip(numbers.tolist(), access_to(typed).ids(numbers), strict=True))
    return list(map(ids.get, named))


def _cell_ids(outcome: Outcome, typed: TypedGraph) -> list[list[str | None]]:
    columns = enumerate(zip(*outcome.rows, strict=True))
    return list(map(list, zip(*(entity_ids(typed, outcome.nodes_in(at), cells) for at, cells in columns), strict=True)))


class FactNames:
    """The ids and names in some lists of facts, and those of some other nodes, looked up in one go."""

    def __init__(self, typed: TypedGraph, evidence: Iterable[Iterable[Fact]], others: Iterable[int] = ()) -> None:
        facts = [fact for facts in evidence for fact in facts]
        nodes = {*others, *(fact[0] for fact in facts), *(fact[2] for fact in facts)}
        access, numbers = access_to(typed), np.fromiter(nodes, np.int32, len(nodes))
        self.ids = dict(zip(nodes, access.ids(numbers), strict=True))
        self.texts = dict(zip(nodes, access.shown(numbers), strict=True))
        relations = {fact[1] for fact in facts}
        self._relation_ids = {relation: typed.graph.relations["id"][relation].as_py() for relation in relations}
        self.words = {relation: typed.relation_words(relation).rpartition(": ")[2] for relation in relations}

    def of(self, facts: Collection[Fact]) -> tuple[list[Triple], list[Triple]]:
        """The facts by id, and by name."""
        ids, texts = self.ids, self.texts
        return (
            [(ids[head], self._relation_ids[relation], ids[tail]) for head, relation, tail in facts],
            [(texts[head], self.words[relation], texts[tail]) for head, relation, tail in facts],
        )


def _answers(outcome: Outcome, typed: TypedGraph, score: float) -> list[Answer]:
    """One answer for each distinct thing or value in the first column. If that is empty, the next column stands in."""
    rows, query = outcome.rows, outcome.query
    column = next((at for at in range(len(outcome.columns)) if any(row[at] is not None for row in rows)), 0)
    facts_by_answer: dict[tuple[int | None, Any], dict[Fact, None]] = {}
    for at, (node, row) in enumerate(zip(outcome.nodes_in(column), rows, strict=True)):
        if row[column] is not None:
            facts = facts_by_answer.setdefault((node, row[column]), {})
            if len(facts) < _MOST_FACTS:
                facts.update(dict.fromkeys(outcome.evidence(at)))

    names = FactNames(typed, facts_by_answer.values(), (node for node, _ in facts_by_answer if node is not None))
    shown = query.columns[column] if isinstance(query, tree.Table | tree.Row) else query
    answers = []
    for (node, value), facts in facts_by_answer.items():
        kind: Any
        if node is not None and not isinstance(shown, tree.Aggregate):
            kind, id, text = "fact", names.ids[node], names.texts[node]
        elif isinstance(value, bool):
            kind, id, text = "boolean", json.dumps(value), "yes" if value else "no"
        else:
            kind, id, text = "count" if isinstance(shown, tree.Count) else "value", str(value), str(value)
        answers.append(Answer(kind, id, text, score, True, False, *names.of(facts)))
    return answers
