"""Candidates as the JSON that `build-candidates` writes and `rank --questions` reads."""

from typing import Any

from candidates.linking.linker import Link
from candidates.paths.search import path_score
from candidates.paths.walker import MAX_HOPS, Constraint, Path
from candidates.readings import Reading, expand, propose, shortlist
from kg_embed.errors import KgqaError
from kg_embed.graph.words import fold
from kg_embed.reading import find_node, find_relation
from kgqa.answering.from_graph import FactAnswerer

_READINGS, _MARGIN, _ANSWERS = 32, 30.0, 100


def describe_candidates(answerer: FactAnswerer, question: str) -> list[dict[str, Any]]:
    """One candidate a reading. Its `words` and `knowledge` are the paper's two sequences, for its first answer."""
    index, graph = answerer.index, answerer.graph

    def mention(link: Link) -> dict[str, Any]:
        return {"id": graph.id(link.node), "start": link.start, "end": link.end}

    def hop(step: int) -> dict[str, Any]:
        return {"relation": graph.relations["id"][step >> 1].as_py(), "inverse": bool(step & 1)}

    candidates = []
    links, scores = answerer.link(question).found, answerer.hop_scores(question)
    for reading in propose(answerer.walker, links, scores, count=_READINGS, margin=_MARGIN):
        walk = expand(answerer.walker, index.vectors, reading)
        answers = walk.answers[:_ANSWERS].tolist()
        facts = answerer.walker.evidence(walk, answers[0]) if answers else []
        named = [text for h, r, t in facts for text in (graph.text(h), index.relation_words(r), graph.text(t))]
        candidate = {
            "topic": mention(reading.topic),
            "path": list(map(hop, reading.path)),
            "constraint": None,
            "predicted": reading.predicted,
            "unsaid": reading.unsaid,
            "prior": float(reading.prior),
            "answers": list(map(graph.id, answers)),
            "cut": walk.cut or len(walk.answers) > len(answers),
            "words": fold(" ".join(named)),
            "knowledge": [id for h, r, t in facts for id in (graph.id(h), hop(2 * r)["relation"], graph.id(t))],
        }
        if reading.constraint and reading.constraint_link:
            place = {"path": list(map(hop, reading.constraint.path)), "hop": reading.constraint.hop}
            candidate["constraint"] = mention(reading.constraint_link) | place
        candidates.append(candidate)
    return candidates


def read_candidates(answerer: FactAnswerer, question: str, candidates: list[dict[str, Any]]) -> list[Reading]:
    graph, scores = answerer.graph, answerer.hop_scores(question)
    found = {(link.node, link.start, link.end): link for link in answerer.link(question).found}

    def known(number: int | None, id: str) -> int:
        if number is None:
            raise ValueError(f"{id} is not in the graph")
        return number

    def link(value: dict[str, Any]) -> Link:
        key = known(find_node(graph, value["id"]), value["id"]), int(value["start"]), int(value["end"])
        return found.get(key) or Link(*key)

    def steps(hops: list[dict[str, Any]]) -> Path:
        if not 0 < len(hops) <= MAX_HOPS:
            raise ValueError(f"a path has 1 to {MAX_HOPS} hops")
        return tuple(2 * known(find_relation(graph, x["relation"]), x["relation"]) + bool(x["inverse"]) for x in hops)

    def reading(value: dict[str, Any]) -> Reading:
        topic, path, other = link(value["topic"]), steps(value["path"]), value["constraint"]
        if (value["predicted"] and len(path) > 1) or (other and not 0 < other["hop"] <= len(path)):
            raise ValueError("a prediction has one hop, and a constraint lies on its path")
        constraint = other and Constraint(link(other).node, steps(other["path"]), other["hop"])
        unsaid = bool(value["unsaid"]) and len(path) > 1
        fit = path_score(scores(topic), path[unsaid:])
        return Reading(
            topic, path, fit, float(value["prior"]), constraint, other and link(other), bool(value["predicted"]), unsaid
        )

    try:
        return shortlist(list(map(reading, candidates)))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise KgqaError(
            f"The candidates of “{question}” do not fit this knowledge base ({error}). Run build-candidates again."
        ) from error
