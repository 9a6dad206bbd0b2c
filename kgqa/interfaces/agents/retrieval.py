"""What the retrievers hand to a pipeline."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kgqa.api import KnowledgeBase
from kgqa.interfaces.agents.compact import evidence_of, stored_answers
from kgqa.results import AnswerFrom, Result

_MOST_ROWS = 50
_SENTENCES_UNASKED = 8  # What `ask` lists when it is given no `top`.


class Passage(NamedTuple):
    text: str
    score: float
    metadata: dict[str, Any]  # Flat, since vector stores and prompts take no nested values.


def retrieve(kb: KnowledgeBase, question: str, count: int, source: AnswerFrom) -> list[Passage]:
    """Up to `count` passages, the likeliest first."""
    found = passages(kb.ask(question, _MOST_ROWS + count if count > _SENTENCES_UNASKED else None, source=source))
    return sorted(found, key=lambda passage: -passage.score)[:count]


def passages(result: Result) -> Iterator[Passage]:
    """The graph's answer as one text, then each sentence between its neighbours.

    A pipeline takes what it gets as true, so it gets neither guesses nor predictions.
    """
    if result.status == "answered" and (answers := stored_answers(result)):
        yield Passage(_graph_text(result), answers[0].score, {"kind": "graph", "source": "graph"})
    for answer in result.answers:
        if source := answer.source:
            context = " ".join(filter(None, [answer.before, answer.text, answer.after]))
            metadata = {"kind": "sentence", "source": source.path, "title": source.title, "page": source.page}
            metadata |= {"start": source.start, "end": source.end}
            text = "\n".join([*(link.text for link in answer.chain), context])
            yield Passage(text, answer.score, {name: value for name, value in metadata.items() if value is not None})


def _graph_text(result: Result) -> str:
    shown = (result.rows or [])[:_MOST_ROWS]
    lines = [f"From the graph: {result.understood}"]
    lines += [" | ".join("" if cell is None else str(cell) for cell in row) for row in (result.headings, *shown)]
    if len(shown) < (result.total or 0):
        lines.append(f"These are only the first {len(shown):,} of {result.total:,}.")
    if evidence := evidence_of(result):
        lines.append(f"Evidence: {'; '.join(evidence)}")
    return "\n".join(lines)
