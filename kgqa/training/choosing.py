"""Tuning the parser on a graph's labels, and choosing by whole answers to held-out ones what is installed."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import torch

from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from kg_embed.progress import Progress
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.index import Index
from kgqa.answering.lessons.query_search import BREADTHS
from kgqa.datasets import FactQuestion
from kgqa.ranker.stored import StoredRanker
from kgqa.training import labels as labelling
from kgqa.training.examples import DEV_SHARE, MOST_DEV, dev_place
from kgqa.training.labels import Label
from kgqa.training.options import DevScore, TrainOptions
from kgqa.training.parsing.adapting import adapt_parser
from kgqa.training.parsing.examples import Labelled

_MOST_SEARCHED = 3000  # The parser's training is too short to see more than these.
_REHEARSALS, _REHEARSALS_HELD_OUT = 400, 0.25
_CHANCE_LOSS = 0.03  # Of the rehearsed questions, which any change of weights may cost.


class GraphLabels:
    """`by_file` is what the user gave. The held-out ones are among those that the network's training holds out."""

    def __init__(
        self, index: Index, start: StoredRanker, by_file: dict[str, list[Label]], seed: int, progress: Progress
    ) -> None:
        self.index, self.start, self.by_file = index, start, by_file
        every = [label for group in by_file.values() for label in group]
        places = sorted({dev_place(label.question.text) for label in every})
        limit = max(min(DEV_SHARE, MOST_DEV / len(every)), places[min(1, len(places) - 1)])
        self.held_out = _split(every, limit)[0]
        searched = random.Random(seed).sample(every, min(len(every), _MOST_SEARCHED))
        found = labelling.with_queries(self._answerer(start), searched, progress, BREADTHS[:1])
        self._chains = {label.question for label in found if _is_chain(label.query)}
        self.found, self.left_out = _split(found, limit)[1], len(searched) - len(found)
        self.guards, self.rehearsed = _split(labelling.rehearsals(index.typed, _REHEARSALS, seed), _REHEARSALS_HELD_OUT)

    def for_the_network(self) -> dict[str, list[FactQuestion]]:
        """It learns paths. Rows that a filter or a count gives would teach it a path that only comes near them."""
        return {
            name: [label.question for label in group if label.question.rows is None or label.question in self._chains]
            for name, group in self.by_file.items()
        }

    def choose(
        self,
        networks: Sequence[StoredRanker],
        rival: StoredRanker,
        options: TrainOptions,
        device: torch.device,
        progress: Progress,
    ) -> tuple[StoredRanker | None, list[DevScore]]:
        """The best of the networks with the tuned parser and with the old one. None if all are worse than `rival`."""
        found, rehearsed = _as_examples(self.found), _as_examples(self.rehearsed)
        tuned = adapt_parser(
            self.start.parser, self.index.typed, found, rehearsed, options.epochs, options.seed, device, progress
        )
        parsers = [*filter(None, [tuned]), self.start.own_parser]
        finalists = [replace(network, own_parser=parser) for network, parser in product(networks, parsers)]
        finalists = [finalist for finalist in finalists if finalist != rival]
        progress("Answering the held-out questions", 0, None)
        before, measured = self._measure(rival), list(map(self._measure, finalists))

        def standing(pair: tuple[float, float]) -> tuple[bool, float]:
            return pair[0] >= before[0] and pair[1] >= before[1] - _CHANCE_LOSS, pair[0]

        after = max(measured, key=standing, default=before)
        scores = [
            DevScore("whole answers", "exact", len(self.found), len(self.held_out), self.left_out, before[0], after[0]),
            DevScore("other forms of question", "exact", len(self.rehearsed), len(self.guards), 0, before[1], after[1]),
        ]
        return finalists[measured.index(after)] if measured and standing(after)[0] else None, scores

    def _measure(self, ranker: StoredRanker) -> tuple[float, float]:
        answerer = self._answerer(ranker)
        return labelling.share_right(answerer, self.held_out), labelling.share_right(answerer, self.guards)

    def _answerer(self, ranker: StoredRanker) -> FactAnswerer:
        index = self.index if ranker == self.index.ranker else Index(self.index.snapshot, ranker, saves=False)
        return FactAnswerer(index, predictions=False)


def _split(labels: list[Label], limit: float) -> tuple[list[Label], list[Label]]:
    """Those that are held out, and the others."""
    return (
        [label for label in labels if dev_place(label.question.text) < limit],
        [label for label in labels if dev_place(label.question.text) >= limit],
    )


def _is_chain(query: tree.Query | None) -> bool:
    return all(isinstance(node, tree.Follow | tree.Entity | tree.Except) for node in nodes_of(query))


def _as_examples(labels: list[Label]) -> list[Labelled]:
    return [Labelled(label.question.text, label.query) for label in labels]
