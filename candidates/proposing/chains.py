"""Chains of steps from a named thing, proposed by the first stage's dot products over the graph's own edges.

The parser sees only a part of a large schema. These chains tell it which part, and compete with what it writes.
"""

from dataclasses import dataclass

import numpy as np

from candidates.linking.mentions import Mention
from candidates.linking.question import Link
from candidates.linking.spans import Words
from candidates.paths.queries import returns_to_topic
from candidates.paths.search import SLOTS, HopScores, search_paths
from candidates.paths.walker import Path, Walker
from candidates.proposing.actions import Op, Program, pointer
from candidates.proposing.context import Context
from kg_embed.graph.steps import is_backward, relation_of

# These only bound the work. The ranking decides among what they let through.
_SPANS, _TOPICS, _CHAINS, _BEAM, _MARGIN = 2, 4, 4, 5, 7.0
_FIRST_HOPS = np.array([slots[:1] for slots in SLOTS])


@dataclass(frozen=True, slots=True)
class Chain:
    link: Link
    path: Path

    def start(self, context: Context) -> Program:
        """Its actions, without an ending."""
        topic = pointer(context.link_items[context.links.index(self.link)])
        program = [topic]
        for hop, step in enumerate(self.path, 1):
            item = context.relation_items[context.relations.index(relation_of(step))]
            program.append(pointer(item, bool(is_backward(step))))
            if returns_to_topic(self.path, hop):
                program += [Op.EXCEPT, topic, Op.END]
        return tuple(program)


def mention_of(link: Link, words: Words) -> Mention:
    return Mention(link.nodes[0], *words.place(link.span))


def likely_topics(links: list[Link], salience: np.ndarray) -> dict[Link, float]:
    """The links of the spans that look most like names, each with its span's summed salience."""
    scores = {link: float(salience[link.span.first : link.span.end].clip(-3, 5).sum()) for link in links}
    close = [link for link in links if scores[link] > scores[links[0]] - _MARGIN]
    spans = list(dict.fromkeys(link.span for link in close))[:_SPANS]
    return {link: scores[link] for link in close if link.span in spans}


def propose_chains(walker: Walker, words: Words, topics: dict[Link, float], hop_scores: HopScores) -> list[Chain]:
    """The best few. Among namesakes, those that have a relation like the one asked for are tried."""
    tables = {link: hop_scores(mention_of(link, words)) for link in topics}

    def first_hop_fits(link: Link) -> dict[int, float]:
        steps = sorted(link.steps)
        return dict(zip(steps, tables[link][_FIRST_HOPS, steps].max(axis=0).tolist(), strict=True))

    found: dict[Chain, float] = {}
    fits = {link: first_hop_fits(link) for link in topics}
    for link in sorted(topics, key=lambda link: -topics[link] - max(fits[link].values()))[:_TOPICS]:
        # Questions seldom word the step into a mediator, so paths may also start beyond one.
        into_mediators = sorted((step for step in link.steps if walker.to_mediator[step]), key=fits[link].__getitem__)
        for via in (None, *into_mediators[::-1][:2]):
            floor = max(found.values(), default=-np.inf) - topics[link]
            for score, path in search_paths(walker, link.nodes[0], tables[link], _CHAINS, _BEAM, _MARGIN, floor, via):
                chain = Chain(link, path if via is None else (via, *path))
                found[chain] = max(found.get(chain, -np.inf), score + topics[link])
    best = sorted(found, key=found.__getitem__, reverse=True)[:_CHAINS]
    return [chain for chain in best if found[chain] > found[best[0]] - _MARGIN]
