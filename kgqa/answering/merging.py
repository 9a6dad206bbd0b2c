"""One result from the graph's and the documents'. Both score their answers as probabilities."""

from dataclasses import replace

from kgqa.results import Result


def is_understood(graph: Result) -> bool:
    """Whether the graph came to a verdict, or at least has rows for a reading that uses all of the question."""
    return graph.status != "unsure" or (graph.rows is not None and not graph.unused)


def merge(graph: Result, documents: Result, top: int | None = None) -> Result:
    """One side gives the status, the rows and the first answers. The other answers follow, by score."""
    leading, other = (documents, graph) if _documents_lead(graph, documents) else (graph, documents)
    first = max(1, sum(answer.selected for answer in leading.answers))
    rest = [*leading.answers[first:], *(replace(answer, selected=False) for answer in other.answers)]
    answers = [*leading.answers[:first], *sorted(rest, key=lambda answer: -answer.score)]
    reason = leading.reason
    if leading is documents and reason and graph.reason:
        reason = f"{reason} {graph.reason}"
    return replace(leading, reason=reason, answers=answers[:top])


def _documents_lead(graph: Result, documents: Result) -> bool:
    """The graph's answer is exact and whole, so it leads even where a sentence scores higher."""
    if "answered" in (graph.status, documents.status):
        return graph.status != "answered"
    return not is_understood(graph) and _best_score(documents) > _best_score(graph)


def _best_score(result: Result) -> float:
    return result.answers[0].score if result.answers else 0.0
