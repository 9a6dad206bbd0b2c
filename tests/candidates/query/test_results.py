import json

import pytest

from candidates.generation.random_queries import RandomQueries
from candidates.query.json_form import from_json
from kgqa.answering.reporting import report


@pytest.mark.parametrize("as_rdf", [False, True])
def test_every_report_is_json_whose_query_reads_back_and_whose_evidence_is_stored(random_graph, as_rdf):
    typed, _ = random_graph(7, as_rdf)
    graph, stored = typed.graph, set()
    for relation, id in enumerate(graph.relations["id"].to_pylist()):
        stored |= {(graph.id(head), id, graph.id(tail)) for head, tail in zip(*typed.pairs(2 * relation), strict=True)}
    for query in RandomQueries(typed, 7).queries(200):
        result = json.loads(json.dumps(report("", query, typed).to_dict(), allow_nan=False))
        assert from_json(result["query"], typed) == query
        assert (result["status"] == "answered") == bool(result["answers"])
        assert all(len(row) == len(result["columns"]) for row in result["rows"])
        assert {tuple(fact) for answer in result["answers"] for fact in answer["evidence"]} <= stored
