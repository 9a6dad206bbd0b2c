"""Questions to show a new user what a graph can answer."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from kg_embed.graph.steps import forward
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import last_words, plural
from kgqa.answering.from_graph import FactAnswerer

_RELATIONS_TRIED, _LONGEST = 20, 80


def example_questions(answerer: FactAnswerer, count: int = 5) -> list[str]:
    """Questions of several shapes about the commonest relations. Only those that are answered are kept."""
    typed = answerer.index.typed
    commonest = sorted(range(len(typed.graph.relations)), key=typed.schema.fact_count, reverse=True)
    shapes: dict[str, list[str]] = {}
    for relation in commonest[:_RELATIONS_TRIED]:
        for shape, question in _about(typed, relation):
            shapes.setdefault(shape, []).append(question)
    in_turn = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*shapes.values()))))
    short = islice((question for question in in_turn if len(question) < _LONGEST), 6 * count)
    return list(islice((text for text in short if answerer.answer(text, top=1).status == "answered"), count))


def _about(typed: TypedGraph, relation: int) -> Iterator[tuple[str, str]]:
    """Each question with the name of its shape."""
    schema, fact = typed.schema, typed.schema.example(relation)
    words = last_words(typed.relation_words(relation))
    if not fact or not words or schema.role(relation) not in ("link", "value") or words[-1] == "id":
        return
    head, tail = map(typed.graph.name, fact)
    kinds = schema.source_kinds(forward(relation))
    kind = schema.kinds[kinds[0]].name if kinds else "thing"
    phrase = " ".join(words[1:] if words[0] in ("has", "is") and words[1:] else words)
    is_state = words[-1] in ("by", "in", "of", "on", "at", "to", "for", "from", "with")  # As in "directed by".
    if not is_state and (words[0].endswith(("ed", "s")) and words[0] != "has"):
        return  # It may be a verb, and then none of these would read well.
    if head and not is_state:
        yield "fact", f"What is the {phrase} of {head}?"
    if tail and schema.role(relation) == "link":
        having = f"are {phrase} {tail}" if is_state else f"have the {phrase} {tail}"
        yield "list", f"Which {plural(kind)} {having}?"
        yield "count", f"How many {plural(kind)} {having}?"
    if not is_state and typed.values.type_of(relation) == "number":
        yield "top", f"Which {kind} has the highest {phrase}?"
        yield "mean", f"What is the average {phrase} of the {plural(kind)}?"
