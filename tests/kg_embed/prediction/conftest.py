"""A made-up town whose facts follow rules, so that it is known what should be predicted."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from kg_embed.embed import embed_kb
from kg_embed.graph.arrays import MemoryPart
from kg_embed.graph.typed import TypedGraph
from kg_embed.prediction.fitting import fit_predictor
from kg_embed.prediction.predictor import Predictor
from kg_embed.settings import EmbedSettings
from kg_embed.vectors import open_vectors

MISTAKE = ("person 7", "lives in", "city 3")


def town_facts():
    """People live in their firm's city and speak its language. Marriage goes both ways. Hobbies follow no rule."""
    rng, facts = np.random.default_rng(0), []
    facts += [(f"firm {n}", "based in", f"city {n % 8}") for n in range(24)]
    facts += [(f"city {n}", "official language", f"language {n % 4}") for n in range(8)]
    for n in range(240):
        person, firm = f"person {n}", n % 24
        facts += [(person, "works for", f"firm {firm}"), (person, "lives in", f"city {firm % 8}")]
        facts += [(person, "speaks", f"language {firm % 4}"), (person, "age", str(20 + n % 50))]
        facts += [(person, "hobby", f"hobby {hobby}") for hobby in rng.choice(12, 1 + n % 2, replace=False)]
        facts += [(person, "married to", f"person {(n + 100) % 200}")] * (n < 200)
    return [MISTAKE if fact[:2] == MISTAKE[:2] else fact for fact in facts]


def write(path, facts):
    path.write_text("".join("\t".join(fact) + "\n" for fact in facts))
    return path


@dataclass(frozen=True)
class Town:
    folder: Path
    stored: list
    missing: list

    def embed(self, name, **settings):
        kb = self.folder / name
        embed_kb(self.folder / "train.tsv", kb, settings=EmbedSettings(dim=32, epochs=30, threads=1, **settings))
        return kb

    @staticmethod
    def fit(kb):
        graph, vectors = open_vectors(kb)
        typed, part = TypedGraph.of(graph), MemoryPart()
        fit_predictor(typed, vectors, part)
        return Predictor(typed, vectors, part), part


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    folder, facts = tmp_path_factory.mktemp("town"), town_facts()
    missing = [(f"person {n}", "lives in", f"city {n % 8}") for n in range(10, 30)]
    missing += [(f"person {n}", "married to", f"person {n + 100}") for n in range(30, 50)]
    missing += [fact for fact in facts if fact[1] == "hobby"][150:270:3]
    stored = [fact for fact in facts if fact not in missing]
    write(folder / "train.tsv", stored), write(folder / "missing.tsv", missing)
    return Town(folder, stored, missing)


@pytest.fixture(scope="session")
def predictor(town):
    return town.fit(town.embed("kb"))[0]
