"""Results and the schema with few tokens, for a language model to read."""

from collections import Counter
from typing import Any

from kgqa.interfaces.sentences import place
from kgqa.results import Answer, Result

_FACTS, _SENTENCES, _LONGEST_TEXT, _LEAST_SCORE = 10, 5, 1_000, 0.01


def compact_result(result: Result) -> dict[str, Any]:
    """Empty fields and runners-up are left out. A guess or a prediction never stands under `rows`."""
    rows = [list(map(_shortened, row)) for row in result.rows or ()] if stored_answers(result) else []
    sentences = (answer for answer in result.answers if answer.source and answer.score >= _LEAST_SCORE)
    rivals = result.readings if result.status == "unsure" else []
    fields = {
        "status": result.status,
        "reason": result.reason,
        "understood": result.understood,
        "unused": result.unused,
        "columns": rows and result.headings,
        "rows" if result.status == "answered" else "guessed_rows": rows,
        "total": result.total if result.cut else None,
        "left_out": result.left_out,
        "evidence": evidence_of(result) if result.query is not None else None,  # Other rows are facts themselves.
        "query": result.query if result.question else None,
        "other_readings": [vars(other) | {"score": round(other.score, 2)} for other in rivals],
        "sentences": list(map(_sentence, sentences))[:_SENTENCES],
        "predicted": [
            {"text": answer.text, "probability": round(answer.score, 2), "reasons": answer.reasons}
            for answer in result.answers
            if answer.predicted
        ],
    }
    return {name: value for name, value in fields.items() if value}


def stored_answers(result: Result) -> list[Answer]:
    """Those that the best reading finds among the graph's own facts."""
    return [each for each in result.answers if each.selected and not each.predicted and each.kind != "sentence"]


def evidence_of(result: Result) -> list[str]:
    """The first few facts that the stored answers rest on."""
    facts = dict.fromkeys(fact for answer in stored_answers(result)[:_FACTS] for fact in answer.evidence_text)
    return [_shortened("{} —{}→ {}".format(*fact)) for fact in list(facts)[:_FACTS]]


def compact_schema(schema: Any, about: str, top: int) -> dict[str, Any]:
    """A line for each of the `top` largest kinds and relations whose line has `about` in it.

    Each is called what a query can call it: by its name, or by its id where several share the name.
    """
    kinds, relations = _handles(schema.kinds), _handles(schema.relations)

    def relation_line(relation: Any) -> str:
        heads, tails = (" | ".join(map(kinds.__getitem__, ids)) for ids in (relation.head_kinds, relation.tail_kinds))
        value = relation.value_type and " in ".join(filter(None, [relation.value_type, relation.unit]))
        example = " → ".join(str(end)[:60] for end in relation.example or ())
        ends = f"{heads or 'anything'} → {value or tails or 'text'}"
        return f"{relations[relation.id]} ({ends}; {relation.count} facts; {example})"

    lines = {
        "kinds": [f"{kinds[kind.id]} ({kind.count}; {(kind.example or '')[:60]})" for kind in schema.kinds],
        "relations": list(map(relation_line, schema.relations)),
    }
    fields: dict[str, Any] = {"entities": schema.entities, "facts": schema.facts}
    for name, every in lines.items():
        fitting = [line for line in every if about.casefold() in line.casefold()]
        fields |= {name: fitting[:top]} | ({f"more_{name}": len(fitting) - top} if len(fitting) > top else {})
    return fields


def _handles(described: list[Any]) -> dict[str, str]:
    uses = Counter(each.name.casefold() for each in described)
    return {each.id: each.name if uses[each.name.casefold()] == 1 else each.id for each in described}


def _sentence(answer: Answer) -> dict[str, Any]:
    fields = {"text": answer.text, "score": round(answer.score, 2), "source": answer.source and place(answer.source)}
    return fields | ({"through": [link.text for link in answer.chain]} if answer.chain else {})


def _shortened(cell: Any) -> Any:
    return f"{cell[:_LONGEST_TEXT]}…" if isinstance(cell, str) and len(cell) > _LONGEST_TEXT else cell
