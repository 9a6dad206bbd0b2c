"""Answering from the graph: link, propose readings, rank them, and expand the best."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from candidates.linking.linker import Link, Links
from candidates.paths.walker import Walk, shared
from candidates.readings import HopScores, Reading, expand, propose
from candidates.words import MASK
from kg_embed.graph.words import fold
from kgqa.answering import intent
from kgqa.answering.attention import explain
from kgqa.answering.index import Index
from kgqa.answering.limits import MAX_LISTED
from kgqa.ranker.path_scorer import EncodedSteps, FactScorer
from kgqa.ranker.runtime import Scored
from kgqa.results import Answer, Result

SURE, NO_ENTITY = 0.6, 0.9
_IGNORED_NAME = 7.0  # The salience left unused by a reading that halves its probability.
_ECHO = 0.2  # What is left of the probability of a reading whose answer only repeats the question.
_RUNNERS_UP_TO = 5
_COUNT_EVIDENCE = 20


@dataclass(frozen=True)
class Ranked:
    reading: Reading
    probability: float
    scored: Scored
    walk: Walk


class FactAnswerer:
    """`knowledge` and `predictions` can be turned off, to measure what each adds."""

    def __init__(self, index: Index, knowledge: bool = True, predictions: bool = True) -> None:
        self.index, self.graph, self.walker, self.linker = index, index.graph, index.walker, index.linker
        self.scorer, self._knowledge, self._predictions = FactScorer(index.ranker), knowledge, predictions
        self._step_knowledge = index.knowledge.steps if knowledge else index.knowledge.steps * 0

        def encode() -> EncodedSteps:
            words = [index.step_words(step) for step in range(len(self._step_knowledge))]
            return self.scorer.encode_steps(words, self._step_knowledge)

        part = index.derive("steps", f"{self.scorer.key} {knowledge}", lambda part: encode().save(part))
        self.steps = EncodedSteps.load(part.array)

    def link(self, question: str) -> Links:
        return self.linker.link_question(question, self.scorer.salience(question))

    def hop_scores(self, question: str) -> HopScores:
        table = cache(lambda masked: (self.steps.vectors @ self.scorer.question(masked).queries.T).T)
        return lambda link: table(link.mask(question))

    def answer(
        self, question: str, top: int | None = None, explained: bool = False, readings: list[Reading] | None = None
    ) -> Result:
        """`readings` stand in for those that would be proposed."""
        links = self.link(question)
        if readings is None:
            readings = propose(self.walker, links.found, self.hop_scores(question), self._predictions)
        ranked, unknown = self._rank(question, links, readings) if readings else ([], float(not links.found))
        if unknown > NO_ENTITY:
            if reason := intent.unsupported(links.unknown.mask(question) if links.salient else question):
                return Result(question, "unsupported", reason)
            name = question[links.unknown.start : links.unknown.end]
            what = f"called “{name}”" if links.salient else "that the question names"
            return Result(question, "no_entity", f"The graph has nothing {what}.")
        if not ranked:
            return Result(question, "unsure", "No relation of the graph fits the question.")

        best = ranked[0].reading
        wording = _mask_all(question, [best.topic, *self._other_names(links, best)])
        relations = " ".join(self.index.relation_words(step >> 1) for step in best.path).replace(":", "")
        if reason := intent.unsupported(wording, relations):
            return Result(question, "unsupported", reason)
        texts = [self.graph.text(node) for node in ranked[0].walk.answers[:2].tolist()]
        if intent.wants_count(wording, texts, relations) and not best.predicted:
            answers, cut = self._count(ranked)
        else:
            answers, cut = self._list(ranked, top)
        reason = None
        if best.predicted:
            reason = "The graph does not hold this fact. These are predictions from its vectors."
        elif answers[0].kind == "count" and cut:
            reason = "There are too many to count them all. This is a lower bound."
        elif answers[0].score < SURE:
            reason = "No reading of the question clearly fits the graph's entities and relations."
        mention = question[best.topic.start : best.topic.end]
        explanation = explain(self.scorer, ranked[0].scored, mention) if explained else None
        return Result(question, "unsure" if reason else "answered", reason, answers, cut, explanation)

    def _rank(self, question: str, links: Links, readings: list[Reading]) -> tuple[list[Ranked], float]:
        """Readings that have answers, likeliest first, and the probability that the topic is not in the graph."""
        nodes = list({reading.topic.node for reading in readings})
        knowledge, rarity = self.index.knowledge.table(nodes)
        topics = (knowledge * self._knowledge, rarity * self._knowledge)
        pairs = [(r.topic.mask(question), 1 + nodes.index(r.topic.node), r.worded, r.fit) for r in readings]
        scored = self.scorer.score(pairs, self.steps, self._step_knowledge, topics)
        logits, priors = np.array([pair.logit for pair in scored]), np.array([reading.prior for reading in readings])
        no_relation = max(priors.max(), *(reading.topic.score for reading in readings))
        odds = np.r_[logits + priors, no_relation, links.unknown.score + max(logits.max(), 0)]
        probabilities = np.exp(odds - np.logaddexp.reduce(odds))
        ranked: list[Ranked] = []
        asked = set(fold(question))
        for at in (-odds[:-2]).argsort(kind="stable"):
            if ranked and probabilities[at] < (0.02 if readings[at].predicted else 1e-3 * (len(ranked) > 1)):
                continue
            walk = expand(self.walker, self.index.vectors, readings[at])
            if len(walk.answers):
                heeded = 1 / (1 + np.exp(min(self._ignored(links, readings[at]) - _IGNORED_NAME, 50)))
                echo = all(set(fold(self.graph.text(node))) <= asked for node in walk.answers[:3].tolist())
                ranked.append(Ranked(readings[at], float(probabilities[at] * heeded * _ECHO**echo), scored[at], walk))
        return sorted(ranked, key=lambda item: -item.probability), probabilities[-1]

    def _ignored(self, links: Links, reading: Reading) -> float:
        """How much of what looks like names a reading leaves unused. One that the graph knows is surely a name."""
        used = [link for link in (reading.topic, reading.constraint_link) if link]
        unused = [
            link for link in links.found if link.whole and link.salience > 0 and not any(map(link.overlaps, used))
        ]
        if unused and unused[0].node in self.linker.neighbours(reading.topic.node):
            used, unused = [*used, unused[0]], []  # It only says which topic is meant: "Paris, Texas".
        words = [word for word in links.salient if not any(map(word.overlaps, used))]
        # A word that continues the topic's mention counts double: the topic may be only part of the name.
        return sum(word.score * (1 + (word.run == reading.topic.run)) for word in words) + _IGNORED_NAME * bool(unused)

    @staticmethod
    def _other_names(links: Links, reading: Reading) -> list[Link]:
        others = [reading.constraint_link, *(link for link in links.found if link.salience > 0)]
        return [link for link in others if link and not link.overlaps(reading.topic)][:1]

    def _list(self, ranked: list[Ranked], top: int | None) -> tuple[list[Answer], bool]:
        answers: list[Answer] = []
        listed: set[int] = set()
        for place, item in enumerate(ranked):
            nodes, room = item.walk.answers, (top or (_RUNNERS_UP_TO if place else MAX_LISTED)) - len(answers)
            if room <= 0:
                break
            if item.reading.predicted:
                # Zipf's law over ranks. A prediction is never as sure as its reading.
                scores = item.probability * 0.3 / np.arange(1, len(nodes) + 1)
                order = np.arange(len(nodes))
            else:
                scores = np.full(len(nodes), item.probability)
                for other in (other for other in ranked if other is not item and not other.reading.predicted):
                    scores[nodes.searchsorted(shared(nodes, other.walk.answers))] += other.probability
                order = np.lexsort((self.graph.offsets[nodes] - self.graph.offsets[nodes + 1], -scores))
            for at in [at for at in order[: room + len(listed)] if nodes[at] not in listed][:room]:
                selected = not place and not (item.reading.predicted and at)
                answers.append(self._answer(item, int(nodes[at]), float(scores[at]), selected))
                listed.add(nodes[at])
        cut = ranked[0].walk.cut or len(ranked[0].walk.answers) > len(answers)
        return sorted(answers, key=lambda answer: (not answer.selected, -answer.score)), cut

    def _count(self, ranked: list[Ranked]) -> tuple[list[Answer], bool]:
        walk = ranked[0].walk
        count, cut = len(walk.answers), walk.cut
        if len(walk.path) == 1 and not walk.constraint:
            count, cut = len(self.graph.follow(walk.layers[0][0], walk.path[0])), False
        score = sum(item.probability for item in ranked if np.array_equal(item.walk.answers, walk.answers))
        shown = [self._answer(ranked[0], node, score, True) for node in walk.answers[:_COUNT_EVIDENCE].tolist()]
        facts = {fact: text for a in shown for fact, text in zip(a.evidence, a.evidence_text, strict=True)}
        counted = replace(shown[0], kind="count", id=str(count), text=str(count))
        return [replace(counted, evidence=list(facts), evidence_text=list(facts.values()))], cut

    def _answer(self, item: Ranked, node: int, score: float, selected: bool) -> Answer:
        graph, facts = self.graph, self.walker.evidence(item.walk, node)
        ids = [(graph.id(h), graph.relations["id"][r].as_py(), graph.id(t)) for h, r, t in facts]
        texts = [(graph.text(h), self.index.relation_words(r).rpartition(": ")[2], graph.text(t)) for h, r, t in facts]
        return Answer(
            "fact", graph.id(node), graph.text(node), min(score, 1.0), selected, item.reading.predicted, ids, texts
        )


def _mask_all(question: str, links: list[Link]) -> str:
    """Numbers stay, since "after 1990" is a comparison whether or not 1990 is in the graph."""
    for link in sorted(links, key=lambda link: -link.start):
        if not question[link.start : link.end].isdigit():
            question = question[: link.start] + MASK + question[link.end :]
    return question
