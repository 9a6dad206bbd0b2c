"""Model-written training questions over an invented graph of everyday relations, in words unlike the relations' names.

`kinds.tsv` has a few names for each kind of thing. A row of `relations.tsv` joins two kinds. It gives the names that a
graph might have for the relation (`^` marks one that points the other way), and wordings for each direction, where X
stands for the topic. A wording that starts with "the" refers to the answer, and any other asks for it.
"""

import csv
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from candidates.generation.generator import Generator
from candidates.generation.phrases import Phrases, X
from candidates.words import step_words
from kg_embed.embed import embed_kb
from kg_embed.reading import ReadOptions
from kg_embed.storage.store import MANIFEST, Snapshot
from kgqa.answering.index import Index
from kgqa.ranker.stored import StoredRanker
from kgqa.training import data
from kgqa.training.examples import FactSet, dev_place

DEV_SHARE = 0.1  # Of the kinds, with all their relations.
NODES = 24  # Of each kind.
VALUES = (
    "amount",
    "code",
    "date",
    "duration",
    "level",
    "number",
    "size",
    "temperature",
    "weight",
)  # Nobody asks through one.


def everyday_sets(work: Path, ranker: StoredRanker) -> dict[str, FactSet]:
    """A training set for each way of naming the relations, and a dev set about relations that those lack."""
    rows = _table("relations")
    trained = [row for row in rows if dev_place(row["head"]) >= DEV_SHARE]
    seen, whole = _graph(trained, work / "everyday", ranker), _graph(rows, work / "everyday-dev", ranker)
    sets = {f"everyday-{style}": _questions(seen, trained, 8000, style, (0.6, 0.3, 0.1)) for style in range(4)}
    return sets | {
        "dev/everyday": _questions(whole, [row for row in rows if row not in trained], 600, 0, (0.7, 0.3, 0))
    }


def _questions(index: Index, rows: list[dict], count: int, style: int, hop_shares: tuple[float, ...]) -> FactSet:
    generic, every = data.graph_phrases(index), {row["names"].split(";")[0]: row for row in _table("relations")}
    steps = range(len(index.walker.counts))
    row_of = [every[index.graph.relations["id"][step >> 1].as_py()] for step in steps]
    written = [row_of[step]["backward" if step & 1 else "forward"].replace("X", X) for step in steps]

    def phrases(step: int) -> Phrases:
        own, wordings = generic(step), list(filter(None, written[step].split(";")))
        references = [wording for wording in wordings if wording.startswith("the ")]
        questions = [wording for wording in wordings if wording not in references]
        return replace(own, questions=questions * 12 + own.questions, references=references * 12 + own.references)

    def words(step: int) -> str:
        names = row_of[step]["names"].split(";")
        name = names[style % len(names)]
        return step_words(name.lstrip("^"), bool(step & 1) != name.startswith("^"))

    weights = np.array([(row_of[step] in rows) * written[step].count(X) + 1e-9 for step in steps])
    kinds = [[row_of[step]["head" if step & 1 else "tail"]] for step in steps]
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
        kinds = _table("kinds")
        names = [(f"{k['kind']} {at}", rng.choice(k["names"].split(";"))) for k in kinds for at in range(NODES)]
        folder.mkdir(parents=True, exist_ok=True)
        for name, lines in (("graph.tsv", facts), ("names.tsv", names)):
            (folder / name).write_text("".join("\t".join(line) + "\n" for line in lines), encoding="utf-8")
        embed_kb([folder / "graph.tsv"], folder / "kb", ReadOptions(names=folder / "names.tsv"))
    return Index(Snapshot.open(folder / "kb"), ranker)


def _table(name: str) -> list[dict]:
    with (Path(__file__).parent / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
