"""The span reader checks the best sentences of the documents, and may change their order."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from candidates.passages.question import Asked
from candidates.passages.sentences import Candidate, Features, weighed
from kgqa.answering.weighed import Weighed
from kgqa.ranker.parallel import in_parallel
from kgqa.ranker.reader import MOST_SENTENCES, SpanReader

_LEAST_CHECKED = 0.02  # The least probability, against the best sentence's, of one that is checked.
_WIDEST_MARGIN = 16.0


def check_features(reader: SpanReader, asked: Asked, ranked: list[Weighed]) -> list[Features]:
    """What the span reader finds in each of the first few sentences."""
    least = ranked[0].logit + math.log(_LEAST_CHECKED)
    first = [item for item in ranked[:MOST_SENTENCES] if item.logit >= least]
    by_question: dict[str, list[Weighed]] = {}
    for item in sorted(first, key=lambda item: (item.candidate.row, item.candidate.at)):
        by_question.setdefault(item.hop.question(asked) if item.hop else asked.text, []).append(item)

    def read(question: str) -> Iterable[tuple[Weighed, float]]:
        items = by_question[question]
        return zip(items, reader.margins(question, [_in_context(item.candidate, asked) for item in items]), strict=True)

    margins = dict(chain.from_iterable(in_parallel(read, by_question)))
    return [
        {
            "before_the_check": item.logit - ranked[0].logit,
            "margin": float(np.clip(margins[item], -_WIDEST_MARGIN, _WIDEST_MARGIN)),
            "hop": float(item.hop is not None),
        }
        for item in first
    ]


def _in_context(candidate: Candidate, asked: Asked) -> tuple[str, str]:
    """A question in the text is the context of its reply."""
    context, sentence, reply = f"{candidate.context(asked)}:", candidate.standalone, candidate.reply()
    if reply.at != candidate.at:
        context, sentence = f"{context} {candidate.text}", reply.text
    return asked.in_own_words(context), asked.in_own_words(sentence if sentence[-1] in ".?!" else f"{sentence}.")


def checked(reader: SpanReader, asked: Asked, ranked: list[Weighed], weights: Features) -> list[Weighed]:
    """The sentences that are checked share their probability anew, and stay ahead of the others."""
    found = check_features(reader, asked, ranked)
    first, rest = ranked[: len(found)], ranked[len(found) :]
    logits = np.array([weighed(features, weights) for features in found])
    logits += np.logaddexp.reduce([item.logit for item in first]) - np.logaddexp.reduce(logits)
    floor = rest[0].logit if rest else -math.inf
    first = [
        replace(item, features=item.features | {"margin": features["margin"]}, logit=max(logit, floor))
        for item, features, logit in zip(first, found, logits.tolist(), strict=True)
    ]
    return sorted(first, key=lambda item: -item.logit) + rest
