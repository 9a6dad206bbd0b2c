"""One result from the graph's and the documents'. Both score their answers as probabilities."""

from dataclasses import replace

from kg_embed.graph.words import fold
from kgqa.results import Answer, Result

_LIKELY = 0.5


def merge(graph: Result, documents: Result, top: int | None = None) -> Result:
    """The surer of the two gives the status, the rows and the selected answers. The other's follow, by score."""
    if graph.status == "answered" and documents.answers and _confirms(documents.answers[0], graph):
        least = documents.answers[0].score
        graph = replace(graph, answers=[replace(a, score=max(a.score, least * a.selected)) for a in graph.answers])
    leading, other = (graph, documents) if _standing(graph) >= _standing(documents) else (documents, graph)
    answers = [*leading.answers, *(replace(answer, selected=False) for answer in other.answers)]
    answers.sort(key=lambda answer: (not answer.selected, 0 if answer.selected else -answer.score))
    reason = leading.reason
    if leading is documents and reason and graph.reason:
        reason = f"{reason} {graph.reason}"
    return replace(leading, reason=reason, answers=answers[:top])


def _standing(result: Result) -> tuple[bool, float]:
    """That the graph understood the question and holds nothing is worth more than an unlikely sentence."""
    score = _LIKELY if result.status == "no_answer" else result.answers[0].score if result.answers else 0.0
    return result.status == "answered", score


def _confirms(sentence: Answer, graph: Result) -> bool:
    """Whether the sentence gives the graph's answer, which is then at least as likely.

    If the graph left a part of the question unused, its answer may be only a step towards the sentence's.
    """

    def has(text: str, name: str) -> bool:
        return f" {' '.join(fold(name))} " in f" {' '.join(fold(text))} "

    names = [answer.text for answer in graph.answers if answer.selected]
    text = f"{sentence.source.title if sentence.source else ''} {sentence.text}"
    return not sentence.chain and not graph.unused and any(has(text, name) for name in names)
