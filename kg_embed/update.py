"""Add and remove facts. Existing vectors never move, so whatever was trained on them stays valid."""

from pathlib import Path
from typing import Any

import numpy as np

from kg_embed import reading
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.indexing import build_indexes
from kg_embed.machine import cores
from kg_embed.reading import ChangeSummary, ReadOptions
from kg_embed.reading.tables import refresh
from kg_embed.removals import Removals
from kg_embed.scoring import METRICS, query, relation_between
from kg_embed.settings import Recipe
from kg_embed.storage import store
from kg_embed.training.step import FROZEN_SUM, INITIAL_SUM, Bucket, Rule, Tables, entity_facts, falling, randomise
from kg_embed.vectors import Vectors

_READ = ReadOptions()
_HOPS = 8  # How far first guesses spread from the entities that have vectors.
_RIVALS = 50_000  # Existing entities that serve as negatives.


def update_kb(kb: Path, add: Any = (), remove: Any = (), read: ReadOptions = _READ) -> ChangeSummary:
    """`add` and `remove` are sources of facts, as for `read_graph`."""
    kb = Path(kb)
    store.Snapshot.with_graph(kb)  # Report a missing knowledge base before the lock makes its folder.
    if all(isinstance(sources, list | tuple) and not sources for sources in (add, remove)):
        raise KgqaError("Give a file of facts to add, or one to remove with --remove.")
    with store.write(kb) as transaction:
        stored, old = transaction.read("graph"), Vectors.load(transaction.read("vectors"))
        before, removals = Graph.load(stored), Removals(stored)
        graph, summary = reading.change_graph(before, add, remove, refresh.with_stored_mapping(read, add, kb))
        part = transaction.new_part("graph")
        part.info["input_hashes"] = stored.info.get("input_hashes", {}) | summary.input_hashes
        refresh.carry_over(stored.info, part.info)
        graph.save(part)
        if summary.removed or len(removals.facts):
            removals.save(part, before.facts(), graph.facts())

        entities, relations = extend_vectors(graph, old.entities, old.relations, Recipe(**old.part.info["recipe"]))
        part = transaction.new_part("vectors", built_from=["graph"])
        part.info |= old.part.info
        part.put_array("relations", relations)
        with (part.folder / "entities.npy").open("wb") as file:  # The table may be larger than memory.
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(graph.nodes), entities.shape[1])}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines([old.entities.data, entities.tobytes()])
        build_indexes(part.folder, old.model, kb / old.part.id / "entities.faiss", len(old.entities))
    return summary


def extend_vectors(
    graph: Graph, entities: np.ndarray, relations: np.ndarray, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray]:
    """Rows for the nodes past the end of `entities`, and the whole relation table. Only the rows involved are read."""
    literal, old = graph.nodes["literal"].to_numpy(), len(entities)
    relations = np.r_[relations, np.zeros((len(graph.relations) - len(relations), recipe.dim), np.float32)]
    fresh_relation = ~relations.any(axis=1)
    facts = graph.facts()
    facts = entity_facts(facts[(facts[:, 0] >= old) | (facts[:, 2] >= old) | fresh_relation[facts[:, 1]]], literal)

    rivals = np.random.default_rng(recipe.seed).integers(old, size=_RIVALS)
    rows = np.unique(np.r_[facts[:, 0], facts[:, 2], rivals, np.arange(old, len(literal))])
    facts[:, ::2] = rows.searchsorted(facts[:, ::2])
    fresh, table = rows >= old, np.empty((len(rows), recipe.dim), np.float32)
    randomise(table, recipe.margin, (recipe.seed, old))
    table[~fresh] = entities[rows[~fresh]]
    _guess(recipe.model, facts, table, relations, ~fresh)

    if recipe.model == "TransE" and len(facts):
        from kg_embed.training.cpu_kernel import train_bucket

        sums = (np.where(moves, INITIAL_SUM, FROZEN_SUM).astype(np.float32) for moves in (fresh, fresh_relation))
        tables, bucket = Tables(table, relations, *sums), Bucket(facts, np.flatnonzero(~literal[rows]).astype(np.int32))
        for epoch in range(1, recipe.epochs + 1):
            rule = Rule(recipe.margin, recipe.temperature, falling(recipe.learning_rate, epoch, recipe.epochs))
            train_bucket(tables, bucket, recipe.negatives, rule, epoch, cores())
    table[literal[rows]] = 0
    return table[fresh], relations


def _guess(model: str, facts: np.ndarray, entities: np.ndarray, relations: np.ndarray, placed: np.ndarray) -> None:
    """Put each new entity and relation at the mean of what its facts predict, working outwards from the placed ones."""
    heads, kinds, tails = facts.T
    lengths = [0.0, 0.0]
    if METRICS[model] == "dot":  # A product gives only a direction. Take the usual length.
        lengths = [np.linalg.norm(table, axis=1).mean() for table in (entities[placed], relations)]

    def place_relations(usable: np.ndarray) -> None:
        usable = usable & ~np.any(relations, axis=1)[kinds]
        guesses = relation_between(model, entities[heads[usable]], entities[tails[usable]])
        rows = _put_means(relations, kinds[usable], guesses, lengths[1])
        if model == "RotatE":
            relations[rows] = np.exp(1j * np.angle(relations[rows].view(np.complex64))).view(np.float32)

    for _ in range(_HOPS):
        place_relations(placed[heads] & placed[tails])
        usable = (placed[heads] != placed[tails]) & np.any(relations, axis=1)[kinds]
        backward = placed[tails[usable]]
        anchors, targets = np.where(backward, facts[usable].T[::-2], facts[usable].T[::2])
        guesses = query(model, entities[anchors], relations[kinds[usable]], backward)
        placed[_put_means(entities, targets, guesses, lengths[0])] = True
    place_relations(np.ones(len(facts), bool))


def _put_means(table: np.ndarray, rows: np.ndarray, values: np.ndarray, length: float) -> np.ndarray:
    order = rows.argsort()
    distinct, starts, counts = np.unique(rows[order], return_index=True, return_counts=True)
    table[distinct] = np.add.reduceat(values[order], starts) / counts[:, None]
    if length:
        table[distinct] *= length / np.linalg.norm(table[distinct], axis=1, keepdims=True)
    return distinct
