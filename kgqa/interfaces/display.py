"""Answers, explanations and reports for the terminal."""

import re
import unicodedata
from typing import TYPE_CHECKING, Any

from kgqa.interfaces.sentences import place, print_context
from kgqa.interfaces.terminal import plain, print_json, print_table, print_text
from kgqa.results import Answer, Attention, Guess, Result

if TYPE_CHECKING:
    from kgqa.api import TrainReport

_COUNTED_AT_A_GLANCE = 5
_PLAIN_NUMBER = re.compile(r"-?[\d.]+")
_LEAST_RIVAL = 0.05  # Beside an answer, a less likely reading's bare values only confuse.
_SHADES = " ▁▂▃▄▅▆▇█"
_FULL_BAR = 3  # Times an even share of the attention. The page uses the same scale.


def print_result(result: Result, as_json: bool, explain: bool = False) -> None:
    if as_json:
        print_json(result.to_dict())
        return
    if result.question:
        print(plain(f"{result.question}  [{result.status}]"))
    is_unsure = result.status == "unsure"
    if result.reason:
        print(plain(result.reason))
    if result.understood:
        print(plain(f"{'Closest reading' if is_unsure else 'Understood as'}: {result.understood}"))
    if result.unused:
        print(plain(f"Words not used: {', '.join(result.unused)}"))
    if is_unsure:
        for other in (other for other in result.readings if f"“{other.understood}”" not in (result.reason or "")):
            print(plain(f"Or: {other.understood}"))
    if is_unsure and result.answers:
        print("What follows is a guess, not an answer.")
    listed, answers = len(result.rows or ()), result.answers
    if answers and listed and (len(result.columns or ()) > 1 or listed > len(answers)):
        _print_rows(result)
        answers = [answer for answer in answers if answer.kind == "sentence"]
    if answers:
        _print_answers(result, answers)
    if best_sentence := next((answer for answer in result.answers if answer.source), None):
        print_context(best_sentence)
    if result.total and (result.total > listed or (listed > _COUNTED_AT_A_GLANCE and result.answers)):
        print(f"{listed:,} of {result.total:,} rows. --top lists more." if result.cut else f"{listed:,} rows.")
    elif result.cut:
        print("There are more answers than are listed. --top lists more.")
    if result.left_out:
        values = "1 value was" if result.left_out == 1 else f"{result.left_out:,} values were"
        print(f"{values} left out for not being a number or a date.")
    if explain and result.explanation:
        _print_attention("Attention over the question", result.explanation.question)
        _print_attention("Attention over the first answer", result.explanation.answer)
        print(f"A bar starts at an even share of the attention, and is full at {_FULL_BAR} times that.")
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
        rows.append(
            (
                relation.name,
                heads,
                tails or ["text"] * (relation.role in ("text", "name")),
                relation.count,
                " → ".join(map(str, relation.example or ())),
            )
        )
    print()
    print_table(["relation", "from", "to", "facts", "example"], rows)


def print_training(report: "TrainReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    rows = [tuple(vars(score).values()) for score in report.scores]
    if rows:
        print_table(["data", "dev metric", "train", "dev", "left out", "before", "after"], rows)
    kept = "The new ranker was worse on dev, so {} keeps the earlier one." if rows else "The ranker is left as it was."
    outcome = ("The new ranker is in {}." if report.installed else kept).format(report.folder)
    print_text("\n".join([*report.notes, outcome]))


def _print_answers(result: Result, answers: list[Answer]) -> None:
    """A question's answers have scores and runners-up. Those of a query are exact."""
    if not result.question:
        heading = result.headings[0] if result.columns else "answer"
        print_table([heading, "evidence"], [(answer.text, _evidence(answer)) for answer in answers])
        return
    if result.status == "answered":
        answers = [each for each in answers if each.selected or each.kind == "sentence" or each.score >= _LEAST_RIVAL]
    mark, heading = ("?", "guess") if result.status == "unsure" else ("*", "answer")
    rows = [(mark * answer.selected, answer.score, _with_unit(answer, result), _evidence(answer)) for answer in answers]
    print_table(["", "score", heading, "evidence"], rows)


def _with_unit(answer: Answer, result: Result) -> str:
    """A value that was worked out has no unit in its text. One that is stored is shown as it was written."""
    unit = result.units[0] if result.units and answer.kind == "value" and answer.selected else None
    if not unit or not _PLAIN_NUMBER.fullmatch(answer.text):
        return answer.text
    is_currency = len(unit) == 1 and unicodedata.category(unit) == "Sc"
    return unit + answer.text if is_currency and answer.text[0] != "-" else f"{answer.text} {unit}"


def _print_rows(result: Result) -> None:
    print_table(result.headings, [list(map(_as_written, row)) for row in result.rows or ()])
    if result.query is not None and (first := result.answers[0]).evidence:
        print(plain(f"Evidence for {first.text}: {_evidence(first)}"))


def _as_written(cell: Any) -> str:
    """A year gets no comma, and a price keeps its digits."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "" if cell is None else str(cell)


def _evidence(answer: Answer) -> str:
    if answer.source:
        return place(answer.source) + (f", through “{answer.chain[-1].entity}”" if answer.chain else "")
    if answer.kind == "sentence":
        return f"sentence {answer.id}"
    facts = [f"{head} —{relation}→ {tail}" for head, relation, tail in answer.evidence_text]
    return "PREDICTED: " * answer.predicted + "; ".join(facts[:4] + ["…"] * (len(facts) > 4))


def _print_attention(title: str, attention: Attention) -> None:
    """A row for each word. Bars measure a weight against an even share, so weights that hardly differ look alike."""
    columns = []
    for weights in attention.views.values():
        even = sum(weights) / len(weights) or 1
        columns.append([f"{_bar(weight / even)} {weight:.2f}" for weight in weights])
    print_table(["word", *attention.views], zip(attention.words, *columns, strict=True), f"\n{title}")


def _bar(shares: float) -> str:
    height = min(max((shares - 1) / (_FULL_BAR - 1), 0), 1)
    return 2 * _SHADES[round(height * (len(_SHADES) - 1))]
