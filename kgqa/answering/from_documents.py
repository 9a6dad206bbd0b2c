"""Answering from documents: find sentences, have the ranker read the likeliest, follow links, and weigh it all.

Each step is a linear model over named features. `benchmarks/fit_documents.py` fits their weights.
"""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from candidates.passages.collection import VERSION, Collection
from candidates.passages.lexical import terms
from candidates.passages.links import EntityLinker
from candidates.passages.passage import Passage
from candidates.passages.question import Asked
from candidates.passages.search import PASSAGES, Hop, Search
from candidates.passages.sentences import Candidate, Features, weighed
from kg_embed.errors import KgqaError
from kg_embed.graph.typed import TypedGraph
from kgqa.answering.attention import explain
from kgqa.answering.limits import MAX_LISTED
from kgqa.answering.passage_encoder import PassageEncoder
from kgqa.answering.sentence_scorer import SentenceScorer
from kgqa.ranker.runtime import Scored
from kgqa.results import Answer, Link, Result, Source

WEIGHTS = Path(__file__).with_name("document_weights.json")
SURE = 0.7
LISTED = 8
# The ranker reads sentences until they hold this share of the shortlist's probability, within these bounds.
READ_SHARE, FEWEST_READ, MOST_READ = 0.97, 5, 14
HOP_SOURCES, HOPS_READ = 3, 4
_LEAST_SOURCE = 0.02  # The least probability, against the best sentence's, of one whose links are followed.
_FACTS_USED, _LEAST_FACT = 3, 0.1


@dataclass(eq=False)
class Weighed:
    candidate: Candidate
    features: Features
    logit: float
    scored: Scored | None = None  # If the ranker has read it.
    hop: Hop | None = None
    fact: Answer | None = None  # The graph's answer that it states, or that its hop starts from.
    source: "Weighed | None" = None  # Where its hop starts.


class DocumentAnswerer:
    """`links` can be turned off, to measure what entities add."""

    def __init__(
        self,
        collection: Collection,
        scorer: SentenceScorer,
        encoder: PassageEncoder,
        typed: TypedGraph | None = None,
        links: bool = True,
    ) -> None:
        if (collection.part.info["version"], collection.part.info["model"]) != (VERSION, encoder.model):
            raise KgqaError("The documents were indexed by another model or version. Run `kgqa build-candidates`.")
        self.collection, self.scorer, self.encoder, self.graph = collection, scorer, encoder, typed and typed.graph
        self.linker = EntityLinker(collection, typed) if links else None
        self.weights: dict[str, Features] = json.loads(WEIGHTS.read_text(encoding="utf-8"))
        _ = collection.lexicon, len(collection) and collection.vector_index, typed and typed.names

    def answer(
        self, question: str, top: int | None = None, explained: bool = False, facts: Sequence[Answer] = ()
    ) -> Result:
        """The best sentence of each of the best passages. `facts` are the graph's answers to the same question."""
        count = min(top or LISTED, MAX_LISTED)
        ranked = self.weigh(self.search(question), count, facts) if len(self.collection) else []
        if not ranked:
            return Result(question, "unsure", "No documents are indexed.")
        best = ranked[0]
        confidence = 1 / (1 + math.exp(-weighed(confidence_features(ranked), self.weights["confidence"])))
        answers = [
            self._answer(item, confidence * math.exp(item.logit - best.logit), item is best)
            for item in one_a_passage(ranked)[:count]
        ]
        reason = None if confidence >= SURE else "No sentence of the documents clearly answers the question."
        explanation = explain(self.scorer, best.scored) if explained and best.scored else None
        return Result(question, "unsure" if reason else "answered", reason, answers, explanation=explanation)

    def search(self, question: str) -> Search:
        mentions = self.linker.mentions(question, any_case=True) if self.linker else []
        asked = Asked.of(question, self.encoder(question), self.collection.lexicon, mentions)
        return Search(self.collection, asked, self.linker, self.graph)

    def weigh(self, search: Search, count: int = LISTED, facts: Sequence[Answer] = ()) -> list[Weighed]:
        """Every sentence that was considered, the likeliest first."""
        likely = [fact for fact in facts if fact.kind == "fact" and fact.score > _LEAST_FACT and not fact.predicted]
        likely = likely[:_FACTS_USED] if self.linker else []
        direct = self._direct(search, count, likely)
        sources = [item for item in one_a_passage(direct)[:HOP_SOURCES] if item.scored]
        sources = [item for item in sources if item.logit - direct[0].logit > math.log(_LEAST_SOURCE)]
        if direct:
            sources += self._statements(search.asked, likely, direct[0])
        return sorted(direct + self._hops(search, sources), key=lambda item: -item.logit)

    def _direct(self, search: Search, count: int, facts: list[Answer]) -> list[Weighed]:
        asked = search.asked
        entities = {fact.text: self.linker.named(fact.text) for fact in facts if self.linker}
        found = search.candidates(max(PASSAGES, count), entities.values())
        shortlist = _ordered(found, self.weights["shortlist"])
        if not shortlist:
            return []

        def vote(candidate: Candidate) -> float:
            """What a sentence gains by naming an answer of the graph that the question does not name."""
            named = (f for f in facts if entities[f.text].pattern.search(candidate.text))
            best = max((f.score for f in named if not entities[f.text].pattern.search(asked.text)), default=0.0)
            return best * self.scorer.config.graph_vote * self.scorer.config.calibration["sentences"][0]

        votes = {item: vote(item.candidate) for item in shortlist}
        shortlist.sort(key=lambda item: -item.logit - votes[item])
        enough = int(_softmax(item.logit for item in shortlist).cumsum().searchsorted(READ_SHARE)) + 1
        read = shortlist[: np.clip(enough, FEWEST_READ, MOST_READ)]
        read += [item for item in _best_of_named(asked, shortlist, self.collection) if item not in read]
        logits = self._read(asked, read, [item.candidate.reading(asked) for item in read])
        for item in shortlist:  # One that was not read is taken to read no better than the worst that was.
            logit = item.scored.logit if item.scored else min(logits)
            item.features = item.features | {"ranker": logit + votes[item], "unread": float(not item.scored)}
            item.logit = weighed(item.features, self.weights["sentence"])
        return sorted(shortlist, key=lambda item: -item.logit)

    def _statements(self, asked: Asked, facts: list[Answer], best: Weighed) -> list[Weighed]:
        """The graph's answers as sentences to hop from. Each starts level with the best sentence, times its score."""
        statements = []
        for fact in facts:
            text = " ".join(" ".join(triple) + "." for triple in fact.evidence_text[:3]) or fact.text
            passage = Passage("", 0, "", [], None, [text], [0], [0])
            candidate = Candidate(-1, passage, 0, {}, asked.weights.keys() & terms(asked.in_own_words(text)))
            statements.append(Weighed(candidate, {}, best.logit + math.log(fact.score), fact=fact))
        return statements

    def _hops(self, search: Search, sources: list[Weighed]) -> list[Weighed]:
        """A hop's logit is its source's, plus what the second sentence adds when the ranker reads the two together."""
        hops = []
        for source in sources:
            for hop in search.hops(source.candidate):
                logit = source.logit + weighed(hop.features, self.weights["hop_shortlist"])
                hops.append(Weighed(hop.target, hop.features, logit, None, hop, source.fact, source))
        read = one_a_passage(sorted(hops, key=lambda item: -item.logit))[:HOPS_READ]
        unread = list({item.source: item.source for item in read if item.source and not item.source.scored})
        texts = [item.hop.reading(search.asked) for item in read if item.hop]
        self._read(search.asked, read + unread, texts + [item.candidate.reading(search.asked) for item in unread])
        for item in read:
            assert item.scored and item.source and item.source.scored
            item.features = item.features | {"ranker_gain": item.scored.logit - item.source.scored.logit}
            item.logit = item.source.logit + weighed(item.features, self.weights["hop"])
        return read

    def _read(self, asked: Asked, items: list[Weighed], texts: list[str]) -> list[float]:
        scored = self.scorer.score(asked.text, texts) if texts else []
        for item, pair in zip(items, scored, strict=True):
            item.scored = pair
        return [pair.logit for pair in scored]

    def _answer(self, item: Weighed, score: float, selected: bool) -> Answer:
        candidate, chain = item.candidate, []
        if hop := item.hop:
            steps = dict.fromkeys([hop.source, hop.bridge])
            chain = [Link(step.text, _source(step) if step.row >= 0 else None, hop.entity) for step in steps]
        before, after = self.collection.neighbours(candidate.row, candidate.passage, candidate.at)
        return Answer(
            "sentence",
            f"{self.collection.ids[candidate.row]}.{candidate.at}",
            candidate.text,
            score,
            selected,
            evidence=item.fact.evidence if item.fact else [],
            evidence_text=item.fact.evidence_text if item.fact else [],
            source=_source(candidate),
            before=before,
            after=after,
            chain=chain,
        )


def confidence_features(ranked: list[Weighed]) -> Features:
    """What says whether the first sentence is right. After a hop, both sentences count."""
    best = ranked[0]
    first = (best.source or best).candidate
    own = first.features if first.row >= 0 else best.candidate.features
    shares = _softmax(item.logit for item in ranked)
    return {
        "bias": 1.0,
        "share": math.log(
            sum(share for share, item in zip(shares, ranked, strict=True) if item.candidate is best.candidate)
        ),
        "ranker": best.scored.logit if best.scored else best.features["ranker"],
        "cosine": own["cosine"],
        "leaning": best.candidate.features["leaning"],
        "cover": own["cover"] + best.features.get("adds", 0.0),
        "passage_cover": own["passage_cover"] + best.features.get("passage_adds", 0.0),
        "hop": float(best.hop is not None),
    }


def one_a_passage(ranked: list[Weighed]) -> list[Weighed]:
    best: dict[int, Weighed] = {}
    for item in ranked:
        best.setdefault(item.candidate.row, item)
    return list(best.values())


def _ordered(candidates: list[Candidate], weights: Features) -> list[Weighed]:
    """The likeliest first. A sentence that stands in several copies of a document is kept once."""
    items = [Weighed(candidate, candidate.features, weighed(candidate.features, weights)) for candidate in candidates]
    distinct: dict[tuple[str, str], Weighed] = {}
    for item in sorted(items, key=lambda item: -item.logit):
        distinct.setdefault((item.candidate.passage.caption, item.candidate.text), item)
    return list(distinct.values())


def _best_of_named(asked: Asked, shortlist: list[Weighed], collection: Collection) -> list[Weighed]:
    """The likeliest sentence under each title that the question names."""
    best = (
        next((item for item in shortlist if collection.documents[item.candidate.row] in mention.documents), None)
        for mention in asked.mentions
    )
    return list(dict.fromkeys(filter(None, best)))[:HOPS_READ]


def _softmax(logits: Iterable[float]) -> np.ndarray:
    values = np.fromiter(logits, float)
    return np.exp(values - np.logaddexp.reduce(values))


def _source(candidate: Candidate) -> Source:
    passage, at = candidate.passage, candidate.at
    return Source(passage.path, passage.title, passage.page, passage.starts[at], passage.ends[at], passage.headings)
