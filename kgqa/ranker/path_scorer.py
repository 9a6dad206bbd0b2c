"""Scoring a question against a graph's steps and paths."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from candidates.paths.search import path_score
from candidates.paths.walker import Path
from kg_embed.storage.parts import NewPart
from kgqa.ranker.fact_inputs import STEP_ROWS, FactPairs, fact_inputs, number_steps, pad_paths
from kgqa.ranker.runtime import Exported, Scored, Session, in_parallel
from kgqa.ranker.stored import StoredRanker


@dataclass(frozen=True)
class Encoded:
    ids: np.ndarray  # (tokens,)
    tokens: np.ndarray  # (tokens, width)
    salience: np.ndarray  # (tokens,)
    queries: np.ndarray  # (6, width + 1)
    vector: np.ndarray  # (width + 1,)


@dataclass(frozen=True)
class EncodedSteps:
    """Every step of a graph, encoded once. Step `s` has the rows `starts[s]:starts[s + 1]` of `ids` and `tokens`."""

    starts: np.ndarray
    ids: np.ndarray
    tokens: np.ndarray
    vectors: np.ndarray

    def save(self, part: NewPart) -> None:
        for name, array in vars(self).items():
            part.put_array(name, array)

    @classmethod
    def load(cls, array: Callable[[str], np.ndarray]) -> "EncodedSteps":
        return cls(*map(array, ("starts", "ids", "tokens", "vectors")))


class FactScorer(Exported):
    def __init__(self, ranker: StoredRanker) -> None:
        super().__init__(ranker, "facts")
        self.question = lru_cache(maxsize=512)(self.read)
        self._products = Session(self._folder / "products.onnx")

    def read(self, text: str, knowledge: np.ndarray | None = None) -> Encoded:
        sequence = self.tokens.sequence(text)
        knowledge = np.zeros((STEP_ROWS, self.knowledge_width)) if knowledge is None else knowledge
        tokens, salience, queries, vector = self.encode(sequence, knowledge=knowledge[None].astype(np.float32))
        return Encoded(np.array(sequence.ids), tokens, salience, queries[0], vector[0])

    def salience(self, question: str) -> np.ndarray:
        """(characters,) log-odds of being part of a topic's name."""
        values = np.full(len(question), -10.0)
        by_piece = self.question(question).salience[1:-1]
        for (start, end), value in zip(self.tokens.encode(question).offsets, by_piece, strict=False):
            values[start:end] = value
        return values

    def encode_steps(self, words: Sequence[str], knowledge: np.ndarray) -> EncodedSteps:
        def read(step: int) -> tuple[np.ndarray, ...]:
            encoded = self.read(words[step], knowledge[step])
            return encoded.ids, encoded.tokens.astype(np.float16), encoded.vector

        ids, tokens, vectors = zip(*in_parallel(read, range(len(words))), strict=True)
        starts = np.cumsum([0, *map(len, ids)])
        return EncodedSteps(starts, np.concatenate(ids), np.concatenate(tokens), np.stack(vectors))

    def hop_tables(self, questions: Collection[str], steps: EncodedSteps) -> list[np.ndarray]:
        """For each masked question, its (6, steps) first-stage scores. All are made in one pass over the steps."""
        queries = np.concatenate([read.queries for read in in_parallel(self.question, questions)])
        return np.split(self._products(steps=steps.vectors, queries=queries)[0].T.copy(), len(questions))

    def fits(self, question: str, paths: list[Path], steps: EncodedSteps) -> list[float]:
        """Each path's first-stage score for a masked question."""
        (scores,) = self.hop_tables([question], steps)
        return [path_score(scores, path) for path in paths]

    def score(
        self,
        pairs: list[tuple[str, int, Path, float]],
        steps: EncodedSteps,
        step_knowledge: np.ndarray,
        topics: tuple[np.ndarray, np.ndarray],
    ) -> list[Scored]:
        """Each pair is a masked question, its topic's row in the `topics` table, a path and its first-stage score."""
        texts, topic_rows, paths, first_scores = zip(*pairs, strict=True)
        places = {text: at for at, text in enumerate(dict.fromkeys(texts))}
        questions = [self.question(text) for text in places]
        used_steps, numbered_paths = number_steps(pad_paths(list(paths)))
        step_rows = [slice(*steps.starts[step : step + 2]) for step in used_steps.tolist()]
        asked = np.array([places[text] for text in texts])
        inputs = fact_inputs(
            FactPairs(asked, np.array(topic_rows), numbered_paths, np.array(first_scores, np.float32)),
            [question.ids for question in questions],
            [steps.ids[rows] for rows in step_rows],
            np.concatenate([question.tokens for question in questions] + [steps.tokens[rows] for rows in step_rows]),
            topics,
            step_knowledge[used_steps],
            self.tokens.mask,
        )
        return self.run_head(**inputs)
