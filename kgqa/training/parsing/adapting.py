"""Fine-tuning a parser on one graph's labelled questions, without letting it forget other kinds of question."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import torch

from kg_embed.graph.typed import TypedGraph
from kg_embed.progress import Progress
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.ranker.parser.stored import StoredParser
from kgqa.training.parsing.corpus import Corpus
from kgqa.training.parsing.examples import Labelled, parse_set
from kgqa.training.parsing.loop import ParseSchedule, fit_parser

_BATCH, _EPOCHS, _STEPS = 16, 6.0, (30, 400)
_LEARNING_RATE = 3e-4
_REHEARSED_SHARE = 0.25


def adapt_parser(
    start: StoredParser,
    typed: TypedGraph,
    questions: Sequence[Labelled],
    rehearsed: Sequence[Labelled],
    epochs: float | None,
    seed: int,
    device: torch.device,
    progress: Progress,
) -> StoredParser | None:
    """It keeps the judge of `start`. None if no program says any of the questions' queries."""
    network, today = ParserNetwork.load(start).to(device), date.today().isoformat()
    sets = {
        name: parse_set(typed, labelled, network.tokens, today, seed)
        for name, labelled in (("labelled", questions), ("rehearsed", rehearsed))
    }
    if not (count := len(sets["labelled"].examples)):
        return None
    shares = {"labelled": 1 - _REHEARSED_SHARE} | (
        {"rehearsed": _REHEARSED_SHARE} if sets["rehearsed"].examples else {}
    )
    steps = np.ceil(epochs * count / _BATCH) if epochs else np.clip(_EPOCHS * count / _BATCH, *_STEPS)
    corpus = Corpus({name: [sets[name]] for name in shares}, start.config, str(device))
    fit_parser(network, corpus, shares, ParseSchedule(int(steps), _BATCH, _LEARNING_RATE, 0, seed), progress=progress)
    return replace(network.stored(), judge=start.judge)
