"""Questions to show a new user what a graph can answer."""

from collections.abc import Iterator
from typing import NamedTuple

from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from candidates.query.json_form import from_json
from kg_embed.graph.steps import backward, forward
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import last_words, plural
from kgqa.answering.from_graph import FactAnswerer

_RELATIONS_TRIED, _TRIES_FOR_EACH, _LONGEST = 100, 4, 80
_PREPOSITIONS = ("by", "in", "of", "on", "at", "to", "for", "from", "with")
_MOST_TO_RANK = 100_000  # Facts. An example should be answered at once.
# The shapes of question in the order in which they are shown, each with the parts that its query must have.
_SHAPES: dict[str, tuple[type, ...]] = {
    "fact": (),
    "list": (),
    "top": (tree.Top,),
    "count": (tree.Count,),
    "groups": (tree.Count, tree.Table),
    "mean": (tree.Aggregate,),
}


class _Example(NamedTuple):
    shape: str
    text: str
    relation: int
    phrase: str  # The relation's words, which other relations may have too.
    subject: str  # The name or the kind that it asks about.


def example_questions(answerer: FactAnswerer, count: int = 6) -> list[str]:
    """Questions about the commonest relations that are answered as they were meant, and as unlike as can be."""
    typed = answerer.index.typed
    commonest = sorted(range(len(typed.graph.relations)), key=typed.schema.fact_count, reverse=True)
    waiting = [each for relation in commonest[:_RELATIONS_TRIED] for each in _about(typed, relation)]
    waiting, chosen = [each for each in waiting if len(each.text) < _LONGEST], list[_Example]()

    def repeats(one: _Example) -> tuple[int, int]:
        alike = sum((one.phrase == other.phrase) + (one.shape == other.shape) for other in chosen)
        return alike, sum(one.subject == other.subject for other in chosen)

    for _ in range(_TRIES_FOR_EACH * count):
        if waiting and len(chosen) < count:
            waiting.remove(freshest := min(waiting, key=repeats))
            if _works(freshest, answerer):
                chosen.append(freshest)
    return [each.text for shape in _SHAPES for each in chosen if each.shape == shape]


def _works(example: _Example, answerer: FactAnswerer) -> bool:
    result, typed = answerer.answer(example.text, top=1), answerer.index.typed
    if result.status != "answered" or result.query is None:
        return False
    parts = list(nodes_of(from_json(result.query, typed)))
    followed = {typed.relation_number(part.relation) for part in parts if isinstance(part, tree.Follow)}
    return followed == {example.relation} and {*map(type, parts)}.issuperset(_SHAPES[example.shape])


def _about(typed: TypedGraph, relation: int) -> Iterator[_Example]:
    schema, fact = typed.schema, typed.schema.example(relation)
    words = last_words(typed.relation_words(relation))
    if not fact or not words or schema.role(relation) not in ("link", "value") or words[-1] == "id":
        return
    head, tail = map(typed.graph.name, fact)
    kinds = schema.source_kinds(forward(relation))
    kind = schema.kinds[kinds[0]].name if kinds else "thing"
    phrase = " ".join(words[1:] if words[0] in ("has", "is") and words[1:] else words)
    is_state = words[-1] in _PREPOSITIONS  # As in "directed by".
    if not is_state and words[0].endswith(("ed", "s", "ing")) and words[0] not in ("has", "is"):
        return  # It may be a verb, and then none of these would read well.
    is_shared = schema.role(relation) == "link" and not schema.is_single_valued(backward(relation))
    if head and not is_state:
        yield _Example("fact", f"What is the {phrase} of {head}?", relation, phrase, head)
    if tail and is_shared:
        having = f"are {phrase} {tail}" if is_state else f"have the {phrase} {tail}"
        yield _Example("list", f"Which {plural(kind)} {having}?", relation, phrase, tail)
        yield _Example("count", f"How many {plural(kind)} {having}?", relation, phrase, tail)
    if is_state or schema.fact_count(relation) > _MOST_TO_RANK:
        return
    if is_shared and schema.is_single_valued(forward(relation)):
        yield _Example("groups", f"How many {plural(kind)} are there for each {phrase}?", relation, phrase, kind)
    if typed.values.type_of(relation) == "number":
        yield _Example("top", f"Which {kind} has the highest {phrase}?", relation, phrase, kind)
        yield _Example("mean", f"What is the average {phrase} of the {plural(kind)}?", relation, phrase, kind)
