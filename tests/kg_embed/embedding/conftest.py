"""A small graph that TransE can learn: the cells of a grid, related by shifts."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from kg_embed.embed import embed_kb
from kg_embed.reading import ReadOptions
from kg_embed.settings import MODELS, EmbedSettings

SHIFTS = {"/grid/east": (1, 0), "/grid/north": (0, 1), "/grid/north_east": (1, 1), "/grid/far_east": (2, 0)}


@dataclass(frozen=True)
class Grid:
    train: Path
    test: Path
    read: ReadOptions
    settings: EmbedSettings = EmbedSettings(dim=32, epochs=60, negatives=16, threads=1, device="cpu")

    def embed(self, kb, progress=None, **changes):
        return embed_kb(self.train, kb, self.read, replace(self.settings, **changes), progress=progress)


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    folder, cells = tmp_path_factory.mktemp("grid"), list(np.ndindex(13, 13))
    lines = [
        f"c{x}_{y}\t{relation}\tc{x + dx}_{y + dy}\n"
        for x, y in cells
        for relation, (dx, dy) in SHIFTS.items()
        if (x + dx, y + dy) in cells
    ]
    lines = np.random.default_rng(0).permutation(lines)
    (folder / "train.tsv").write_text("".join(lines[40:]))
    (folder / "test.tsv").write_text("".join(lines[:40]))
    names = {"c0_0": "Corner", "c5_5": "Twin", "c12_12": "Twin"}
    (folder / "names.tsv").write_text("".join(f"{id}\t{name}\n" for id, name in names.items()) + "c0_0\tOrigin\n")
    return Grid(folder / "train.tsv", folder / "test.tsv", ReadOptions(names=folder / "names.tsv"))


@pytest.fixture(scope="session")
def embedded(grid, tmp_path_factory):
    """Each model's knowledge base of the grid, made on first use. Do not change them."""
    folder = tmp_path_factory.mktemp("kbs")

    def get(model="TransE"):
        if not (folder / model).exists():
            grid.embed(folder / model, model=model, epochs=60 if model == "TransE" else 8)
        return folder / model

    return get


@pytest.fixture
def kb(embedded, tmp_path):
    return Path(shutil.copytree(embedded(), tmp_path / "kb"))


@pytest.fixture(params=MODELS)
def any_kb(request, embedded, tmp_path):
    return Path(shutil.copytree(embedded(request.param), tmp_path / "kb"))
