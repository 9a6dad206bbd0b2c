"""Follow-ups that are no whole question: "what about Lyon?", "and under 20?", "and the dearest?", "and the price?"."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from candidates.linking.spans import Span, places_in
from candidates.proposing.meanings import Meaning, nodes_of, rewritten
from candidates.query import tree
from candidates.query.english import to_english
from kg_embed.graph.words import fold, last_words, plural
from kgqa.answering.follow_ups.swaps import IDLE, other_words, swapped
from kgqa.answering.follow_ups.turn import Turn
from kgqa.answering.stand_ins import StandIn, kinds_of, narrowed
from kgqa.results import Result

_QUESTION_WORDS = {"who", "what", "which", "where", "when", "how", "is", "are", "does", "do", "list"}
# A number with only these words says nothing of what is compared with it.
_COMPARING = {"more", "less", "fewer", "than", "over", "under", "above", "below", "before", "after", "since", "between"}
_COMPARING |= {"least", "most", "or", "and", "exactly"}


def answer_fragment(turn: Turn) -> Result | None:
    words, start = turn.words, turn.start
    if turn.last is None or not 0 < start < len(words):
        return None
    if any(name.first < start < name.end for name in turn.names):
        return None  # The opener is part of a name, as in "Just Cause".
    if result := swapped(turn):
        return result
    if words.keys[start] in _QUESTION_WORDS:
        return None
    rest = words.text[words.places[start][0] :].rstrip("?.! ")
    if result := _other_kind(turn, rest):
        return result
    if _has_superlative(turn):
        return _other_extreme(turn, rest) or _unfit(turn, rest)
    if turn.names or turn.said.quantities:
        is_one_name = not turn.said.quantities and all(map(turn.names[0].overlaps, turn.names))
        return _with_condition(turn, rest) or (None if is_one_name else _unfit(turn, rest))
    other = _other_relation(turn, rest)
    if (other is None or other.status == "unsure") and (name := _unknown_name(turn)):
        return Result(words.text, "no_entity", f"The graph has nothing called “{name}”.", unused=[name])
    return other


def _unfit(turn: Turn, rest: str) -> Result:
    return Result(turn.words.text, "unsure", f"“{rest}” does not fit the last question. Ask it in full.", unused=[rest])


def _unknown_name(turn: Turn) -> str | None:
    """The "Lyon" of "and in Lyon?", if the question says no more than that."""
    said = [at for at in range(turn.start, len(turn.words)) if turn.words.keys[at] not in IDLE]
    is_name = said and all(map(turn.words.is_capitalised, said))
    return turn.words.wording(Span(said[0], said[-1] + 1)) if is_name else None


def _other_kind(turn: Turn, rest: str) -> Result | None:
    """As in "and suppliers?" after "How many customers are there?". The last query's English is asked again."""
    plurals, kinds = [plural(kind.name) for kind in turn.typed.schema.kinds], kinds_of(turn.subject, turn.typed)
    if turn.last is None or not kinds or fold(rest) not in map(fold, plurals):
        return None
    old = re.compile(rf"\b{re.escape(plurals[kinds[0]])}\b")
    text, found = old.subn(lambda _: rest, to_english(turn.last, turn.typed))
    return turn.answerer.answer(text, turn.top) if found == 1 else None


def _has_superlative(turn: Turn) -> bool:
    """The "interest" of "and the interest?" is none, if the graph has such a relation."""
    keys, taken = turn.words.keys, places_in(turn.names)
    said = {key for at, key in enumerate(keys) if at not in taken and keys[at - 1] != "at"}
    said = {key for key in said if key.endswith("est") or key in ("most", "least")}
    return bool(said) and any(not any(key in fold(words) for words in turn.typed.relation_words.all()) for key in said)


def _other_extreme(turn: Turn, rest: str) -> Result | None:
    """After the cheapest of some things, "and the dearest?" is about the same things, and not about the cheapest."""
    pool = turn.subject.of if isinstance(turn.subject, tree.Top) else turn.subject
    if pool is None or isinstance(pool, tree.Entity) or not (kinds := kinds_of(pool, turn.typed)):
        return None

    def change(meaning: Meaning) -> Meaning | None:
        has_top = any(isinstance(node, tree.Top) for node in nodes_of(meaning))
        return narrowed(meaning, kinds[0], pool, turn.typed) if has_top else None

    return turn.ask(f"Which  is {rest}?", [StandIn((6, 6), turn.typed.schema.kinds[kinds[0]].name, change)])


def _with_condition(turn: Turn, condition: str) -> Result | None:
    """The last query with one more condition, as in "and in Lyon?" after "How many customers are there?".

    It takes the place of a comparison of the same relation, unless it comes after "only", "just" or "but".
    """
    if turn.last is None or not (kinds := kinds_of(turn.subject, turn.typed)):
        return None
    kind, last, typed = kinds[0], turn.last, turn.typed
    only_narrows = turn.words.keys[turn.start - 1] in ("only", "just", "but")

    def change(meaning: Meaning) -> Meaning | None:
        if not isinstance(meaning, tree.Set) or kind not in kinds_of(meaning, typed):
            return None
        replaced = set() if only_narrows else _compared(meaning)
        kept = rewritten(last, lambda node: node.of if _relation_compared_by(node) in replaced else node)
        return narrowed(kept, kind, meaning, typed)

    wording, compared = f"{plural(typed.schema.kinds[kind].name)} ", _compared(last)
    if len(compared) == 1 and _only_compares(turn):
        wording += f"with {' '.join(last_words(typed.relation_words(typed.relation_number(*compared) or 0)))} "
    return turn.ask(f" {condition}", [StandIn((0, 0), wording, change)])


def _only_compares(turn: Turn) -> bool:
    """As in "and under 20?"."""
    numbers = [quantity.span for quantity in turn.said.quantities]
    others = other_words(turn, numbers)
    is_about_time = any(key in others for key in ("before", "after", "since"))
    has_date = any(isinstance(node, tree.Date) for node in nodes_of(turn.last))
    return bool(numbers and others) and others <= _COMPARING and is_about_time == has_date


def _compared(meaning: Meaning) -> set[str]:
    return set(filter(None, map(_relation_compared_by, nodes_of(meaning))))


def _relation_compared_by(node: Any) -> str | None:
    match node:
        case tree.Keep(where=tree.Compare(tree.Follow(tree.Each(), relation), _, tree.Constant() | tree.Date())):
            return relation
    return None


def _other_relation(turn: Turn, asked: str) -> Result | None:
    """As in "and the price?". Only plain steps are taken."""
    text = f"What is {asked} of it?"

    def plain(change: Callable[[Meaning], Meaning | None]) -> Callable[[Meaning], Meaning | None]:
        return lambda meaning: change(meaning) if all(map(_is_plain, nodes_of(meaning))) else None

    referents = turn.referents((len(text) - 3, len(text) - 1))
    return turn.ask(text, [replace(each, change=plain(each.change)) for each in referents])


def _is_plain(node: Any) -> bool:
    return isinstance(node, tree.Follow | tree.Entity)
