"""A question's candidate readings: a topic, a path from it, and perhaps a second constraint or a missing fact."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from candidates.linking.linker import Link
from candidates.paths.search import MEDIATOR_ANSWER, SLOTS, search_paths
from candidates.paths.walker import Constraint, Path, Walk, Walker, shared
from kg_embed.vectors import Vectors

SHORTLIST = 8
PREDICTIONS = 10
# Log-odds, like the scores of links and paths. They were set on dev questions.
LINK_MARGIN, PATH_MARGIN = 7.0, 10.0
PREDICTED, CONSTRAINED, CONSTRAINT_SALIENCE = -4.0, (2.5, 6.0), -3.5
LEAST_CONSTRAINED = -1.5
PER_LOG_USE = 0.1
_MAX_MENTIONS, _MAX_TOPICS, _BEAM, _CONSTRAINTS = 3, 5, 5, 12
_FIRST_HOPS = np.array([slots[:1] for slots in SLOTS])

HopScores = Callable[[Link], np.ndarray]  # (6, steps) for the question with that link's mention masked


@dataclass(frozen=True, slots=True)
class Reading:
    """`fit` is how well the path fits the question's words, and `prior` is everything else."""

    topic: Link
    path: Path
    fit: float
    prior: float
    constraint: Constraint | None = None
    constraint_link: Link | None = None
    predicted: bool = False
    unsaid: bool = False  # The path's first step enters a mediator, and the question has no words for it.

    @property
    def worded(self) -> Path:
        return self.path[self.unsaid :]

    @property
    def score(self) -> float:
        return self.fit + self.prior


class _Way(NamedTuple):
    """A way in which a second mention could constrain a reading."""

    merit: float
    link: Link
    path: Path
    targets: np.ndarray


def likely_topics(walker: Walker, links: list[Link], hop_scores: HopScores) -> list[Link]:
    """Among namesakes, those that have a relation like the one asked for."""
    close = [link for link in links if link.score >= links[0].score - LINK_MARGIN]
    mentions = list(dict.fromkeys((link.start, link.end) for link in close))[:_MAX_MENTIONS]
    close = [link for link in close if (link.start, link.end) in mentions]
    if len(close) > _MAX_TOPICS:
        close.sort(key=lambda link: -link.score - _first_hop_fits(walker, link, hop_scores(link))[1].max())
    return close[:_MAX_TOPICS]


def propose(
    walker: Walker,
    links: list[Link],
    hop_scores: HopScores,
    predict: bool = True,
    count: int = SHORTLIST,
    margin: float = PATH_MARGIN,
) -> list[Reading]:
    """The readings worth the full ranker's time, best first."""
    topics = likely_topics(walker, links, hop_scores)
    readings: list[Reading] = []
    for link in topics:
        scores = hop_scores(link)
        for via, prior in [(None, link.score), *_mediator_steps(walker, link, scores)]:
            floor = max((reading.score for reading in readings), default=-np.inf) - prior
            for score, path in search_paths(walker, link.node, scores, count, _BEAM, margin, floor, via):
                penalty = MEDIATOR_ANSWER * walker.to_mediator[path[-1]]
                whole = path if via is None else (via, *path)
                readings.append(Reading(link, whole, score - penalty, prior + penalty, unsaid=via is not None))
    plausible = [link for link in links if link.salience > (CONSTRAINT_SALIENCE if link.whole else 0)]
    ways_from = cache(partial(_ways_from, walker, hop_scores))
    readings = [_constrain(walker, reading, plausible, ways_from) for reading in shortlist(readings, 2 * count, margin)]
    if predict:
        readings += filter(None, (_missing_fact(walker, link, hop_scores(link)) for link in topics[:2]))
    return shortlist(readings, count, margin)


def expand(walker: Walker, vectors: Vectors, reading: Reading) -> Walk:
    """A reading's answers. Those of a predicted one are not sorted by number but best first."""
    topic, step = reading.topic.node, reading.path[0]
    if not reading.predicted:
        return walker.walk(topic, reading.path, reading.constraint)
    # Beside the nearest vectors, try what the topic has under relations that lie near the missing one.
    near = [walker.graph.follow(topic, 2 * r + (step & 1))[:50] for r in vectors.near_relations(step >> 1, 3)[0]]
    nodes = np.unique(np.concatenate([vectors.predict(topic, step, 4 * PREDICTIONS)[0], *near]))
    nodes = nodes[nodes != topic]
    # A node that is often this step's target is the right kind of thing, and a likely one.
    uses = np.array([len(walker.graph.follow(node, step ^ 1)) for node in nodes])
    best = nodes[(-vectors.score(topic, step, nodes) - PER_LOG_USE * np.log(uses + 0.1)).argsort()][:PREDICTIONS]
    return Walk(reading.path, [np.array([topic]), best], None, False)


def shortlist(readings: list[Reading], count: int = SHORTLIST, margin: float = PATH_MARGIN) -> list[Reading]:
    ordered = sorted(readings, key=lambda reading: -reading.score)[:count]
    return [reading for reading in ordered if reading.score >= ordered[0].score - margin]


def _first_hop_fits(walker: Walker, link: Link, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A link's steps, and how well each fits as the start of a path of any length."""
    steps = walker.steps_of(np.array([link.node]))
    return steps, scores[_FIRST_HOPS, steps].max(axis=0)


def _mediator_steps(walker: Walker, link: Link, scores: np.ndarray) -> list[tuple[int | None, float]]:
    """Questions seldom word the step into a mediator. These are the likeliest such steps, each with its prior."""
    steps, fits = _first_hop_fits(walker, link, scores)
    best = sorted(zip(*(array[walker.to_mediator[steps]].tolist() for array in (fits, steps)), strict=True))[::-1][:3]
    return [(step, link.score + 0.5 * (fit - best[0][0])) for fit, step in best]


def _constrain(walker: Walker, reading: Reading, links: list[Link], ways_from: Callable[[Link], list[_Way]]) -> Reading:
    """Use another mention of the question, if one of its steps meets the path somewhere."""
    topic = reading.topic  # Two partial matches side by side are more likely one name that the graph lacks.
    others = [x for x in links if not x.overlaps(topic) and (x.run != topic.run or (x.whole and topic.whole))]
    options = sorted((option for link in others[:4] for option in ways_from(link)), key=lambda option: -option.merit)
    layers = walker.walk(topic.node, reading.path).layers if options else []
    for merit, link, path, targets in options[:_CONSTRAINTS]:
        bonus = float(np.clip(others[0].score, *CONSTRAINED)) + merit - options[0].merit
        hop = next((hop for hop in range(1, len(layers)) if len(shared(layers[hop], targets))), None)
        if bonus > LEAST_CONSTRAINED and hop and not any(link.node in layer for layer in layers):
            constraint = Constraint(link.node, path, hop)
            return replace(reading, prior=reading.prior + bonus, constraint=constraint, constraint_link=link)
    return reading


def _ways_from(walker: Walker, hop_scores: HopScores, link: Link) -> list[_Way]:
    """A mention's likeliest steps. One into a mediator may also go on through it."""
    steps, fits = _first_hop_fits(walker, link, hop_scores(link))
    ways = []
    for at in (-fits).argsort()[:_CONSTRAINTS]:
        step, merit = int(steps[at]), 0.5 * float(link.score + fits[at])
        onward = walker.steps_of(walker.reach(link.node, (step,))[:8])[:8].tolist() if walker.to_mediator[step] else []
        # Only to what is particular to a mediator: its year or its type would connect everything.
        paths = [(step,), *((step, s) for s in onward if s != step ^ 1 and 4 * walker.counts[s ^ 1] > walker.counts[s])]
        ways += [_Way(merit - len(path), link, path, walker.reach(link.node, path)) for path in paths]
    return ways


def _missing_fact(walker: Walker, link: Link, scores: np.ndarray) -> Reading | None:
    """The step that fits the question best, if the topic lacks it but is like the nodes that have it."""
    one_hop, own = scores[SLOTS[0][0]], walker.steps_of(np.array([link.node]))
    step = int(one_hop.argmax())
    if one_hop[step] < 0 or step in own or not walker.counts[step]:
        return None
    if not len(shared(own, walker.steps_of(walker.sources[step]))):
        return None
    if any(walker.graph.nodes["literal"][node].as_py() for node in (link.node, walker.sources[step ^ 1, 0])):
        return None  # Literals have no vectors.
    return Reading(link, (step,), float(one_hop[step]), link.score + PREDICTED, predicted=True)
