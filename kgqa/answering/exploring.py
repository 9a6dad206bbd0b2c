"""What the graph says about one thing, and how it joins two. Neither is a query tree, but each gives a Result."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from candidates.query import tree
from candidates.query.access import access_to
from candidates.query.arrays import run_starts
from candidates.query.chains import ChainFinder
from candidates.query.english import to_english
from candidates.query.evidence import Fact
from candidates.query.limits import Meter, OverBudget
from candidates.query.lookup import choices, namesakes
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.typed import TypedGraph
from kgqa.answering.reporting import BUDGET, FactNames, entity_ids
from kgqa.results import Answer, Result

VALUES_LISTED = 10  # For each relation, unless `top` says otherwise.
CHAINS_LISTED = 5
_PARTS_SHOWN = 6  # Facts that stand in for a node with no name.
_WEAK_CHAINS = 2  # Chains through a shared kind or value that are listed ahead of longer ones.


def by_names(explore: Callable[..., Result], names: list[str], typed: TypedGraph, top: int | None) -> Result:
    """`describe` or `connect`. Of namesakes, the one with the most facts is taken, and `reason` lists the others."""
    found = [namesakes(typed, name) for name in names]
    result = explore("", *(nodes[0] for nodes in found), typed, top=top)
    notes = [
        f"Using {choices(typed, nodes[:1])}, which has the most facts. Also called that: {choices(typed, nodes[1:])}."
        for nodes in found
        if len(nodes) > 1
    ]
    return replace(result, reason=" ".join(filter(None, [result.reason, *notes])) or None)


def describe(question: str, node: int, typed: TypedGraph, score: float = 1.0, top: int | None = None) -> Result:
    """A row for each fact, with up to `top` for each relation. `count` is how many facts the row's relation has."""
    graph, access = typed.graph, access_to(typed)
    rows, evidence, total = _labels(node, typed), list[Fact](), 0
    labels = len(rows)
    nodes: list[int | None] = [None] * labels
    for step, targets in _by_step(node, typed):
        total += len(targets)
        shown = targets[np.argsort(-access.degrees(targets), kind="stable")[: top or VALUES_LISTED]]
        words, values = _step_words(node, step, typed), access.plain(access.value_type(step)[1], shown)
        for target, value in zip(shown.tolist(), values, strict=True):
            parts = _parts(target, node, typed)
            if parts:
                labelled = zip(parts, access.shown(np.array([to for _, to in parts], np.int32)), strict=True)
                value = "; ".join(f"{access.relation_label(relation_of(part[0]))}: {text}" for part, text in labelled)
            rows.append([words, value, len(targets)])
            nodes.append(target)
            evidence += [_fact(node, step, target), *(_fact(target, *part) for part in parts)]

    names = FactNames(typed, [evidence], [node])
    answer = Answer("fact", graph.id(node), names.texts[node], score, True, False, *names.of(evidence))
    return Result(
        question,
        "answered" if total else "no_answer",
        None if total else f"The graph holds no facts about {answer.text}.",
        [answer] if total else [],
        cut=labels + total > len(rows),
        understood=f"the facts about {answer.text}",
        columns=["relation", "value", "count"],
        rows=rows,
        total=labels + total,
        ids=[[None, id, None] for id in entity_ids(typed, nodes, (row[1] for row in rows))],
    )


def _labels(node: int, typed: TypedGraph) -> list[list[Any]]:
    """Rows for what the graph holds about a node beside its facts."""
    graph, kinds = typed.graph, [typed.schema.kinds[kind] for kind in typed.schema.kinds_of(node)]
    edges = slice(graph.offsets[node], graph.offsets[node + 1])
    stated = set(access_to(typed).texts(graph.targets[edges][is_backward(graph.steps[edges]) == 0][:1_000]))
    labels = {
        "graph id": [graph.id(node)],
        "kind": [kind.name for kind in kinds if not kind.declared],
        "description": [graph.nodes["description"][node].as_py()],
        "also called": graph.aliases_of(np.array([node]))["alias"].to_pylist(),
    }
    stated |= {graph.text(node)}
    labels = {label: [text for text in texts if text and text not in stated] for label, texts in labels.items()}
    return [[label, text, len(texts)] for label, texts in labels.items() for text in texts]


def _by_step(node: int, typed: TypedGraph) -> list[tuple[int, np.ndarray]]:
    """A node's steps with their targets. Its kinds come first, and the facts that point to it last."""
    edges = slice(typed.graph.offsets[node], typed.graph.offsets[node + 1])
    steps, targets = typed.graph.steps[edges], typed.graph.targets[edges]
    starts = run_starts(steps).nonzero()[0]
    runs = zip(steps[starts].tolist(), np.split(targets, starts[1:]), strict=False)
    return sorted(runs, key=lambda run: (is_backward(run[0]), typed.schema.role(relation_of(run[0])) != "kind"))


def _step_words(node: int, step: int, typed: TypedGraph) -> str:
    if not is_backward(step):
        label, unit = access_to(typed).relation_label(relation_of(step)), typed.values.unit(relation_of(step))
        return f"{label} ({unit})" if unit else label
    relation = typed.graph.relations["id"][relation_of(step)].as_py()
    return to_english(tree.Follow(tree.Entity(typed.graph.id(node)), relation, True), typed).removeprefix("the ")


def _parts(node: int, described: int, typed: TypedGraph) -> list[tuple[int, int]]:
    """For a node with no name, such as an address or a marriage, the steps and targets that say what it is."""
    if typed.graph.name(node) is not None:
        return []
    runs = [(step, targets[:_PARTS_SHOWN].tolist()) for step, targets in _by_step(node, typed) if not is_backward(step)]
    return [(step, target) for step, targets in runs for target in targets if target != described][:_PARTS_SHOWN]


def connect(
    question: str, start: int, end: int, typed: TypedGraph, score: float = 1.0, top: int | None = None
) -> Result:
    """A row and an answer for each of the shortest chains.

    A shared kind or value says little. If every shortest chain needs one, the shortest that need none follow.
    """
    graph, access, most, meter = typed.graph, access_to(typed), top or CHAINS_LISTED, Meter(BUDGET)
    is_link = np.repeat([typed.schema.role(relation) == "link" for relation in range(len(graph.relations))], 2)
    finder = ChainFinder(access, np.ones_like(is_link), meter)
    chains, total = finder.shortest(start, end, most) if start != end else ([], 0)
    if chains and len(chains[0]) > 2 and not is_link.all():
        try:
            linked = ChainFinder(access, is_link, meter).shortest(start, end, most)
        except OverBudget:  # The shortest chains are still exact.
            linked = None
        if linked and linked.best and len(linked.best[0]) > len(chains[0]):
            ahead = max(_WEAK_CHAINS, most - len(linked.best))
            chains, total = (chains[:ahead] + linked.best)[:most], total + linked.total

    hops = [[(node, finder.steps_between(node, to), to) for node, to in pairwise(chain)] for chain in chains]
    evidence = [[_fact(node, step, to) for node, steps, to in chain for step in steps] for chain in hops]
    names = FactNames(typed, evidence)
    texts = [
        names.texts[start] + "".join(f" {_arrows(steps, names)} {names.texts[to]}" for _, steps, to in chain)
        for chain in hops
    ]
    both = f"{graph.text(start)} and {graph.text(end)}"
    lack = f"{both} are the same thing." if start == end else f"No chain of facts joins {both}."
    return Result(
        question,
        "answered" if chains else "no_answer",
        None if chains else lack,
        [
            Answer("value", text, text, score, True, False, *names.of(facts))
            for text, facts in zip(texts, evidence, strict=True)
        ],
        cut=total > len(chains),
        understood=f"the shortest chains between {both}",
        columns=["chain", "steps"],
        rows=[[text, len(chain)] for text, chain in zip(texts, hops, strict=True)],
        total=total,
    )


def _arrows(steps: list[int], names: FactNames) -> str:
    """Such as "—directed by, written by→"."""
    onward, back = (
        ", ".join(dict.fromkeys(names.words[relation_of(step)] for step in steps if is_backward(step) == direction))
        for direction in (0, 1)
    )
    return " and ".join(filter(None, [onward and f"—{onward}→", back and f"←{back}—"]))


def _fact(node: int, step: int, target: int) -> Fact:
    return (target, relation_of(step), node) if is_backward(step) else (node, relation_of(step), target)
