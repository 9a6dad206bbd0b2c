"""One result from the graph's and the documents'. Both score their answers as probabilities."""

from dataclasses import replace

from kg_embed.graph.words import STOP_WORDS, fold
from kgqa.results import Result

_CONFLICT = "The graph and the documents give different answers."


def is_understood(graph: Result) -> bool:
    """Whether the graph came to a verdict, or at least has rows for a reading that uses all of the question."""
    return graph.status != "unsure" or (graph.rows is not None and not graph.unused)


def merge(graph: Result, documents: Result, top: int | None = None) -> Result:
    """One side gives the status, the rows and the first answers. The other answers follow, by score."""
    if graph.status == documents.status == "answered" and _disagree(graph, documents):
        graph = replace(graph, status="unsure", reason=_CONFLICT)
        documents = replace(documents, status="unsure", reason=_CONFLICT)
    leading, other = (documents, graph) if _documents_lead(graph, documents) else (graph, documents)
    first = max(1, sum(answer.selected for answer in leading.answers))
    rest = [*leading.answers[first:], *(replace(answer, selected=False) for answer in other.answers)]
    answers = [*leading.answers[:first], *sorted(rest, key=lambda answer: -answer.score)]
    reason = leading.reason
    if leading is documents and reason and graph.reason not in (None, reason):
        reason = f"{reason} {graph.reason}"
    return replace(leading, reason=reason, answers=answers[:top])


def _disagree(graph: Result, documents: Result) -> bool:
    """Whether the best sentence names none of the graph's answers.

    It cannot contradict a count, a sum, a yes, or a list that was cut short.
    """
    sentence, selected = documents.answers[0], [answer for answer in graph.answers if answer.selected]
    if graph.cut or any(answer.kind != "fact" for answer in selected):
        return False
    said = set(fold(f"{sentence.source.title if sentence.source else ''} {sentence.text}"))
    asked = STOP_WORDS.union(fold(graph.question))
    names = (set(fold(answer.text)) for answer in selected)
    return not any(said & (name - asked or name) for name in names)


def _documents_lead(graph: Result, documents: Result) -> bool:
    """An answer of the graph is exact and whole, so it leads even where a sentence that agrees scores higher."""
    if "answered" in (graph.status, documents.status):
        return graph.status != "answered"
    return graph.status != "no_answer" and _best_score(documents) > _best_score(graph)


def _best_score(result: Result) -> float:
    return result.answers[0].score if result.answers else 0.0
