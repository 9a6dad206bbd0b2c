"""Runs a query, and reports it as a Result: rows, answers with their evidence, and the query in three forms."""

import json
from typing import Any

import numpy as np

from candidates.query import tree
from candidates.query.access import access_to
from candidates.query.english import to_english
from candidates.query.json_form import to_json
from candidates.query.limits import Budget
from candidates.query.run import Outcome, run
from candidates.query.sparql import NoSparql, to_sparql
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import last_words
from kgqa.answering.limits import MAX_LISTED
from kgqa.results import Answer, Result, Triple

_MOST_FACTS = 200  # For one answer that stands in many rows.
_DEFAULT_BUDGET = Budget()


def report(
    question: str,
    query: tree.Query,
    typed: TypedGraph,
    score: float = 1.0,
    top: int | None = None,
    budget: Budget = _DEFAULT_BUDGET,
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
    )


def _answers(outcome: Outcome, typed: TypedGraph, score: float) -> list[Answer]:
    """One answer for each distinct thing or value in the first column. If that is empty, the next column stands in."""
    rows = outcome.rows
    column = next((at for at in range(len(outcome.columns)) if any(row[at] is not None for row in rows)), 0)
    facts_by_answer: dict[tuple[int | None, Any], dict[tuple[int, int, int], None]] = {}
    for at, (node, row) in enumerate(zip(outcome.nodes_in(column), rows, strict=True)):
        if row[column] is not None:
            facts = facts_by_answer.setdefault((node, row[column]), {})
            if len(facts) < _MOST_FACTS:
                facts.update(dict.fromkeys(outcome.evidence(at)))

    all_facts = {fact for facts in facts_by_answer.values() for fact in facts}
    nodes = {node for node, _ in facts_by_answer if node is not None}
    nodes.update([fact[0] for fact in all_facts], [fact[2] for fact in all_facts])
    access, numbers = access_to(typed), np.fromiter(nodes, np.int32, len(nodes))
    ids, texts = (dict(zip(nodes, column, strict=True)) for column in (access.ids(numbers), access.texts(numbers)))
    relations = {fact[1] for fact in all_facts}
    relation_ids = {relation: typed.graph.relations["id"][relation].as_py() for relation in relations}
    words = {relation: " ".join(last_words(typed.relation_words(relation))) for relation in relations}

    query = outcome.query
    shown = query.columns[column] if isinstance(query, tree.Table | tree.Row) else query
    answers = []
    for (node, value), facts in facts_by_answer.items():
        by_id: list[Triple] = [(ids[head], relation_ids[relation], ids[tail]) for head, relation, tail in facts]
        by_name: list[Triple] = [(texts[head], words[relation], texts[tail]) for head, relation, tail in facts]
        if node is not None and not isinstance(shown, tree.Aggregate):
            answers.append(Answer("fact", ids[node], texts[node], score, True, False, by_id, by_name))
        elif isinstance(value, bool):
            answers.append(
                Answer("boolean", json.dumps(value), "yes" if value else "no", score, True, False, by_id, by_name)
            )
        else:
            kind: Any = "count" if isinstance(shown, tree.Count) else "value"
            answers.append(Answer(kind, str(value), str(value), score, True, False, by_id, by_name))
    return answers
