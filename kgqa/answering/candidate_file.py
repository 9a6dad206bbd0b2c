"""Candidates as the JSON that `build-candidates` writes and `rank --questions` reads."""

from collections.abc import Callable
from typing import Any

from candidates.linking.spans import Words
from candidates.proposing.context import MAX_WORDS
from candidates.query.json_form import to_json
from kg_embed.errors import KgqaError
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.words import fold
from kgqa.answering.doubts import in_english
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.readings import Reading
from kgqa.answering.reporting import report

_ANSWERS = 100


def describe_candidates(answerer: FactAnswerer, question: str) -> list[dict[str, Any]]:
    """One candidate a reading. Its `words` and `knowledge` are the paper's two sequences, for its first answer."""
    if not 0 < len(words := Words(question)) <= MAX_WORDS:
        return []
    readings, graph, candidates = answerer.reader.read(words), answerer.index.graph, []
    for reading in readings.found:
        topic = reading.topic
        result = report(question, reading.query, answerer.index.typed, top=_ANSWERS) if reading.trial.total else None
        answers = result.answers if result else []
        hops = [(graph.relations["id"][relation_of(step)].as_py(), bool(is_backward(step))) for step in reading.path]
        candidate = {
            "understood": in_english(readings, reading),
            "query": _query(reading),
            "topic": topic and {"id": graph.id(topic.node), "start": topic.start, "end": topic.end},
            "path": [{"relation": relation, "inverse": inverse} for relation, inverse in hops],
            "prior": reading.parse.log_probability,
            "answers": [answer.id for answer in answers],
            "cut": result.cut if result else reading.trial.total is None,
            "words": fold(" ".join(text for answer in answers[:1] for fact in answer.evidence_text for text in fact)),
            "knowledge": [id for answer in answers[:1] for fact in answer.evidence for id in fact],
        }
        candidates.append(candidate)
    return candidates


def listed_among(question: str, candidates: list[dict[str, Any]]) -> Callable[[Reading], bool]:
    """Whether a reading is one of a file's candidates."""
    if not all(isinstance(candidate, dict) and "query" in candidate for candidate in candidates):
        raise KgqaError(f"A candidate of “{question}” has no query. Run build-candidates again.")
    queries = [candidate["query"] for candidate in candidates]
    return lambda reading: _query(reading) in queries


def _query(reading: Reading) -> Any:
    """None for a reading that is no query over the graph, such as "tell me about X"."""
    return to_json(reading.query) if reading.is_query else None
