"""Whether a question asks what a taught one asks.

Embeddings alone would take "the most" for "the least". So the parser is also made to write the taught query for both
questions, and it must find that query about as likely for the new one.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from candidates.proposing.context import Context, choose_context
from candidates.proposing.grammar import MAX_ACTIONS, Grammar
from candidates.proposing.meanings import Meaning, nodes_of
from candidates.proposing.outline import stem
from candidates.proposing.writing import Inexpressible, write_program
from candidates.query import tree
from kg_embed.graph.words import STOP_WORDS
from kgqa.answering.lessons.slots import mentions_in
from kgqa.answering.readings import QuestionReader

# The taught query's log-probability may fall the further, the more alike the two questions are.
_LEAST_SIMILARITY, _FALL_FOR_NEARNESS, _GREATEST_FALL = 0.7, 15.0, 2.0


class Opinion(NamedTuple):
    """What the parser makes of a question, and of a query as its meaning."""

    favourite: Meaning | None
    favourite_log_probability: float
    log_probability: float | None  # None if no program says the query.
    unexplained: frozenset[str]  # The stems of the content words that the query does not account for.


class Paraphrases:
    def __init__(self, reader: QuestionReader) -> None:
        self._reader, self._embed = reader, lru_cache(maxsize=4096)(reader.index.embedder)
        self.opinion = lru_cache(maxsize=1024)(self._opinion)

    def closeness(self, question: Context, taught: str, query: tree.Query, today: str) -> float:
        """Above 0 for a paraphrase. `taught` is the lesson's question, about the same things as the new one."""
        text = question.words.text
        if (nearness := self.similarity(text, taught) - _LEAST_SIMILARITY) < 0:
            return nearness
        new, old = self.opinion(text, query, today), self.opinion(taught, query, today)
        if new.unexplained != old.unexplained:
            return -1.0
        if new.log_probability is None or old.log_probability is None:
            return nearness if new.favourite == old.favourite else -1.0
        fall = old.log_probability - new.log_probability
        return min(_FALL_FOR_NEARNESS * nearness, _GREATEST_FALL) - fall

    def similarity(self, first: str, second: str) -> float:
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
        is_unexplained = (own.word_odds < 0) | (parses.lacking > 0) if own else [True] * len(said.words)
        keys = (key for key, marked in zip(said.words.keys, is_unexplained, strict=True) if marked)
        best = parses.found[0] if parses.found else None
        return Opinion(
            best.meaning if best else None,
            best.log_probability if best else 0.0,
            own.log_probability if own else None,
            frozenset(stem(key) for key in keys if key not in STOP_WORDS),
        )


def _known(numbers: Iterable[int | None]) -> list[int]:
    return [number for number in numbers if number is not None]
