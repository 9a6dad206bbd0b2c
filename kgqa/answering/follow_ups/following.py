"""Whether a question follows on, and in which way."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from candidates.linking.spans import Words
from candidates.proposing.context import MAX_WORDS
from candidates.query import tree
from candidates.query.json_form import from_json
from candidates.query.limits import BadQuery
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS
from kgqa.answering.follow_ups.fragments import answer_fragment
from kgqa.answering.follow_ups.pronouns import PRONOUNS, answer_pronoun, find_pronoun
from kgqa.answering.follow_ups.turn import Turn, after_opener
from kgqa.answering.lessons.answerer import TaughtAnswerer, doubted, noted
from kgqa.results import Result

# A question of only these words has nothing of its own to ask about: "How many are there?", "Which ones?".
_EMPTY_WORDS = {"are", "were", "is", "there", "that", "of", "they", "them", "those", "these", "ones", "in", "all"}
_COUNTING, _LISTING = (["how", "many"], ["count"]), (["which"], ["who"], ["what"], ["list"], ["show"], ["name"])


def follow_up(answerer: TaughtAnswerer, question: str, previous: Mapping[str, Any], top: int | None) -> Result | None:
    """None for a question that stands by itself. `previous` is the last result's JSON, or some keys of it."""
    keys = Words(question).keys
    counts, lists = (_asks_only(keys[after_opener(keys) :], starts) for starts in (_COUNTING, _LISTING))
    if not (counts or lists or after_opener(keys) or PRONOUNS.intersection(keys)) or len(keys) > MAX_WORDS:
        return None
    if answerer.recogniser.same_wording(question, date.today().isoformat()):
        return None  # It was taught as a whole question.
    turn = Turn(answerer, answerer.spelled_out(question), _last_query(previous, answerer.index.typed), top)
    if (counts or lists) and turn.subject and not isinstance(turn.subject, tree.Entity):
        result: Result | None = turn.run(tree.Count(turn.subject) if counts else turn.subject)
    elif (pronoun := find_pronoun(turn)) is not None:
        result = answer_pronoun(turn, pronoun)
    elif (counts or lists) and STOP_WORDS.union(_EMPTY_WORDS, ["many"]).issuperset(keys):
        result = Result(question, "unsure", "There is no list of things that this could be about.")
    else:
        result = answer_fragment(turn)
    if result is None:
        return None
    if turn.last is None:
        return replace(result, question=question)
    result = noted(replace(result, question=question, follows=True), "This follows on from the last result.")
    return doubted(result, "That was itself a guess.") if previous.get("status") == "unsure" else result


def _asks_only(keys: list[str], starts: tuple[list[str], ...]) -> bool:
    return any(keys[: len(start)] == start and _EMPTY_WORDS.issuperset(keys[len(start) :]) for start in starts)


def _last_query(result: Mapping[str, Any], typed: TypedGraph) -> tree.Query | None:
    """The facts about one thing have no query, and what follows them is about that thing.

    Nothing follows from a query that no longer fits the graph.
    """
    query = result.get("query")
    first: Mapping[str, Any] = next(iter(result.get("answers") or ()), {})
    if query is None and first.get("kind") == "fact":
        query = {"entity": first.get("id")}
    with suppress(BadQuery):
        return None if query is None else from_json(query, typed)
    return None
