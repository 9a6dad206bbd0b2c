"""The last steps of answering from documents: checking the best sentences, and how sure to be of the first."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from candidates.passages.lexical import terms
from candidates.passages.question import Asked
from candidates.passages.search import Hop, Search
from candidates.passages.sentences import Candidate, Features, weighed
from kgqa.ranker.parallel import in_parallel
from kgqa.ranker.reader import MOST_SENTENCES, SpanReader
from kgqa.ranker.runtime import Scored
from kgqa.results import Answer

_LEAST_CHECKED = 0.02  # The least probability, against the best sentence's, of one that is checked.
_WIDEST_MARGIN = 16.0
_RIVALS = 7  # Passages.


@dataclass(eq=False)
class Weighed:
    candidate: Candidate
    features: Features
    logit: float
    scored: Scored | None = None  # If the ranker has read it.
    hop: Hop | None = None
    fact: Answer | None = None  # The graph's answer that it states, or that its hop starts from.
    source: "Weighed | None" = None  # Where its hop starts.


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
            "earlier": item.logit - ranked[0].logit,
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


def confidence_features(search: Search, ranked: list[Weighed]) -> Features:
    """What says whether the first sentence is right."""
    asked, best = search.asked, ranked[0]
    shares = softmax(item.logit for item in ranked)
    found = best.candidate.found.union(*(step.found for step in (best.hop.chain() if best.hop else ())))
    lacking = asked.weights.keys() - found
    passage_lacks = lacking.difference(*(other.found for other in search.sentences(best.candidate.row)))
    others = [item.candidate for item in one_a_passage(ranked)[1 : 1 + _RIVALS]]
    titles = [set(terms(mention.text)) for mention in asked.mentions if mention.documents]
    margin = best.features.get("margin", 0.0)
    return {
        "bias": 1.0,
        "share": math.log(
            sum(share for share, item in zip(shares, ranked, strict=True) if item.candidate is best.candidate)
        ),
        "ranker": best.features["ranker"],
        "margin": margin,
        "margin_near_zero": math.tanh(margin / 4),
        "cosine": best.features["rest_cosine" if best.hop else "cosine"],
        "cover": 1 - best.features["source_lacks"] + best.features["adds"] if best.hop else best.features["cover"],
        "hop": float(best.hop is not None),
        # The rest count against it, since the question seems to ask for something else than the sentence is about.
        "lacks": -asked.share(lacking) * asked.rarity,
        "passage_lacks": -asked.share(passage_lacks),
        "lacks_what_another_has": -max((asked.share(other.found & lacking) for other in others), default=0.0)
        * asked.rarity,
        "lacks_what_none_has": -asked.share(term for term in lacking if not search.collection.lexicon.has(term)),
        "lacks_a_title": -float(any(title <= lacking for title in titles)),
        "lacks_a_figure": -float(bool(asked.figures & lacking)),
        "passage_lacks_a_figure": -float(bool(asked.figures & passage_lacks)),
        "passage_lacks_a_name": -len(asked.names & passage_lacks) / max(len(asked.names), 1),
        "gives_no_figure": -float(asked.wants_figure and not best.candidate.features["gives_figure"]),
    }


def one_a_passage(ranked: list[Weighed]) -> list[Weighed]:
    best: dict[int, Weighed] = {}
    for item in ranked:
        best.setdefault(item.candidate.row, item)
    return list(best.values())


def sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def softmax(logits: Iterable[float]) -> np.ndarray:
    values = np.fromiter(logits, float)
    return np.exp(values - np.logaddexp.reduce(values))
