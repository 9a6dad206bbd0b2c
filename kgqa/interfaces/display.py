"""Answers, explanations and reports for the terminal."""

from typing import TYPE_CHECKING, Any

from kgqa.interfaces.terminal import plain, print_json, print_table, print_text
from kgqa.results import Answer, Attention, Guess, Result

if TYPE_CHECKING:
    from kgqa.api import TrainReport

_SHADES = " ▁▂▃▄▅▆▇█"


def print_result(result: Result, as_json: bool, explain: bool) -> None:
    if as_json:
        print_json(result.to_dict())
        return
    print(plain(f"{result.question}  [{result.status}]"))
    if result.reason:
        print(plain(result.reason))
    if result.answers:
        rows = [("*" * answer.selected, answer.score, answer.text, _evidence(answer)) for answer in result.answers]
        print_table(["", "score", "answer", "evidence"], rows)
    if result.cut:
        print("There are more answers than are listed. --top lists more.")
    if explain and result.explanation:
        _print_attention("Attention over the question", result.explanation.question)
        _print_attention("Attention over the first answer", result.explanation.answer)
    print()


def print_guesses(guesses: list[Guess], as_json: bool) -> None:
    if as_json:
        print_json({"guesses": guesses})
    else:
        print_table(["score", "guess", "after the clue"], [(g.score, g.text, g.sentence) for g in guesses])


def print_schema(schema: Any, as_json: bool) -> None:
    """The result of `KnowledgeBase.schema`."""
    if as_json:
        print_json(schema)
        return
    names = {kind.id: kind.name for kind in schema.kinds}
    kinds = [(kind.name, kind.count, kind.example or "") for kind in schema.kinds]
    print_table(["kind", "members", "example"], kinds)
    rows = []
    for relation in schema.relations:
        heads, tails = ([names[id] for id in ids] for ids in (relation.head_kinds, relation.tail_kinds))
        if relation.value_type:
            tails = [f"{relation.value_type} ({relation.unit})" if relation.unit else relation.value_type]
        rows.append((relation.name, heads, tails, relation.count, " → ".join(map(str, relation.example or ()))))
    print()
    print_table(["relation", "from", "to", "facts", "example"], rows)


def print_training(report: "TrainReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    rows = [tuple(vars(score).values()) for score in report.scores]
    print_table(["data", "dev metric", "train", "dev", "left out", "before", "after"], rows)
    kept = "The new ranker was worse on dev, so {} keeps the earlier one."
    print_text(("The new ranker is in {}." if report.installed else kept).format(report.folder))


def _evidence(answer: Answer) -> str:
    if answer.kind == "sentence":
        return f"sentence {answer.id}"
    facts = [f"{head} —{relation}→ {tail}" for head, relation, tail in answer.evidence_text]
    return "PREDICTED: " * answer.predicted + "; ".join(facts[:4] + ["…"] * (len(facts) > 4))


def _print_attention(title: str, attention: Attention) -> None:
    """A row for each word. As in the paper's figure, each view is scaled to its own range."""
    columns = []
    for weights in attention.views.values():
        low, spread = min(weights), max(weights) - min(weights) or 1
        columns.append([f"{_SHADES[round(8 * (weight - low) / spread)] * 2} {weight:.2f}" for weight in weights])
    print_table(["word", *attention.views], zip(attention.words, *columns, strict=True), f"\n{title}")
