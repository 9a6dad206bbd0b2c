"""Running the parser through its ONNX export."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from candidates.proposing import beam
from candidates.proposing.actions import Op, Program
from candidates.proposing.context import Context
from candidates.proposing.features import TIES, TRAITS
from candidates.proposing.grammar import Fit, Grammar
from candidates.proposing.meanings import Meaning, repeats_itself
from candidates.proposing.mending import mended
from candidates.proposing.units import in_the_graphs_units
from kgqa.ranker.inputs import pad
from kgqa.ranker.parallel import in_parallel, meanwhile
from kgqa.ranker.parser.inputs import as_bytes, name_ids, question_arrays, question_ids, step_arrays
from kgqa.ranker.runtime import Exported, Session
from kgqa.ranker.stored import StoredRanker

_MOST_PARSES = 8  # Beside those that began with a given start.
_REMEMBERED_QUESTIONS = 64


class Parse(NamedTuple):
    program: Program
    meaning: Meaning
    log_probability: float
    word_odds: np.ndarray  # (words,) the log-odds that the program accounts for each
    part_odds: np.ndarray  # (actions,) the log-odds that the question accounts for each
    unlikely_steps: int
    is_given: bool  # Whether it goes on from one of the given starts.
    is_mended: bool  # Whether the search missed it, and it comes from mending the best.


class Parses(NamedTuple):
    found: list[Parse]  # The likeliest first, each with another meaning.
    none_log_probability: float  # That the schema cannot express the question.
    lacking: np.ndarray  # (words,) the log-odds that the schema has nothing for each


class Parser(Exported):
    def __init__(self, ranker: StoredRanker) -> None:
        super().__init__(ranker, "parser")
        self._schema, self._decoder, self._checker = (
            Session(self._folder / f"{name}.onnx") for name in ("schema", "decoder", "checker")
        )
        self.states = lru_cache(maxsize=_REMEMBERED_QUESTIONS)(self._states)

    def _states(self, question: str) -> np.ndarray:
        """(1, pieces, text). They need no context, so they can be made while the question is linked."""
        return self._encoder(ids=question_ids(self.tokens.encode(question), self.tokens)[None])[0]

    def encode_names(self, texts: Sequence[str]) -> np.ndarray:
        """(names, 2, text): each one's mean state, and the state of its last word piece."""
        encoder = Session(self._folder / "names.onnx")

        def encode(text: str) -> np.ndarray:
            states = encoder(ids=np.trim_zeros(name_ids(text, self.tokens), "b")[None])[0][0]
            return np.stack([states.mean(axis=0), states[-2]]).astype(np.float16)

        distinct = list(dict.fromkeys(texts))
        encoded = dict(zip(distinct, in_parallel(encode, distinct), strict=True))
        return np.stack([encoded[text] for text in texts])

    def parse(
        self,
        context: Context,
        names: np.ndarray,
        ends: np.ndarray,
        starts: Sequence[Program] = (),
        breadth: int = 1,
        foresee: Callable[[Meaning], object] = lambda meaning: None,
    ) -> Parses:
        """`names` and `ends` have a row for each of the context's kinds and relations.

        While the network reads the schema, `foresee` may be called with what each start means if it ends at once.
        """
        grammar, inputs = Grammar(context), self._schema_inputs(context, names, ends)

        def follow_starts() -> None:
            for start in starts:
                if (state := grammar.read((*start, Op.END))) and state.meaning:
                    foresee(state.meaning)

        with meanwhile(follow_starts):
            items, pairs, actions, keys, memory, lacking = self._schema(**inputs)
        padding = inputs["padding"]
        encoded = {"pairs": pairs, "actions": actions, "keys": keys, "memory": memory, "padding": padding}
        carried, fits = np.zeros((4, 1, items.shape[2]), np.float32), dict[Program, np.ndarray]()

        def score(live: list[beam.Partial]) -> np.ndarray:
            nonlocal carried
            steps = step_arrays(grammar, [(partial.program, partial.state) for partial in live])
            fits.update(zip((partial.program for partial in live), steps.fits, strict=True))
            told = {name: array[None].astype(np.int64, copy=False) for name, array in steps._asdict().items()}
            chances, carried = self._decoder(**encoded, **told, carried=carried[:, [p.parent for p in live]])
            return np.where(steps.fits > 0, chances[0], -np.inf)

        programs, chances = _by_meaning(beam.search(grammar, score, starts, breadth), _MOST_PARSES * breadth)
        best = next((program for meaning, program in programs.items() if meaning), None)
        mends = [program for program in mended(grammar, best) if program not in programs.values()] if best else []
        carried = np.zeros_like(carried[:, :1])
        for partial in beam.follow(grammar, score, mends):
            programs.setdefault(partial.state.meaning, partial.program)
            chances.setdefault(partial.state.meaning, partial.log_probability)
        none, end = chances.pop(None), context.word_items.stop
        if not chances:
            return Parses([], none, lacking[0, 1:end])
        word_odds, part_odds = self._checker(
            words=items[:, :end],
            pairs=pairs[:, :end],
            actions=actions,
            word_padding=padding[:, :end],
            programs=pad([programs[meaning] for meaning in chances], -1)[None],
        )
        found = []
        for (meaning, chance), by_word, by_part in zip(chances.items(), word_odds[0], part_odds[0], strict=True):
            program = programs[meaning]
            doubts = sum(
                fits[program[:at]].item(action) % len(Fit) == Fit.UNLIKELY for at, action in enumerate(program)
            )
            is_given = any(program[: len(start)] == start for start in starts)
            odds = by_word[1:], by_part[: len(program)]
            converted = in_the_graphs_units(meaning, context)
            found.append(Parse(program, converted, chance, *odds, doubts, is_given, program in mends))
        found.sort(key=lambda parse: -parse.log_probability)
        return Parses(found, none, lacking[0, 1:end])

    def _schema_inputs(self, context: Context, names: np.ndarray, ends: np.ndarray) -> dict[str, np.ndarray]:
        arrays = question_arrays(context, self.tokens)
        tables = np.zeros((2, 1, len(context), *names.shape[1:]), np.float32)
        tables[0, 0, context.kind_items.start :], tables[1, 0, context.kind_items.start :] = names, ends
        return {
            "states": self.states(context.words.text),
            "piece_words": arrays.piece_words[None],
            "spans": arrays.spans[None],
            "names": tables[0],
            "ends": tables[1],
            "traits": as_bytes(arrays.traits, TRAITS)[None].astype(np.int32),
            "ties": as_bytes(arrays.ties, TIES)[None].astype(np.int32),
            "padding": np.zeros((1, len(context)), np.float32),
        }


def _by_meaning(finished: list[beam.Partial], most: int) -> tuple[dict, dict]:
    """For each meaning, its likeliest program and the log-probability of all of its programs."""
    programs: dict[Meaning | None, Program] = {}
    chances: dict[Meaning | None, float] = {}
    for partial in finished:
        if repeats_itself(meaning := partial.state.meaning):
            continue
        if meaning in programs or partial.protected or len(programs) < most:
            programs.setdefault(meaning, partial.program)
            chances[meaning] = float(np.logaddexp(chances.get(meaning, -np.inf), partial.log_probability))
    return programs, chances
