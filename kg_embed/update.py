"""Add and remove facts. Existing vectors never move, so whatever was trained on them stays valid."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.changes import Change, revise_graph
from kg_embed.indexing import build_indexes
from kg_embed.machine import cores
from kg_embed.reading import ChangeSummary, ReadOptions
from kg_embed.reading.graphs import apply_change, read_for, require_facts_left
from kg_embed.reading.neighbourhood import local_change
from kg_embed.reading.tables import refresh
from kg_embed.reading.tables.by_name import replace_names
from kg_embed.removals import Removals
from kg_embed.scoring import METRICS, query, relation_between
from kg_embed.settings import Recipe
from kg_embed.storage import store
from kg_embed.storage.parts import NewPart, Part
from kg_embed.training.step import FROZEN_SUM, INITIAL_SUM, Bucket, Rule, Tables, entity_facts, falling, randomise
from kg_embed.vectors import APPENDED, Vectors

LEAST_FOR_LAYER = 1_000_000  # Facts. A smaller graph is written whole, and what is derived from it is built again.
MOST_LAYERED = 20_000  # Changed facts or labels. An update that would pass this merges the layer.
_READ = ReadOptions()
_HOPS = 8  # How far first guesses spread from the entities that have vectors.
_RIVALS = 1000  # Existing entities that serve as negatives.


@dataclass(frozen=True)
class Update:
    """An update whose graph and vectors are written. The transaction has dropped whatever was derived from them."""

    transaction: store.Transaction
    parts: dict[str, Part]  # As they were before.
    changed_facts: int
    change: Change | None  # None if the graph was written whole.


def update_kb(
    kb: Path, add: Any = (), remove: Any = (), read: ReadOptions = _READ, carry: Callable[[Update], None] | None = None
) -> ChangeSummary:
    """`add` and `remove` are sources of facts, as for `read_graph`. `carry` may bring derived parts along."""
    kb = Path(kb)
    store.Snapshot.with_graph(kb)  # Report a missing knowledge base before the lock makes its folder.
    has_no_facts = all(isinstance(sources, list | tuple) and not sources for sources in (add, remove))
    if has_no_facts and read.names is None and read.descriptions is None:
        raise KgqaError("Give a file of facts to add, one to remove with --remove, or --names.")
    with store.write(kb) as transaction:
        parts, read = store.Snapshot.open(kb).parts, refresh.with_stored_mapping(read, add, kb)
        before, change = Graph.load(parts["graph"]), None
        removals, additions = read_for(before, remove, read), read_for(before, add, read)
        if refresh.is_of_tables(parts["graph"].info):
            replace_names(removals, before)
            replace_names(additions, before)
        room = MOST_LAYERED - parts["graph"].info.get("layered", 0)
        if before.num_facts >= LEAST_FOR_LAYER and (local := local_change(before, removals, additions, read, room)):
            change, summary = local
        else:
            transaction.read("graph")  # All of it is about to be read, so check it first.
            graph, summary = apply_change(before, removals, additions, read)
        require_facts_left(before, summary)
        if change:
            part = _write_layer(transaction, parts, before, change)
        else:
            part = _write_whole(transaction, graph, bool(summary.removed))
        part.info["input_hashes"] = parts["graph"].info.get("input_hashes", {}) | summary.input_hashes
        if carry:
            carry(Update(transaction, parts, summary.added + summary.removed, change))
    return summary


def merge_layer(kb: Path, carry: Callable[[Update], None] | None = None) -> None:
    """Write the graph and the vectors whole, with their layer of changes."""
    with store.write(kb) as transaction:
        parts = store.Snapshot.with_graph(kb).parts
        _write_whole(transaction, Graph.load(parts["graph"]), has_removals=False)
        if carry:
            carry(Update(transaction, parts, 0, None))


def _write_layer(transaction: store.Transaction, parts: dict[str, Part], before: Graph, change: Change) -> NewPart:
    part, old = transaction.revise("graph", parts["graph"]), Vectors.load(parts["vectors"])
    part.info["layered"] = part.info.get("layered", 0) + max(
        len(change.added) + len(change.removed), len(change.labelled)
    )
    refresh.carry_over(parts["graph"].info, part.info)
    revise_graph(before, change, part)
    Removals(parts["graph"]).revise(part, change.added, change.removed)
    vectors = transaction.revise("vectors", old.part, built_from=["graph"])
    if (is_new := change.labelled >= len(before.nodes)).any():
        literal = np.r_[before.is_literal(), change.nodes["literal"].to_numpy()[is_new]]
        entities, _ = extend_vectors(change.added.astype(np.int32), literal, len(before.relations), old, trains=False)
        vectors.put_array(APPENDED, np.r_[old.entities[len(old.part.array("entities")) :], entities])
    return part


def _write_whole(transaction: store.Transaction, graph: Graph, has_removals: bool) -> NewPart:
    stored, old = transaction.read("graph"), Vectors.load(transaction.read("vectors"))
    removals, facts, graph_part = Removals(stored), graph.facts(), transaction.new_part("graph")
    graph_part.info["input_hashes"] = stored.info.get("input_hashes", {})
    refresh.carry_over(stored.info, graph_part.info)
    graph.save(graph_part)
    if has_removals or len(removals.facts):
        removals.save(graph_part, Graph.load(stored).facts(), facts)

    entities, relations = extend_vectors(facts, graph.is_literal(), len(graph.relations), old)
    part, indexed = transaction.new_part("vectors", built_from=["graph"]), old.part.array("entities")
    part.info |= old.part.info
    part.put_array("relations", relations)
    if len(old.validation_facts):
        part.put_array("valid", old.validation_facts)
    with (part.folder / "entities.npy").open("wb") as file:  # The table may be larger than memory.
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(graph.nodes), entities.shape[1])}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines([indexed.data, old.entities[len(indexed) :].tobytes(), entities.tobytes()])
    build_indexes(part.folder, old.model, transaction.folder / old.part.id / "entities.faiss", len(indexed))
    return graph_part


def extend_vectors(
    facts: np.ndarray, literal: np.ndarray, relation_count: int, vectors: Vectors, trains: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Rows for the nodes that have none yet, and the whole relation table. Only the rows involved are read.

    `facts` includes all those of the new nodes and relations, and `literal` has a flag for every node. Training
    improves a little on the first guesses, but loading its kernel takes a third of a small update's time.
    """
    recipe, entities, old = Recipe(**vectors.part.info["recipe"]), vectors.entities, len(vectors.entities)
    relations = np.r_[vectors.relations, np.zeros((relation_count - len(vectors.relations), recipe.dim), np.float32)]
    fresh_relation = ~relations.any(axis=1)
    facts = entity_facts(facts[(facts[:, 0] >= old) | (facts[:, 2] >= old) | fresh_relation[facts[:, 1]]], literal)

    rivals = np.random.default_rng(recipe.seed).integers(old, size=_RIVALS)
    rows = np.unique(np.r_[facts[:, 0], facts[:, 2], rivals, np.arange(old, len(literal))])
    facts[:, ::2] = rows.searchsorted(facts[:, ::2])
    fresh, table = rows >= old, np.empty((len(rows), recipe.dim), np.float32)
    randomise(table, recipe.margin, (recipe.seed, old))
    table[~fresh] = entities[rows[~fresh]]
    _guess(recipe.model, facts, table, relations, ~fresh)

    if trains and recipe.model == "TransE" and len(facts):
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
