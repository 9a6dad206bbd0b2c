"""The quality and the speed of `predict`, of predictions inside questions, and of `update`.

python benchmarks/predictions.py links --data $DATA/fb15k-237 --kb KB [--valid] [--split valid]
python benchmarks/predictions.py links --data $DATA/fb15k-237 --kb KB --model RotatE --vectors-alone
python benchmarks/predictions.py mistakes --data $DATA/fb15k-237 --kb KB
python benchmarks/predictions.py questions --data $DATA/metaqa --kb KB
python benchmarks/predictions.py speed --kb KB
python benchmarks/predictions.py update --kb KB

`links`, `mistakes` and `questions` build KB if it is not there. `update` adds facts to KB, so give it a copy.
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from speed import Speed

from candidates.query import tree
from candidates.query.run import run
from kg_embed.graph.arrays import ranges
from kg_embed.graph.splicing import are_stored
from kg_embed.graph.steps import forward, is_backward, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import ReadOptions, read_graph
from kgqa import api
from kgqa.answering.predicted import predicted_answers


@contextmanager
def timed(what):
    """The CPU time includes that of the commands that were run."""
    wall, cpu = time.monotonic(), sum(os.times()[:4])
    yield
    print(f"{what}: {time.monotonic() - wall:.1f} s, and {sum(os.times()[:4]) - cpu:.1f} s of CPU", flush=True)


def embedded(source, folder, **settings):
    if not folder.exists():
        with timed("embedding"):
            api.embed(source, folder, settings=api.EmbedSettings(**settings))
    return api.KnowledgeBase(folder)


def built(source, folder, **settings):
    kb = embedded(source, folder, **settings)
    with timed("fitting the predictor"):
        kb.prepare_predictions()
    return kb


def as_frame(graph, facts):
    nodes, relations = (np.array(table["id"].to_pylist()) for table in (graph.nodes, graph.relations))
    return pd.DataFrame({"head": nodes[facts[:, 0]], "relation": relations[facts[:, 1]], "tail": nodes[facts[:, 2]]})


def links(args):
    train, valid, test = (args.data / f"{name}.txt.gz" for name in ("train", "valid", "test"))
    measured, other = (test, valid) if args.split == "test" else (valid, test)
    settings = {"valid": valid if args.valid else None, "model": args.model}
    if args.vectors_alone:
        embedded(train, args.kb, **settings)
    else:
        built(train, args.kb, **settings)
    with timed("evaluating"):
        print(api.evaluate_links(args.kb, measured, [other], predictions=not args.vectors_alone))


def corrupted(source, seed):
    """One end of 1% of the facts is replaced by another node that stands at that end of the same relation.

    Returns all the facts, and the set of the wrong ones.
    """
    graph, rng = read_graph(source, ReadOptions())[0], np.random.default_rng(seed)
    facts = graph.facts()
    rows = rng.choice(len(facts), len(facts) // 100, replace=False)
    for row in rows:
        end = rng.choice([0, 2])
        others = rng.permutation(np.unique(facts[facts[:, 1] == facts[row, 1], end]))[:50]
        tried = facts[[row] * len(others)]
        tried[:, end] = others
        facts[row] = [*tried[~are_stored(graph, tried) & (tried[:, 0] != tried[:, 2])], facts[row]][0]
    wrong = as_frame(graph, facts[rows][~are_stored(graph, facts[rows])])
    return as_frame(graph, facts), set(wrong.itertuples(index=False, name=None))


def mistakes(args):
    facts, wrong = corrupted(args.data / "train.txt.gz", args.seed)
    kb = built(facts, args.kb)
    with timed("listing"):
        listed = [found.fact in wrong for found in kb.predict(top=len(facts) // 50, unlikely=True).results]
    print(f"Of {len(wrong):,} mistakes, {sum(listed) / len(wrong):.3f} are among the least likely 2% of the facts.")
    print(f"Of the first 100, {sum(listed[:100])} are mistakes.")
    print(f"With --top 100: {sum(found.fact in wrong for found in kb.predict(top=100, unlikely=True).results)}.")


def questions(args):
    """Each question's query is the chain of relations that gives its answers on the whole graph, so no reader errs."""
    whole, rng = read_graph(args.data / "kb.txt.gz", ReadOptions())[0], np.random.default_rng(0)
    kb = built(as_frame(whole, rng.permutation(whole.facts())[: whole.num_facts // 2]), args.kb)
    typed, index = TypedGraph.of(whole), kb.index
    for hops in (1, 2, 3):
        with gzip.open(args.data / f"{hops}-hop-{'test' if args.split == 'test' else 'dev'}.txt.gz", "rt") as file:
            lines = rng.permutation(file.read().splitlines())[: args.sample]
        rows = []
        for text, answers in (line.split("\t") for line in lines):
            gold = set(answers.split("|"))
            query = _query_for(typed, re.search(r"\[(.*)\]", text)[1], hops, gold)
            if query is None:
                continue
            known = index.graph.find(query.without.id) is not None
            exact = [row[0] for row in run(query, index.typed, 1).rows] if known else []
            guesses = predicted_answers(index, query, 1, least=0) if known and not exact else []
            first = str(exact[0]) if exact else guesses[0].text if guesses else None
            rows.append((known, bool(exact), first in gold, guesses[0].score if guesses else 0))
        known, exact, right, chance = np.array(rows).T
        print(f"{hops} hops, {len(rows)} questions, {1 - known.mean():.3f} about an entity that has no facts left")
        print(f"  without predictions: Hits@1 {(before := (exact * right).mean()):.3f}")
        for least in (0, 0.02, 0.05, 0.1, 0.2):
            offered = (chance > least) & (exact == 0)
            after = before + right[offered].sum() / len(rows)
            print(
                f"  from probability {least}: Hits@1 {after:.3f}, {(after - before) / (1 - before):.1%} fewer errors;"
                f" {offered.sum()} offered, at {chance[offered].mean():.2f}, of which {right[offered].mean():.2f} right"
            )


def _query_for(typed, topic, hops, gold):
    """A chain from the topic whose ends, but for the topic, are the gold answers, or come closest to them."""
    graph = typed.graph
    if (start := graph.find(topic)) is None:
        return None
    chains = [(tree.Entity(topic), np.array([start]))]
    for _ in range(hops):
        longer = []
        for query, nodes in chains:
            for step in range(2 * len(graph.relations)):
                sources, targets = typed.pairs(step)
                low, high = sources.searchsorted(nodes), sources.searchsorted(nodes, "right")
                if len(ends := np.setdiff1d(targets[ranges(low, high)], start)):
                    relation = graph.relations["id"][relation_of(step)].as_py()
                    longer.append((tree.Follow(query, relation, bool(is_backward(step))), ends))
        chains = longer
    wanted = np.array([node for name in gold if (node := graph.find(name)) is not None])
    overlaps = [len(np.intersect1d(nodes, wanted)) / len(np.union1d(nodes, wanted)) for _, nodes in chains]
    return tree.Except(chains[np.argmax(overlaps)][0], tree.Entity(topic)) if chains and max(overlaps) > 0.5 else None


def speed(args):
    """The indexes that questions need are built first, so that the time of fitting is what the predictor adds."""
    api.KnowledgeBase(args.kb).prepare(sentences=False)
    kb = built(None, args.kb)
    graph, rng = kb.index.graph, np.random.default_rng(0)
    edges = rng.integers(len(graph.steps), size=args.sample)
    asked = [(graph.id(graph.offsets.searchsorted(at, "right") - 1), int(graph.steps[at])) for at in edges]
    for state in ("first", "warm"):
        times = []
        for id, step in asked:
            started, relation = time.perf_counter(), graph.relations["id"][relation_of(step)].as_py()
            kb.predict(None, relation, id) if is_backward(step) else kb.predict(id, relation)
            times.append(1000 * (time.perf_counter() - started))
        print(f"one prediction, {state}: median {np.median(times):.1f} ms, 95% {np.percentile(times, 95):.1f} ms")
    with timed("a relation's likeliest missing facts"):
        kb.predict(relation=relation)
    with timed("the least likely facts"):
        kb.predict(unlikely=True)
    with timed("the command"):
        command("predict", "--kb", args.kb, "--tail" if is_backward(step) else "--head", id, "--relation", relation)


def update(args):
    """1,000 facts, each with a new entity that has a name. Then a question about one, in a fresh process.

    Last, the same questions go in turn to the states before and after the update.
    """
    command("build-candidates", "--kb", args.kb)
    (before := api.KnowledgeBase(args.kb)).prepare(sentences=False)
    index, rng = before.index, np.random.default_rng()
    graph, relation = index.graph, int(index.typed.by_step.fact_counts[::2].argmax())
    tails = [graph.id(node) for node in rng.choice(index.typed.pairs(forward(relation))[1], 1000)]
    names = ["Zo" + "".join(rng.choice(list("bdfgklmnprstaeiou"), 9)) for _ in tails]
    with tempfile.TemporaryDirectory() as folder:
        id = graph.relations["id"][relation].as_py()
        (file := Path(folder, "new.tsv")).write_text("".join(map(f"{{}}\t{id}\t{{}}\n".format, names, tails)))
        question = f"What is the {index.relation_words(relation).rpartition(': ')[2]} of {names[0]}?"
        with timed("the update and the first answer"):
            with timed("the update"):
                command("update", file, "--kb", args.kb)
            result = json.loads(command("rank", "--kb", args.kb, "--question", question, "--json"))
    print("The answer uses the new fact:", any([names[0], id, tails[0]] in a["evidence"] for a in result["answers"]))
    (after := api.KnowledgeBase(args.kb)).prepare(sentences=False)
    asked = Speed._large_questions(before, args.sample)
    for state in ("first", "warm"):
        times = {before: [], after: []}
        for number, question in enumerate(asked):
            for kb in (before, after) if number % 2 else (after, before):
                started = time.perf_counter()
                kb.ask(question)
                times[kb].append(1000 * (time.perf_counter() - started))
        old, new = (np.percentile(times[kb], [50, 95]).round(1) for kb in (before, after))
        print(f"a question, {state}: the median and 95% are {old} ms before the update, and {new} ms after it")


def command(*arguments):
    line = [sys.executable, "-m", "cli", *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (links, mistakes, questions, speed, update)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--kb", type=Path, required=True)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--valid", action="store_true", help="Embed with the validation split as --valid.")
    parser.add_argument("--model", default="TransE")
    parser.add_argument("--vectors-alone", action="store_true", help="Measure the vectors, with no predictor.")
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--sample", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="Of the mistakes.")
    arguments = parser.parse_args()
    tasks[arguments.task](arguments)
