"""Questions from random walks, with wrong paths made by corrupting the right one (after Bordes et al. 2014)."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from candidates.generation import english
from candidates.generation.phrases import KINDS, WH, Phrases, X, fill, peer_references
from candidates.paths.walker import MAX_HOPS, Constraint, Path, Walker, shared
from kg_embed.graph.steps import opposite
from kg_embed.graph.words import plural

_OTHER = "<y>"
_REQUESTS = ("{wh} is {}", "{wh} are {}", "{wh} are {}", "list {}", "name {}", "tell me {}", "show {}", "{}")
_OPENINGS = ("can you tell me ", "do you know ", "please, ", "i want to know ", "find out ", "so ")
_DROPPABLE = ("the", "is", "are", "that", "was")
_NEGATIVES = 28


@dataclass(frozen=True)
class GeneratedQuestion:
    text: str
    mentions: list[tuple[int, int]]  # The topic's first.
    topic: int
    path: Path
    wrong_paths: list[Path]
    constraint: Constraint | None


class Generator:
    """`phrases` words a step, `kinds` names what it leads to, and `weights` say how often to ask about it."""

    def __init__(
        self,
        walker: Walker,
        phrases: Callable[[int], Phrases],
        kinds: Callable[[int], list[str]],
        seed: int,
        weights: np.ndarray | None = None,
    ) -> None:
        self.walker, self.graph, self.phrases, self.kinds = walker, walker.graph, phrases, kinds
        self.random = random.Random(seed)
        self._weights = np.asarray(walker.counts, float) ** 0.4 if weights is None else weights
        self._cumulative = list(accumulate(self._weights))

    def questions(self, count: int, hop_shares: tuple[float, ...] = (0.36, 0.32, 0.32)) -> Iterator[GeneratedQuestion]:
        """Up to `count`: a graph with few names or few chains gives fewer."""
        for _ in range(3 * count):
            hops = self.random.choices(range(1, MAX_HOPS + 1), hop_shares)[0]
            if question := next(filter(None, (self._question(self._any_step(), hops) for _ in range(6))), None):
                yield question
                if not (count := count - 1):
                    return

    def _question(self, step: int, hops: int) -> GeneratedQuestion | None:
        nodes, path = self._walk(step, hops)
        name = self.graph.name(nodes[0])
        if len(path) < hops or not name or len(name) > 100 or self.walker.mediators[[nodes[0], nodes[-1]]].any():
            return None
        # The words for the path are built from the topic outwards, each step's around those of the steps before.
        text, other, hop = self._introduce(step), None, 0
        while hop < hops:
            last, step = hop + 1 == hops, path[hop]
            peers = (
                [] if last or path[hop + 1] != opposite(step) else peer_references(*map(self.phrases, path[hop:][:2]))
            )
            if peers and self.random.random() < 0.65:
                hop += 1
                pattern = self.random.choice(peers)
                pattern = self._request(pattern) if hop + 1 == hops else pattern
            else:
                if not last and self.walker.to_mediator[step]:
                    hop += 1  # One relation of the two is enough to ask across a mediator.
                    step = self.random.choice((step, path[hop], path[hop]))
                pattern = self._ask(step) if hop + 1 == hops else self.random.choice(self.phrases(step).references)
            text = self._fill(pattern, path[hop]).replace(X, text)
            hop += 1
            several = len(self.graph.follow(nodes[0], path[0])) > 1
            if hop == 1 and hops < MAX_HOPS and several and self.random.random() < 0.3:
                text, other = self._constrain(text, nodes[1], nodes[0], path[0])
        words = [word for word in text.split() if word not in _DROPPABLE or self.random.random() > 0.1]
        opening = self.random.choice(_OPENINGS) if self.random.random() < 0.08 else ""
        names = {X: name} | ({_OTHER: self.graph.text(other.node)} if other else {})
        text, mentions = _place(opening + " ".join(words), names)
        return GeneratedQuestion(text, mentions, nodes[0], path, self._corrupt(nodes, path), other)

    def _walk(self, step: int, hops: int) -> tuple[list[int], Path]:
        middle = self._pick(self.graph.follow(self._pick(self.walker.sources[step]), step))
        nodes = [self._pick(self.graph.follow(middle, opposite(step))), middle]
        path: Path = (step,)
        while len(path) < hops:
            steps = self._steps(nodes[-1])
            tries = self.random.choices(steps.tolist(), self._weights[steps].tolist(), k=2)
            # People ask through a film or an author more than through a year or a gender.
            step = min(tries, key=lambda step: len(self.graph.follow(nodes[-1], step)) // 50)
            if len(self.graph.follow(nodes[-1], step)) > 50 and self.random.random() < 0.7:
                break
            if (
                len(path) == 1
                and self.random.random() < 0.3
                and 1 < len(self.graph.follow(middle, opposite(path[0]))) < 50
            ):
                step = opposite(path[0])
            if (target := self._pick(self.graph.follow(nodes[-1], step))) == nodes[0]:
                break
            nodes.append(target)
            path += (step,)
        return nodes, path

    def _introduce(self, step: int) -> str:
        return f"the {self.random.choice(self.kinds(opposite(step)))} {X}" if self.random.random() < 0.15 else X

    def _ask(self, step: int) -> str:
        phrases, chance = self.phrases(step), self.random.random()
        if chance < 0.2:
            return self._request(self.random.choice(phrases.references))
        question = self.random.choice(phrases.questions)
        if chance < 0.45 and f" {KINDS} " in question and question.startswith(("which", "what")):
            return "how many" + question[question.index(" ") :]
        return question

    def _request(self, reference: str) -> str:
        if reference.startswith(f"the {KINDS} ") and self.random.random() < 0.5:
            start = self.random.choice(("which", "which", "what", "how many", "count the", "the number of"))
            return f"{start} {KINDS} {reference.split(' ', 2)[2].removeprefix('that ')}"
        return self.random.choice(_REQUESTS).format(reference, wh=WH)

    def _constrain(self, text: str, node: int, topic: int, arrival: int) -> tuple[str, Constraint | None]:
        """Also say something else that is true of the node."""
        step = self._pick(self._steps(node))
        other = self._pick(self.graph.follow(node, step))
        name, filters = self.graph.name(other), self.phrases(opposite(step)).filters
        if other == topic or not name or len(name) > 60 or not filters:
            return text, None
        constraint = Constraint(other, (opposite(step),), hop=1)
        kinds = [f" {plural(kind)} " for kind in self.kinds(arrival) if f" {plural(kind)} " in text]
        if kinds and len(self.graph.follow(other, opposite(step))) > 20 and self.random.random() < 0.5:
            return text.replace(kinds[0], f" {_OTHER}{kinds[0]}", 1), constraint
        extra = self.random.choice([*filters, f"in {X}", f"and {X}" if step == opposite(arrival) else f"from {X}"])
        joint = "" if extra.startswith("and") else self.random.choice(("", "", "and"))
        return f"{text} {joint} {extra.replace(X, _OTHER)}", constraint

    def _fill(self, pattern: str, step: int) -> str:
        kinds = self.kinds(step)
        roles = [role for role in self.phrases(step).roles if " " not in role]
        kind = self.random.choice([*kinds * 4, *roles[:1] * 2, "thing" if pattern.startswith("the") else kinds[0]])
        wh = english.QUESTION_WORDS.get(kinds[0], "what") if self.random.random() < 0.7 else "what"
        return fill(pattern, kind, wh)

    def _corrupt(self, nodes: list[int], path: Path) -> list[Path]:
        """Paths that are shorter, longer, reordered, or differ in one step. None is the same walk by another name."""
        near = [self._steps(node) for node in nodes]
        wrong = [path[:hop] for hop in range(1, len(path))] + [path[hop:] for hop in range(1, len(path))]
        wrong += [
            path[::-1],
            tuple(opposite(step) for step in path),
            (*path, opposite(path[-1])),
            (*path, opposite(path[-1]), path[-1]),
        ]
        while len(wrong) < _NEGATIVES + 12:
            hop = self.random.randrange(len(path))
            step, detour = self._pick(near[hop]), self._pick(near[0])
            if self.random.random() < 0.15:
                step = self.random.choice((opposite(path[hop]), self._any_step()))
            same = len(shared(self.graph.follow(nodes[hop], step), np.array([nodes[hop + 1]])))
            replaced = [] if same else [(*path[:hop], step, *path[hop + 1 :])] * 4 + [(*path[:hop], step)]
            longer = [(*path, self._pick(near[-1])), (detour, opposite(detour), path[-1]), (detour, *path)]
            wrong.append(self.random.choice([*replaced, *longer, (*path[:-1], self._pick(near[-2]), path[-1])]))
        self.random.shuffle(wrong)
        return [other for other in dict.fromkeys(wrong) if other != path and len(other) <= MAX_HOPS][:_NEGATIVES]

    def _any_step(self) -> int:
        return self.random.choices(range(len(self._weights)), cum_weights=self._cumulative)[0]

    def _steps(self, node: int) -> np.ndarray:
        return self.walker.steps_of(np.array([node]))

    def _pick(self, items: np.ndarray) -> int:
        return int(items[self.random.randrange(len(items))])


def _place(pattern: str, names: dict[str, str]) -> tuple[str, list[tuple[int, int]]]:
    """Write the names into their slots, and say where each went."""
    places, shift, text = {}, 0, pattern
    for at, slot in sorted((pattern.index(slot), slot) for slot in names):
        start = at + shift
        text = text[:start] + names[slot] + text[start + len(slot) :]
        places[slot] = (start, start + len(names[slot]))
        shift += len(names[slot]) - len(slot)
    return text, [places[slot] for slot in names]
