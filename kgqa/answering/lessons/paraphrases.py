"""Whether a question asks what a taught one asks.

Embeddings alone would take "the most" for "the least". So the parser is also made to write the taught query for both
questions, and it must find that query about as likely for the new one.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from candidates.linking.quantities import Bound
from candidates.proposing.context import choose_context
from candidates.proposing.grammar import MAX_ACTIONS, Grammar
from candidates.proposing.meanings import Meaning, nodes_of
from candidates.proposing.outline import stem
from candidates.proposing.writing import Inexpressible, write_program
from candidates.query import tree
from candidates.query.english import to_english
from kg_embed.graph.words import STOP_WORDS, fold
from kgqa.answering.lessons.slots import mentions_in
from kgqa.answering.readings import QuestionReader

# The taught query's log-probability may fall the further, the more alike the two questions are.
_LEAST_SIMILARITY, _FALL_FOR_NEARNESS, _GREATEST_FALL = 0.6, 10.0, 2.5
_UNKNOWN_FALL = 1.0  # Where the parser cannot write the taught query, but misreads both questions in the same way.
_SYNONYMS = 0.7  # The similarity of two words from which one may stand for the other.
# A question is taught because the parser misread it, so the parser alone cannot be trusted to tell these apart.
_OPPOSITES = (
    (
        "most highest largest biggest greatest longest maximum max best top",
        "least fewest lowest smallest cheapest shortest minimum min worst bottom",
    ),
    (
        "more higher larger bigger greater longer over above after",
        "less fewer lower smaller shorter under below before",
    ),
    ("first earliest oldest", "last latest newest youngest"),
    ("ascending increasing", "descending decreasing reverse"),
    ("average mean", "total sum"),
)
_NEGATIONS = frozenset(("not", "no", "never", "none", "without", "except", "t"))  # "t" is the end of "don't".


class Opinion(NamedTuple):
    """What the parser makes of a question, and of a query as its meaning."""

    favourite: Meaning | None
    log_probability: float | None  # None if no program says the query.
    unexplained: frozenset[str]  # The stems of content words that the query, or else the favourite, leaves out.
    numbers: frozenset[Bound]  # Those in the question, but for "one", which is seldom a number.


class Paraphrases:
    def __init__(self, reader: QuestionReader) -> None:
        self._reader, self._embed = reader, lru_cache(maxsize=4096)(lambda text: reader.index.embedder(text))
        self._opinion_of = lru_cache(maxsize=1024)(self._opinion)

    def closeness(self, text: str, taught: str, query: tree.Query, today: str) -> float:
        """Above 0 for a paraphrase. `taught` is the lesson's question, about the same things as `text`."""
        if _are_opposed(set(fold(text)), set(fold(taught))) or self._swaps_a_word(fold(text), fold(taught)):
            return -1.0
        if self._adds_a_kind(text, f"{taught} {to_english(query, self._reader.index.typed)}"):
            return -1.0
        if (nearness := self._similarity(text, taught) - _LEAST_SIMILARITY) < 0:
            return nearness
        new, old = self._opinion_of(text, query, today), self._opinion_of(taught, query, today)
        if new.unexplained != old.unexplained or not new.numbers <= old.numbers:
            return -1.0
        if new.log_probability is not None and old.log_probability is not None:
            fall = old.log_probability - new.log_probability
        elif new.favourite == old.favourite:
            fall = _UNKNOWN_FALL
        else:
            return -1.0
        return min(_FALL_FOR_NEARNESS * nearness, _GREATEST_FALL) - fall

    def _adds_a_kind(self, text: str, taught: str) -> bool:
        """As "the most orders of" does to "the most of", if the graph has orders."""
        added = set(map(stem, fold(text))) - set(map(stem, fold(taught)))
        return any(kind.declared and stem(kind.name) in added for kind in self._reader.index.typed.schema.kinds)

    def _swaps_a_word(self, first: list[str], second: list[str]) -> bool:
        """Whether all that differs is one word for another of its own meaning, as in "how deep" and "how tall".

        The first word is left out, since it may be any of "list", "show" and their like.
        """
        one, other = ({stem(key): key for key in keys[1:] if key not in STOP_WORDS} for keys in (first, second))
        lost, gained = (
            [ours[root] for root in ours.keys() - theirs.keys()] for ours, theirs in ((one, other), (other, one))
        )
        if not len(lost) == len(gained) == 1:
            return False
        if not _neighbours(first, *lost) & _neighbours(second, *gained):
            return False
        are_alike = any({*lost, *gained} <= set(side.split()) for pair in _OPPOSITES for side in pair)
        return not are_alike and self._similarity(*lost, *gained) < _SYNONYMS

    def _similarity(self, first: str, second: str) -> float:
        return float(self._embed(first) @ self._embed(second))

    def _opinion(self, text: str, query: tree.Query, today: str) -> Opinion:
        reader, typed, nodes = self._reader, self._reader.index.typed, list(nodes_of(query))
        said = mentions_in(reader, text, today)
        relations = _known(typed.relation_number(node.relation) for node in nodes if isinstance(node, tree.Follow))
        kinds = _known(typed.kind_number(node.kind) for node in nodes if isinstance(node, tree.All))
        context = choose_context(reader.outline, said.words, said.links, said.quantities, today, None, relations, kinds)
        programs, meaning = [], None
        with suppress(Inexpressible):
            program = write_program(query, context)
            if len(program) <= MAX_ACTIONS and (state := Grammar(context).read(program)):
                programs, meaning = [program], state.meaning
        parses = reader.parser.parse(context, *reader.schema_vectors(context), programs)
        own = next((parse for parse in parses.found if parse.meaning == meaning), None)
        best = parses.found[0] if parses.found else None
        checked = own or best
        is_unexplained = (checked.word_odds < 0) | (parses.lacking > 0) if checked else [True] * len(said.words)
        keys = (key for key, marked in zip(said.words.keys, is_unexplained, strict=True) if marked)
        return Opinion(
            best.meaning if best else None,
            own.log_probability if own else None,
            frozenset(stem(key) for key in keys if key not in STOP_WORDS),
            frozenset(quantity.low for quantity in said.quantities if quantity.whole_number != 1),
        )


def _are_opposed(first: set[str], second: set[str]) -> bool:
    """Whether only one of two sets of words has a negation, or they take different sides of a pair of opposites."""
    for pair in _OPPOSITES:
        one, other = ([not words.isdisjoint(side.split()) for side in pair] for words in (first, second))
        if any(one) and any(other) and one != other:
            return True
    return _NEGATIONS.isdisjoint(first) != _NEGATIONS.isdisjoint(second)


def _neighbours(keys: list[str], key: str) -> set[tuple[int, str]]:
    at = keys.index(key)
    return {(-1, keys[at - 1]), (1, [*keys, ""][at + 1])}


def _known(numbers: Iterable[int | None]) -> list[int]:
    return [number for number in numbers if number is not None]
