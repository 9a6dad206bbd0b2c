"""Inducing kinds: nodes that have the same steps are the same kind of thing.

Steps are taken from the commonest to the rarest. A step whose nodes are mostly new starts a cluster. A step whose nodes
overlap one cluster joins it, and brings in those of its nodes that have no cluster yet.
"""

import math
from dataclasses import dataclass, field

import numpy as np

MAX_CLUSTERS = 300
_LEAST_COSINE = 0.04  # Between a step's nodes and a cluster's. Less overlap than this is put down to shared names.
_LEAST_PURITY = 0.6  # Of a step's nodes that have a cluster, the share that must have the same one.


@dataclass
class Clusters:
    labels: np.ndarray  # (nodes,) the first cluster that a node was put in, or -1
    members: list[list[np.ndarray]] = field(default_factory=list)  # A node may be in more than one cluster.
    steps: list[list[int]] = field(default_factory=list)  # The first of a cluster's steps started it.
    sizes: list[int] = field(default_factory=list)

    def start(self, step: int, nodes: np.ndarray) -> None:
        self.labels[nodes[self.labels[nodes] < 0]] = len(self.sizes)
        self.members.append([nodes])
        self.steps.append([step])
        self.sizes.append(len(nodes))

    def join(self, cluster: int, step: int, new_nodes: np.ndarray) -> None:
        self.labels[new_nodes] = cluster
        self.members[cluster].append(new_nodes)
        self.steps[cluster].append(step)
        self.sizes[cluster] += len(new_nodes)


def induce(sources: dict[int, np.ndarray], last: set[int], node_count: int) -> Clusters:
    """`sources` has each step's nodes. The steps in `last` say little, and only place nodes that no other step does."""
    order = sorted((step for step in sources if len(sources[step])), key=lambda step: -len(sources[step]))
    clusters = _cluster(sources, order, last, node_count)
    for _ in range(3):
        leaders = {steps[0] for steps in clusters.steps if len(steps) > 4} - last
        if not leaders:
            break
        trial = _cluster(sources, [step for step in order if step not in leaders | last], set(), node_count)
        if not (general := {step for step in leaders if _spans_kinds(sources[step], trial)}):
            break
        last = last | general
        clusters = _cluster(sources, order, last, node_count)
    return clusters


def _cluster(sources: dict[int, np.ndarray], order: list[int], last: set[int], node_count: int) -> Clusters:
    clusters = Clusters(np.full(node_count, -1, np.int32))
    mixed = []
    for step in (step for step in order if step not in last):
        nodes = sources[step]
        labels = clusters.labels[nodes]
        is_new = labels < 0
        if is_new.all():
            clusters.start(step, nodes)
            continue
        counts = np.bincount(labels[~is_new])
        best, placed = int(counts.argmax()), counts.sum()
        cosine = counts[best] / math.sqrt(len(nodes) * clusters.sizes[best])
        if placed < len(nodes) / 2 and cosine < _LEAST_COSINE:
            clusters.start(step, nodes)
        elif counts[best] >= _LEAST_PURITY * placed:
            clusters.join(best, step, nodes[is_new])
        else:
            mixed.append(step)
    for step in mixed + [step for step in order if step in last]:
        if len(left := sources[step][clusters.labels[sources[step]] < 0]):
            clusters.start(step, left)
    return clusters


def _spans_kinds(nodes: np.ndarray, without: Clusters) -> bool:
    """Whether a step, such as `located in`, is all that holds together clusters with several steps of their own."""
    labels = without.labels[nodes]
    counts = np.bincount(labels[labels >= 0], minlength=1)
    solid = [count for cluster, count in enumerate(counts) if count > 1 and len(without.steps[cluster]) > 1]
    return len(solid) > 1 and sum(solid) - max(solid) >= 0.2 * len(nodes)
