"""From what a user says to a lesson."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from candidates.linking.spans import Words
from candidates.proposing.context import MAX_WORDS
from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from candidates.query.english import to_english
from candidates.query.json_form import from_json, to_json
from candidates.query.limits import BadQuery
from candidates.query.lookup import find_entity, find_kind, find_relation
from kg_embed.errors import KgqaError
from kg_embed.graph.names import MAX_NAME_WORDS
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS, fold, last_words
from kgqa.answering import limits
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.lessons.answerer import TaughtAnswerer, is_lost
from kgqa.answering.lessons.fitting import with_members
from kgqa.answering.lessons.query_search import find_query
from kgqa.answering.lessons.slots import find_slots, mentions_in, without_today
from kgqa.answering.lessons.stored import Lesson
from kgqa.answering.lessons.wanted import Wanted
from kgqa.results import Result

_SMALL_NUMBER = 100
_OTHER_WAYS = "Give every answer, or say what the question means."


def of_query(answerer: TaughtAnswerer, question: str, query: tree.Query, guessed_from: Any = None) -> Lesson:
    _check(question, "question", MAX_WORDS)
    today = date.today().isoformat()
    json = without_today(to_json(query)) if _counts_until(query, today) else to_json(query)
    slots = find_slots(json, mentions_in(answerer.reader, question, today))
    understood = to_english(query, answerer.index.typed)
    lesson = Lesson("question", question, understood, query=json, slots=slots, guessed_from=guessed_from)
    return with_members(lesson, answerer.index.typed)


def of_rewording(answerer: TaughtAnswerer, question: str, means: str) -> Lesson:
    """`means` is the English of one of the question's readings, or a plainer question."""
    _check(question, "question", MAX_WORDS)
    limits.check(means)
    query = _reading_called(means, answerer.answer(question, top=1)) or _query_of(means, answerer.answer(means, top=1))
    return of_query(answerer, question, from_json(query, answerer.index.typed))


def _reading_called(english: str, result: Result) -> Any:
    readings = [(result.understood, result.query), *((each.understood, each.query) for each in result.readings)]
    return next((query for understood, query in readings if fold(understood or "") == fold(english)), None)


def _query_of(means: str, result: Result) -> Any:
    if result.query is not None and result.status in ("answered", "no_answer"):
        return result.query
    if query := _reading_called(means, result):
        return query
    closest = f" The closest reading is “{result.understood}”." if result.query is not None else ""
    raise KgqaError(f"“{means[:100]}” is not surely understood.{closest} Say it in other words, or give the query.")


def of_answers(
    answerer: TaughtAnswerer, question: str, answers: Sequence[Any] = (), rows: Sequence[Sequence[Any]] | None = None
) -> Lesson:
    _check(question, "question", MAX_WORDS)
    if not (answers or rows):
        raise KgqaError("Many queries find nothing, so an empty answer cannot be taught. Give the query instead.")
    wanted = Wanted(answerer.index, answers, rows)
    if not (query := find_query(answerer.reader, answerer.judge, answerer.spelled_out(question), wanted)):
        strange = [text for text in map(str, answers) if text[:1].isalpha() and not answerer.index.resolve(text)]
        hint = f"The graph has nothing called “{strange[0][:100]}”." if strange else _OTHER_WAYS
        raise KgqaError(f"No reading of the question gives just that answer. {hint}")
    return of_found(answerer, question, query)


def of_found(answerer: TaughtAnswerer, question: str, query: tree.Query) -> Lesson:
    """For a query that was found from the question's answers."""
    given = answerer.run(question, query, 1.0, 2)
    return of_query(answerer, question, query, given.rows if _may_be_chance(answerer, query, given) else None)


def _may_be_chance(answerer: TaughtAnswerer, query: tree.Query, given: Result) -> bool:
    """Many queries give one name, a small number or a yes. Only the plainest of them, or a likely one, is trusted."""
    if not given.rows or given.total != 1 or len(given.rows[0]) != 1:
        return False
    if isinstance(cell := given.rows[0][0], int | float) and (cell % 1 or abs(cell) > _SMALL_NUMBER):
        return False
    said = mentions_in(answerer.reader, text := answerer.spelled_out(given.question), date.today().isoformat())
    named = {answerer.index.graph.id(node) for link in said.links if link.is_whole for node in link.nodes}
    parts = list(nodes_of(query))
    if len(parts) <= 3 and all(isinstance(part, tree.Follow) or getattr(part, "id", None) in named for part in parts):
        return False  # It is a step or two from something that the question names.
    usual = FactAnswerer.answer(answerer, text, top=1)
    return usual.query != given.query or (usual.status != "answered" if isinstance(cell, bool) else is_lost(usual))


def of_phrase(typed: TypedGraph, alias: str, query: tree.Query) -> Lesson:
    _check_alias(alias)
    if isinstance(query, tree.Table) and query.columns == (tree.Each(),) and not query.limit:
        query = query.of  # The top few come as an ordered table.
    if not isinstance(query, tree.Set) or isinstance(query, tree.Group):
        raise KgqaError("An alias stands for a set of things. Teach a figure, a table or a yes or no as a question.")
    return with_members(Lesson("phrase", alias, to_english(query, typed), query=to_json(query)), typed)


def of_alias(typed: TypedGraph, alias: str, means: str, ask: Callable[[str], Result], wanted: Any = None) -> Lesson:
    """`means` is the id or the name of a kind, a relation or an entity. Other words are put to `ask` as a question.

    `wanted` says which of the three it is, since they may share an id.
    """
    _check_alias(alias)
    limits.check(means)
    finders = {
        "kind": find_kind,
        "relation": find_relation,
        "entity": lambda *given: typed.graph.id(find_entity(*given)),
    }
    ids, mistakes = {}, []
    for what, find in finders.items():
        try:
            ids[what] = find(typed, means)
        except BadQuery as mistake:
            mistakes.append(str(mistake))
    if exact := [what for what, id in ids.items() if id == means]:
        return _named(typed, alias, wanted if wanted in exact else exact[0], means)
    if "kind" not in ids and (several := [mistake for mistake in mistakes if mistake.startswith("Several")]):
        raise KgqaError(several[0])
    if ids:
        return _named(typed, alias, *next(iter(ids.items())))
    if len(Words(means)) > 1 and (result := ask(means)).query is not None:
        return of_phrase(typed, alias, from_json(_query_of(means, result), typed))
    nearest = "".join(
        " The nearest" + mistake.partition(" The nearest")[2] for mistake in mistakes if "nearest" in mistake
    )
    raise KgqaError(f"“{means[:100]}” is no kind, relation or entity, nor a description that is understood.{nearest}")


def _named(typed: TypedGraph, alias: str, what: str, id: str) -> Lesson:
    if what == "kind":
        return with_members(Lesson("kind", alias, typed.schema.kinds[typed.kind_number(id) or 0].name, id), typed)
    if what == "relation":
        return Lesson("relation", alias, " ".join(last_words(typed.relation_words(typed.relation_number(id) or 0))), id)
    return Lesson("entity", alias, typed.graph.text(typed.graph.find(id) or 0), id)


def _counts_until(query: tree.Query, today: str) -> bool:
    return all(node.on == today for node in nodes_of(query) if isinstance(node, tree.Age))


def _check(text: str, what: str, most_words: int) -> None:
    if not Words(text[: limits.MAX_QUESTION]):
        raise KgqaError(f"The {what} has no words.")
    limits.check(text)
    if len(words := Words(text)) > most_words:
        raise KgqaError(f"The {what} has {len(words)} words, and the limit is {most_words}.")


def _check_alias(alias: str) -> None:
    _check(alias, "alias", MAX_NAME_WORDS)
    if STOP_WORDS.issuperset(Words(alias).keys) and not alias.isupper():
        raise KgqaError(f"“{alias}” occurs in too many questions to be an alias.")
