"""The ranker's training questions over an invented graph of everyday relations."""

import random
from pathlib import Path

import numpy as np
from everyday.wordings import VALUES, read_table, with_wordings

from candidates.generation.generator import Generator
from candidates.generation.phrases import Phrases
from candidates.words import step_words
from kg_embed.embed import embed_kb
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.reading import ReadOptions
from kg_embed.storage.store import MANIFEST, Snapshot
from kgqa.answering.index import Index
from kgqa.ranker.stored import StoredRanker
from kgqa.training import data
from kgqa.training.examples import FactSet, dev_place

DEV_SHARE = 0.1  # Of the kinds, with all their relations.
NODES = 24  # Of each kind.


def everyday_sets(work: Path, ranker: StoredRanker) -> dict[str, FactSet]:
    """A training set for each way of naming the relations, and a dev set about relations that those lack."""
    rows = read_table("relations")
    trained = [row for row in rows if dev_place(row["head"]) >= DEV_SHARE]
    seen, whole = _graph(trained, work / "everyday", ranker), _graph(rows, work / "everyday-dev", ranker)
    sets = {f"everyday-{style}": _questions(seen, trained, 8000, style, (0.6, 0.3, 0.1)) for style in range(4)}
    return sets | {
        "dev/everyday": _questions(whole, [row for row in rows if row not in trained], 600, 0, (0.7, 0.3, 0))
    }


def _questions(index: Index, rows: list[dict], count: int, style: int, hop_shares: tuple[float, ...]) -> FactSet:
    generic, every = data.graph_phrases(index), {row["names"].split(";")[0]: row for row in read_table("relations")}
    steps = range(len(index.walker.counts))
    row_of = [every[index.graph.relations["id"][relation_of(step)].as_py()] for step in steps]
    written = [row_of[step]["backward" if is_backward(step) else "forward"] for step in steps]

    def phrases(step: int) -> Phrases:
        return with_wordings(generic(step), written[step])

    def words(step: int) -> str:
        names = row_of[step]["names"].split(";")
        name = names[style % len(names)]
        return step_words(name.lstrip("^"), bool(is_backward(step)) != name.startswith("^"))

    weights = np.array([(row_of[step] in rows) * written[step].count("X") + 1e-9 for step in steps])
    kinds = [[row_of[step]["head" if is_backward(step) else "tail"]] for step in steps]
    generator = Generator(index.walker, list(map(phrases, steps)).__getitem__, kinds.__getitem__, style, weights)
    asked = generator.questions(count, hop_shares)
    sensible = (question for question in asked if not any(kinds[step][0] in VALUES for step in question.path[:-1]))
    return data.graph_set(index, map(data.generated_example, sensible)).renamed(list(map(words, steps)))


def _graph(rows: list[dict], folder: Path, ranker: StoredRanker) -> Index:
    if not (folder / "kb" / MANIFEST).exists():
        rng = random.Random(0)
        facts = [
            (f"{row['head']} {head}", row["names"].split(";")[0], f"{row['tail']} {tail}")
            for row in rows
            for head in rng.sample(range(NODES), NODES * 3 // 4)
            for tail in rng.sample(range(NODES), rng.choice((1, 1, 2)))
        ]
        kinds = read_table("kinds")
        names = [(f"{k['kind']} {at}", rng.choice(k["names"].split(";"))) for k in kinds for at in range(NODES)]
        folder.mkdir(parents=True, exist_ok=True)
        for name, lines in (("graph.tsv", facts), ("names.tsv", names)):
            (folder / name).write_text("".join("\t".join(line) + "\n" for line in lines), encoding="utf-8")
        embed_kb([folder / "graph.tsv"], folder / "kb", ReadOptions(names=folder / "names.tsv"))
    return Index(Snapshot.open(folder / "kb"), ranker)
