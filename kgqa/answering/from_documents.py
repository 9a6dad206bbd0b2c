"""Answering from documents: find sentences, have the ranker read the likeliest, follow links, and check the best.

Each step is a linear model over named features. `benchmarks/fit_documents.py` fits their weights.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from candidates.passages.collection import Collection
from candidates.passages.lexical import terms
from candidates.passages.links import EntityLinker
from candidates.passages.passage import Passage
from candidates.passages.question import Asked
from candidates.passages.search import PASSAGES, Search
from candidates.passages.sentences import Candidate, Features, weighed
from kg_embed.errors import KgqaError
from kg_embed.graph.typed import TypedGraph
from kgqa.answering.attention import explain
from kgqa.answering.checking import checked
from kgqa.answering.limits import MAX_LISTED
from kgqa.answering.sentence_confidence import confidence_features
from kgqa.answering.sentence_scorer import SentenceScorer
from kgqa.answering.weighed import Weighed, one_a_passage, sigmoid, softmax
from kgqa.ranker.parallel import in_parallel
from kgqa.ranker.reader import SpanReader
from kgqa.ranker.runtime import TextEmbedder
from kgqa.results import Answer, Link, Result, Source

WEIGHTS = Path(__file__).with_name("document_weights.json")
SURE_LOGIT = math.log(0.75 / 0.25)  # A result is `answered` from a probability of 0.75.
LISTED, _RELATED_PLACES = 8, 3
# The ranker reads sentences until they hold this share of the shortlist's probability, within these bounds.
READ_SHARE, FEWEST_READ, MOST_READ = 0.97, 4, 12
HOP_SOURCES, HOPS_READ = 3, 5
_LEAST_SOURCE = 0.01  # The least probability, against the best sentence's, of one whose links are followed.
_LOW_LOGIT, _HIGH_LOGIT = -2.0, 5.0  # Of the ranker.
_FACTS_USED, _LEAST_FACT = 3, 0.1


class DocumentAnswerer:
    """`links` can be turned off, to measure what entities add."""

    def __init__(
        self,
        collection: Collection,
        scorer: SentenceScorer,
        encoder: TextEmbedder,
        reader: SpanReader | None,
        typed: TypedGraph | None = None,
        links: bool = True,
    ) -> None:
        if collection.part.info["model"] != encoder.config.fact_backbone.sha256:
            raise KgqaError("The documents were indexed by another model. Run `kgqa build-candidates`.")
        self.collection, self.scorer, self.encoder, self.reader = collection, scorer, encoder, reader
        self.graph = typed.graph if typed else None
        self.linker = EntityLinker(collection, typed) if links else None
        self.weights: dict[str, Features] = json.loads(WEIGHTS.read_text(encoding="utf-8"))
        _ = collection.lexicon, typed and typed.names

    def answer(
        self, question: str, top: int | None = None, explained: bool = False, facts: Sequence[Answer] = ()
    ) -> Result:
        """The best sentence of each of the best passages. `facts` are the graph's answers to the same question."""
        count = min(top or LISTED, MAX_LISTED)
        search = self.search(question) if len(self.collection) else None
        if not search or not (ranked := self.weigh(search, count, facts)):
            return Result(question, "unsure", "No documents are indexed.")
        if self.reader:
            ranked = checked(self.reader, search.asked, ranked, self.weights["check"])
        best = ranked[0]
        weights = self.weights["confidence" if self.reader else "unchecked_confidence"]
        logit = weighed(confidence_features(search, ranked), weights)
        confidence = sigmoid(logit)
        answers = [
            self._answer(item, confidence * math.exp(item.logit - best.logit), item is best)
            for item in one_a_passage(ranked)[:count]
        ]
        reason = None if logit >= SURE_LOGIT else "No sentence of the documents clearly answers the question."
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
        direct = self.direct(search, count, likely)
        if not direct:
            return []
        hops = self.hops(search, hop_sources(direct) + _statements(search.asked, likely, direct[0]))
        ranked = sorted(
            direct + self._read_hops(search.asked, hops[:HOPS_READ], direct[0]), key=lambda item: -item.logit
        )
        named = _best_of_named(search.asked, direct, self.collection)
        mentioned = [item for item in hops if not item.features["backward"]]
        return _with_places_for(list(filter(None, [ranked[0].source, *named, *mentioned])), ranked)

    def direct(self, search: Search, count: int = LISTED, facts: Sequence[Answer] = ()) -> list[Weighed]:
        """The sentences that the question itself finds, the likeliest first."""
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
        enough = int(softmax(item.logit for item in shortlist).cumsum().searchsorted(READ_SHARE)) + 1
        read = shortlist[: np.clip(enough, FEWEST_READ, MOST_READ)]
        read += [item for item in _best_of_named(asked, shortlist, self.collection) if item not in read]
        scored = self.scorer.score(asked.text, [item.candidate.reading(asked) for item in read])
        for item, pair in zip(read, scored, strict=True):
            item.scored = pair
        # Where the ranker likes no sentence, the question is probably in other words, and meaning counts for more.
        at_a_loss = sigmoid(_LOW_LOGIT - max(pair.logit for pair in scored))
        for item in shortlist:  # One that was not read is taken to read no better than the worst that was.
            logit = item.scored.logit if item.scored else min(pair.logit for pair in scored)
            item.features = item.features | {"ranker": logit + votes[item], "unread": float(not item.scored)}
            item.features["cosine_at_a_loss"] = item.features["cosine"] * at_a_loss
            item.logit = weighed(item.features, self.weights["sentence"])
        return sorted(shortlist, key=lambda item: -item.logit)

    def hops(self, search: Search, sources: list[Weighed]) -> list[Weighed]:
        """The sentences that these sources link to, the likeliest first."""
        hops = []
        for source in sources:
            for hop in search.hops(source.candidate, self.encoder):
                logit = source.logit + weighed(hop.features, self.weights["hop_shortlist"])
                hops.append(Weighed(hop.target, hop.features, logit, None, hop, source.fact, source))
        return sorted(hops, key=lambda item: -item.logit)

    def _read_hops(self, asked: Asked, hops: list[Weighed], best: Weighed) -> list[Weighed]:
        """A hop's logit is its source's, plus how well the second sentence answers the rest of the question.

        One that could not pass the best sentence however well it read is left unread.
        """

        def settle(item: Weighed, ranker: float) -> None:
            assert item.source
            item.features = item.features | {"ranker": ranker, "source_doubt": -item.source.features["ranker"]}
            item.logit = item.source.logit + weighed(item.features, self.weights["hop"])

        def read(item: Weighed) -> None:
            assert item.hop
            settle(item, _HIGH_LOGIT)
            if self.weights["hop"] and item.logit < best.logit:  # While they are fitted, there are no weights.
                settle(item, _LOW_LOGIT)
                return
            (item.scored,) = self.scorer.score(item.hop.question(asked), [item.candidate.reading(asked)])
            settle(item, item.scored.logit)

        in_parallel(read, hops)
        return hops

    def _answer(self, item: Weighed, score: float, selected: bool) -> Answer:
        candidate, chain = item.candidate.reply(), []
        if hop := item.hop:
            chain = [Link(step.text, _source(step) if step.row >= 0 else None, hop.entity) for step in hop.chain()]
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


def hop_sources(direct: list[Weighed]) -> list[Weighed]:
    best = one_a_passage(direct)[:HOP_SOURCES]
    return [item for item in best if item.scored and item.logit - best[0].logit > math.log(_LEAST_SOURCE)]


def _statements(asked: Asked, facts: list[Answer], best: Weighed) -> list[Weighed]:
    """The graph's answers as sentences to hop from. Each starts level with the best sentence, times its score."""
    statements = []
    for fact in facts:
        text = " ".join(" ".join(triple) + "." for triple in fact.evidence_text[:3]) or fact.text
        passage = Passage("", 0, "", [], None, [text], [0], [0])
        candidate = Candidate(-1, passage, 0, text, {}, asked.weights.keys() & terms(asked.in_own_words(text)))
        statements.append(Weighed(candidate, best.features, best.logit + math.log(fact.score), fact=fact))
    return statements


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
    return list(dict.fromkeys(filter(None, best)))[:_RELATED_PLACES]


def _with_places_for(related: list[Weighed], ranked: list[Weighed]) -> list[Weighed]:
    """Keep the last places of the usual list for passages that the question names or that the best ones mention.

    A question that needs two passages often shares few words with the second. They get the score of the place.
    """
    passages = one_a_passage(ranked)
    if len(passages) <= LISTED:
        return ranked
    leading, floor = passages[: LISTED - _RELATED_PLACES], passages[LISTED - _RELATED_PLACES].logit
    rows = {item.candidate.row for item in leading} | {-1}
    placed = one_a_passage([item for item in related if item.candidate.row not in rows])[:_RELATED_PLACES]
    best = {item.candidate.row: item for item in passages}
    placed = [replace(best.get(item.candidate.row, item), logit=floor) for item in placed]
    at = ranked.index(passages[LISTED - _RELATED_PLACES])
    return ranked[:at] + placed + ranked[at:]


def _source(candidate: Candidate) -> Source:
    passage, at = candidate.passage, candidate.at
    return Source(passage.path, passage.title, passage.page, passage.starts[at], passage.ends[at], passage.headings)
