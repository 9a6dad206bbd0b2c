"""Write a seeded synthetic graph of FB5M's shape: graph.tsv, names.tsv and held-out.tsv.

    python benchmarks/synthetic.py FOLDER [--scale 0.1] [--catalogue]

The planted structure: an entity has a type and a cell of a 3-D lattice, shared with about 37 others. A relation leads
from one type to another and shifts the cell, which is a translation. Within a cell a few entities get most of the
edges. Some relations round the cell to a coarse grid, which makes hubs of every size.

--catalogue also writes catalogue.tsv, which gives a million entities a kind, a price, a date and a department.
"""

import argparse
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

ENTITIES, RELATIONS, FACTS = 4_904_397, 7_523, 22_441_880
HELD_OUT, PRODUCTS = 5_000, 1_000_000
_words = str.split
TYPES = _words(
    "person film album book city company team river school game song artist building species award event ship "
    "language mountain newspaper play painting drug planet station museum island party bridge dish airport "
    "festival "
)
QUALIFIERS = _words("main original former current first latest official notable regional honorary joint rival ")
ROLES = _words(
    "owner founder author location genre sponsor member producer designer partner source successor publisher "
    "category director supplier subject neighbour patron editor "
)


@dataclass(frozen=True)
class Synthetic:
    facts: np.ndarray  # (facts, 3) int32, distinct and shuffled; every entity and relation occurs
    held_out: np.ndarray  # (HELD_OUT, 3), none of them among the facts
    entities: int


def generate(scale: float = 1.0, seed: int = 0) -> Synthetic:
    rng = np.random.default_rng(seed)
    entities, wanted, types = round(ENTITIES * scale), round(FACTS * scale), len(TYPES)
    side = max(2, round((entities / types / 37) ** (1 / 3)))
    lattice, layer = (side,) * 3, types * side**3  # entity = rank * layer + cell * types + type
    tail_type, shift = rng.integers(types, size=RELATIONS), rng.integers(-1, 2, (3, RELATIONS), np.int32)
    grain = rng.choice([1, 2, 4, 8, side], RELATIONS, p=[0.6, 0.15, 0.1, 0.1, 0.05])
    tail_type[:8], grain[:8] = 0, side  # The largest hub, like Freebase's /common/topic.

    def skewed(limit: int, size: int) -> np.ndarray:
        """Zipf's law over range(limit)."""
        return ((limit + 1) ** rng.random(size)).astype(np.int64) - 1

    def draw(heads: np.ndarray, relations: np.ndarray | None = None) -> np.ndarray:
        if relations is None:
            relations = skewed(RELATIONS // types, len(heads)) * types + heads % types
        point = np.array(np.unravel_index(heads % layer // types, lattice), np.int32) + shift[:, relations]
        coarse = grain[relations]
        cell = np.ravel_multi_index(point.clip(0, side - 1) // coarse * coarse, lattice)
        rank = np.where(coarse > 1, 0, skewed(entities // layer, len(heads)))
        return (heads * RELATIONS + relations) * entities + rank * layer + cell * types + tail_type[relations]

    every_relation = np.arange(RELATIONS)
    required = np.unique(np.r_[draw(np.arange(entities)), draw(every_relation, every_relation)])
    extra = np.concatenate([draw((entities * rng.random(wanted // 8) ** 2).astype(np.int64)) for _ in range(9)])
    extra.sort()
    extra = extra[np.r_[True, extra[1:] != extra[:-1]]]
    extra = rng.permutation(extra[required[required.searchsorted(extra) % len(required)] != extra])
    keys = np.r_[extra[:HELD_OUT], rng.permutation(np.r_[required, extra[HELD_OUT:]][:wanted])]
    renumber = rng.permutation(entities).astype(np.int32)
    relations = (keys // entities % RELATIONS).astype(np.int32)
    facts = np.stack([renumber[keys // entities // RELATIONS], relations, renumber[keys % entities]], axis=1)
    return Synthetic(facts[HELD_OUT:], facts[:HELD_OUT], entities)


def make_names(count: int, rng: np.random.Generator) -> pa.Array:
    """One to three invented words, the common ones far more often, so that many names are shared."""
    syllables = ["".join(letters) for letters in product("bdfghklmnprstvz", "aeiou", ["", "n", "r", "l"])]
    words = pa.array(["".join(rng.choice(syllables, rng.integers(2, 4))).title() for _ in range(200_000)])
    parts = [
        words.take(pa.array((len(words) * rng.random(count) ** 4).astype(np.int64), mask=rng.random(count) > present))
        for present in (1.0, 0.8, 0.35)
    ]
    return pc.binary_join_element_wise(*parts, " ", null_handling="skip")


def make_catalogue(ids: pa.Array, rng: np.random.Generator) -> list[pa.Array]:
    """The heads, relations and tails of four facts about each id."""
    tails = {
        "type": ["product"] * len(ids),
        "price": [f"${cents / 100:.2f}" for cents in rng.integers(100, 100_000, len(ids)).tolist()],
        "launched": (np.datetime64("1995-01-01") + rng.integers(11_000, size=len(ids))).astype(str).tolist(),
        "department": [f"department {number}" for number in (1_000 * rng.random(len(ids)) ** 2).astype(int).tolist()],
    }
    columns = [ids] * len(tails), [pa.repeat(name, len(ids)) for name in tails], list(map(pa.array, tails.values()))
    return list(map(pa.concat_arrays, columns))


def write(folder: Path, scale: float = 1.0, seed: int = 0, catalogue: bool = False) -> None:
    graph = generate(scale, seed)
    digits = np.frombuffer(b"0123456789bcdfghjklmnpqrstvwxyz_", np.uint8)
    codes = digits[np.arange(graph.entities)[:, None] >> np.arange(20, -1, -5) & 31].view("S5").ravel()
    ids = pc.binary_join_element_wise("/m/0", pa.array(codes.tolist(), pa.string()), "")
    relations = pa.array([f"/synthetic/{t}/{q}_{role}" for q, role, t in product(QUALIFIERS, ROLES, TYPES)][:RELATIONS])
    folder.mkdir(parents=True, exist_ok=True)

    def put(name: str, *columns: pa.Array) -> None:
        options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        csv.write_csv(pa.table(list(columns), names=list("abc")[: len(columns)]), folder / name, options)

    for name, facts in [("graph.tsv", graph.facts), ("held-out.tsv", graph.held_out)]:
        put(name, ids.take(facts[:, 0]), relations.take(facts[:, 1]), ids.take(facts[:, 2]))
    put("names.tsv", ids, make_names(graph.entities, np.random.default_rng(seed)))
    if catalogue:
        put("catalogue.tsv", *make_catalogue(ids[: round(PRODUCTS * scale)], np.random.default_rng(seed)))
    degrees = np.bincount(graph.facts[:, ::2].ravel())
    print(
        f"{np.count_nonzero(degrees):,} entities, {len(np.unique(graph.facts[:, 1])):,} relations, "
        f"{len(graph.facts):,} facts; median degree {np.median(degrees):.0f}, largest {degrees.max():,}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--catalogue", action="store_true")
    write(**vars(parser.parse_args()))
