"""The shortest chains of facts between two nodes, whichever way each fact points."""

import heapq
from typing import NamedTuple

import numpy as np

from candidates.query.access import Access
from candidates.query.arrays import among, distinct, pack, run_starts, spans, unpack
from candidates.query.limits import Meter


class Chains(NamedTuple):
    best: list[list[int]]  # The nodes of each, from the start to the end.
    total: int  # How many chains are as short.


class ChainFinder:
    """`usable` flags the steps that a chain may take. It must treat a relation's two directions alike."""

    def __init__(self, access: Access, usable: np.ndarray, meter: Meter) -> None:
        self.access, self.graph, self.usable, self.meter = access, access.graph, usable, meter

    def shortest(self, start: int, end: int, most: int) -> Chains:
        """Chains through little-connected nodes come first, since sharing a film says more than sharing a country."""
        layers = self._layers(start, end)
        if not layers:
            return Chains([], 0)
        # From the end backwards: each node's cheapest way to the end, and its number of ways there.
        costs, counts, onward = np.zeros(1), np.ones(1), []
        for layer, following in zip(layers[-2::-1], layers[:0:-1], strict=True):
            here, there = self._links(layer, following)
            starts = run_starts(here).nonzero()[0]
            cheapest = np.minimum.reduceat(costs[there], starts)
            onward.append((here, there, costs[there] - cheapest[here]))
            costs, counts = cheapest + np.log(self.access.degrees(layer)), np.add.reduceat(counts[there], starts)
        onward.reverse()

        # A chain waits with what it costs above the cheapest. Among equals, the longest goes on first.
        waiting, best = [(0.0, -1, [0])], list[list[int]]()
        while waiting and len(best) < most:
            self.meter.allow()
            extra, _, places = heapq.heappop(waiting)
            if len(places) == len(layers):
                best.append([int(layer[place]) for layer, place in zip(layers, places, strict=True)])
                continue
            here, there, extras = onward[len(places) - 1]
            first, last = here.searchsorted([places[-1], places[-1] + 1])
            for link in first + extras[first:last].argsort(kind="stable")[:most]:
                heapq.heappush(waiting, (extra + extras[link], -len(places) - 1, [*places, int(there[link])]))
        return Chains(best, int(min(counts[0], 2**53)))

    def steps_between(self, node: int, other: int) -> list[int]:
        edges = slice(self.graph.offsets[node], self.graph.offsets[node + 1])
        steps = self.graph.steps[edges][self.graph.targets[edges] == other]
        return steps[self.usable[steps]].tolist()

    def _layers(self, start: int, end: int) -> list[np.ndarray]:
        """For each distance from the start, the sorted nodes that lie on a shortest chain. Empty if there is none.

        The search spreads from both ends, always on the side with fewer facts to read.
        """
        sides = [[np.array([node], np.int32)] for node in (start, end)]
        seen = np.zeros((2, len(self.graph.nodes)), bool)
        seen[0, start] = seen[1, end] = True
        middle = sides[0][0][: start == end]
        while not len(middle):
            side = int(self._size(sides[1][-1]) < self._size(sides[0][-1]))
            _, reached = self._neighbours(sides[side][-1])
            if not len(reached := distinct(reached[~seen[side, reached]])):
                return []
            seen[side, reached] = True
            sides[side].append(reached)
            middle = reached[seen[1 - side, reached]]
        for layers in sides:
            layers[-1] = middle
            for at in range(len(layers) - 2, -1, -1):
                layers[at] = layers[at][distinct(self._links(layers[at], layers[at + 1])[0])]
        return sides[0] + sides[1][-2::-1]

    def _links(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair that a fact joins, as sorted positions in the two sorted sets."""
        swapped = self._size(right) < self._size(left)
        near, far = (right, left) if swapped else (left, right)
        which, reached = self._neighbours(near)
        joined = among(reached, far)
        ends = which[joined], far.searchsorted(reached[joined])
        return unpack(distinct(pack(*(ends[::-1] if swapped else ends))))

    def _size(self, nodes: np.ndarray) -> int:
        return int(self.access.degrees(nodes).sum())

    def _neighbours(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.meter.allow(self._size(nodes))
        which, edges = spans(self.graph.offsets[nodes], self.access.degrees(nodes))
        usable = self.usable[self.graph.steps[edges]]
        return which[usable], self.graph.targets[edges[usable]]
