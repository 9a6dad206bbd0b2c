"""How sure to be of the first sentence of the documents."""

import math

from candidates.passages.lexical import terms
from candidates.passages.search import Search
from candidates.passages.sentences import Features
from kgqa.answering.weighed import Weighed, softmax


def confidence_features(search: Search, ranked: list[Weighed]) -> Features:
    """What says whether the first sentence is right."""
    asked, best = search.asked, ranked[0]
    shares = softmax(item.logit for item in ranked)
    found = best.candidate.found.union(*(step.found for step in (best.hop.chain() if best.hop else ())))
    lacking = asked.weights.keys() - found
    passage_lacks = lacking.difference(*(other.found for other in search.sentences(best.candidate.row)))
    titles = [set(terms(mention.text)) for mention in asked.mentions if mention.documents]
    margin = best.features.get("margin", 0.0)
    return {
        "bias": 1.0,
        "share": math.log(
            sum(share for share, item in zip(shares, ranked, strict=True) if item.candidate is best.candidate)
        ),
        "ranker": best.features["ranker"],
        "margin": margin,
        "cosine": best.features["rest_cosine" if best.hop else "cosine"],
        "hop": float(best.hop is not None),
        # The rest count against it, since the question seems to ask for something else than the sentence is about.
        "lacks": -asked.share(lacking) * asked.rarity,
        "lacks_though_read_as_answer": -asked.share(lacking) * max(margin, 0),
        "lacks_what_none_has": -asked.share(term for term in lacking if not search.collection.lexicon.has(term)),
        "lacks_a_title": -float(any(title <= lacking for title in titles)),
        "passage_lacks_a_figure": -float(bool(asked.figures & passage_lacks)),
        "passage_lacks_a_name": -len(asked.names & passage_lacks) / max(len(asked.names), 1),
        "gives_no_figure": -float(asked.wants_figure and not best.candidate.features["gives_figure"]),
    }
