"""Embedding benchmarks that run in one process. Each prints its figures.

python benchmarks/embedding.py speed [--device cuda]           beside PyKEEN and ensmallen, on the synthetic graph
python benchmarks/embedding.py quality --data DIR [settings]   DIR holds train, valid and test .txt.gz
python benchmarks/embedding.py quality [settings]              the synthetic graph and its held-out facts
python benchmarks/embedding.py evaluation --kb KB --data DIR   beside PyKEEN's evaluator
python benchmarks/embedding.py search --kb KB                  FAISS beside exact search
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import synthetic
import torch
from pyarrow import csv

from kg_embed import reading
from kg_embed.graph import Graph
from kg_embed.graph.build import build_graph
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.scoring import query
from kg_embed.settings import EmbedSettings, Recipe
from kg_embed.training.link_test import LinkTest, _l1_scores
from kg_embed.training.models import import_pykeen, make_model
from kg_embed.training.train import train_vectors
from kg_embed.vectors import open_vectors

PEER_BATCH = 262_144


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    result = work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return result, time.perf_counter() - start


@cache
def synthetic_graph(scale: float) -> tuple[Graph, np.ndarray]:
    made = synthetic.generate(scale)
    nodes = pa.table({"id": np.arange(made.entities), "literal": np.zeros(made.entities, bool)})
    return build_graph(made.facts, nodes, pa.table({}), pa.table({"id": range(synthetic.RELATIONS)})), made.held_out


def epoch_ends(graph: Graph, settings: EmbedSettings) -> tuple[Any, np.ndarray]:
    """The embedding, and the clock at the start of training and after each epoch."""
    clock: list[float] = []
    embedding = train_vectors(graph, settings, progress=lambda *_: clock.append(time.perf_counter()))
    return embedding, np.array(clock)


def speed(scale: float, device: str, peer_batches: int, **_: Any) -> None:
    """TransE at dimension 100 with one negative. Shuffling and sampling count; set-up and warm-up do not."""
    graph, _held_out = synthetic_graph(scale)
    settings = EmbedSettings(dim=100, negatives=1, epochs=4, device=device, checkpoint_seconds=1e9)
    ours = graph.num_facts / np.median(np.diff(epoch_ends(graph, settings)[1])[1:])
    print(f"kgqa: {ours:,.0f} facts/s", flush=True)
    peers = {"PyKEEN": lambda: pykeen_rate(graph, device, peer_batches)}
    if device == "cpu":
        peers["ensmallen"] = lambda: ensmallen_rate(graph)
    for name, measure in peers.items():
        rate = measure()
        print(f"{name}: {rate:,.0f} facts/s; kgqa is {ours / rate:.1f}x", flush=True)


def pykeen_rate(graph: Graph, device: str, batches: int) -> float:
    """Stock TransE and Adam over the whole entity table, on a sample of the facts. The first batch is warm-up."""
    from pykeen.models import TransE
    from pykeen.training import SLCWATrainingLoop
    from pykeen.training.callbacks import TrainingCallback
    from pykeen.triples import CoreTriplesFactory

    facts = graph.facts()
    facts = facts[np.random.default_rng(0).permutation(len(facts))[: (batches + 1) * PEER_BATCH]]
    factory = CoreTriplesFactory(torch.from_numpy(facts), len(graph.nodes), len(graph.relations))
    model = TransE(triples_factory=factory, embedding_dim=100, random_seed=0).to(device)
    clock, callback = [], TrainingCallback()
    callback.post_batch = lambda **_: clock.append(time.perf_counter())
    loop = SLCWATrainingLoop(model=model, triples_factory=factory, automatic_memory_optimization=False)
    loop.train(factory, 1, batch_size=PEER_BATCH, use_tqdm=False, callbacks=callback, pin_memory=device == "cuda")
    return PEER_BATCH / np.median(np.diff(clock))


def ensmallen_rate(graph: Graph) -> float:
    """One epoch over all the facts: a run of two less a run of one, which leaves out its set-up."""
    import ensmallen

    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/edges.csv"
        csv.write_csv(pa.table(list(graph.facts().T), names=list("hrt")), path, csv.WriteOptions(include_header=False))
        peer = ensmallen.Graph.from_csv(
            directed=True,
            edge_path=path,
            edge_list_separator=",",
            edge_list_header=False,
            sources_column_number=0,
            edge_list_edge_types_column_number=1,
            destinations_column_number=2,
            edge_list_numeric_node_ids=True,
            edge_list_numeric_edge_type_ids=True,
            number_of_nodes=len(graph.nodes),
            number_of_edge_types=len(graph.relations),
        )
    models = [ensmallen.models.TransE(embedding_size=100, epochs=epochs, verbose=False) for epochs in (1, 2)]
    one, two = (timed(lambda model=model: model.fit_transform(peer))[1] for model in models)
    return peer.get_number_of_directed_edges() / (two - one)


def read_splits(graph: Graph, data: Path) -> dict[str, np.ndarray]:
    return {split: reading.read_facts(graph, data / f"{split}.txt.gz")[0] for split in ("valid", "test")}


def quality(data: Path | None, scale: float, split: str, sample: int | None, settings: EmbedSettings, **_: Any) -> None:
    if data:
        graph = reading.read_graph(data / "train.txt.gz")[0]
        known = read_splits(graph, data)
    else:
        graph, held_out = synthetic_graph(scale)
        known = {"valid": held_out[::2], "test": held_out[1::2]}
    embedding, clock = epoch_ends(graph, settings)
    facts = np.random.default_rng(0).permutation(known[split])[:sample]
    ranks = LinkTest(graph, facts, list(known.values())).ranks(settings.model, embedding.entities, embedding.relations)
    hubs = np.diff(graph.offsets) >= np.quantile(np.diff(graph.offsets), 0.99)
    of_hubs = ranks[hubs[np.r_[facts[:, 2], facts[:, 0]]]]
    print(
        f"{embedding.training.recipe} on {embedding.training.device}: {np.ptp(clock):.1f} s; {len(facts)} {split} "
        f"facts: MRR {np.mean(1 / ranks):.4f}, Hits@1 {np.mean(ranks <= 1):.3f}, Hits@10 {np.mean(ranks <= 10):.3f}; "
        f"MRR where the answer is a hub (top 1% by degree) {np.mean(1 / of_hubs):.4f}",
        flush=True,
    )


def evaluation(kb: Path, data: Path, sample: int | None, **_: Any) -> None:
    from pykeen.evaluation import RankBasedEvaluator

    graph, vectors = open_vectors(kb)
    known = read_splits(graph, data)
    facts = np.random.default_rng(0).permutation(known["test"])[: sample or 1000]

    def rank(facts: np.ndarray) -> np.ndarray:
        return LinkTest(graph, facts, list(known.values())).ranks(vectors.model, vectors.entities, vectors.relations)

    ours = rank(facts)
    rate = len(known["test"]) / timed(lambda: rank(known["test"]))[1]
    model = make_model(Recipe(**vectors.part.info["recipe"]), vectors.entities.copy(), vectors.relations.copy())
    tested, *filters = (torch.from_numpy(rows).long() for rows in (facts, graph.facts(), *known.values()))
    peer = RankBasedEvaluator(clear_on_finalize=False)
    options = {"batch_size": 32, "additional_filter_triples": filters, "use_tqdm": False}
    peer_rate = len(facts) / timed(lambda: peer.evaluate(model, tested, **options))[1]
    theirs = np.concatenate([*peer.ranks["tail", "realistic"], *peer.ranks["head", "realistic"]])
    print(f"kgqa: {rate:,.0f} facts/s; PyKEEN: {peer_rate:,.1f} facts/s; {rate / peer_rate:.1f}x")
    print(f"{np.sum(ours == theirs)} of {len(ours)} ranks equal; largest difference {np.abs(ours - theirs).max()}")


def search(kb: Path, sample: int | None, **_: Any) -> None:
    """Predictions for the facts' own (entity, step) pairs, one query at a time on one thread, with files in cache."""
    graph, vectors = open_vectors(kb)
    edges = np.random.default_rng(0).integers(len(graph.steps), size=(sample or 200) // 4 * 4)
    nodes, steps = graph.offsets.searchsorted(edges, "right") - 1, graph.steps[edges]
    points = query(vectors.model, vectors.entities[nodes], vectors.relations[relation_of(steps)], is_backward(steps))

    def exact(start: int) -> np.ndarray:
        """Our evaluation kernel, which scores four queries in one pass: a lone query costs at least a quarter."""
        scores = np.empty((4, len(vectors.entities)), np.float32)
        _l1_scores(points[start : start + 4], vectors.entities, scores)
        scores[range(4), nodes[start : start + 4]] = -np.inf
        return np.argpartition(scores, -10)[:, -10:].copy()

    def approximate() -> list[np.ndarray]:
        return [vectors.search("entities", point, 10, node)[0] for node, point in zip(nodes, points, strict=True)]

    exact(0), approximate()
    truth, exact_time = timed(lambda: np.concatenate([exact(start) for start in range(0, len(nodes), 4)]))
    found, faiss_time = timed(approximate)
    recall = np.mean([np.isin(best, rows).mean() for best, rows in zip(truth, found, strict=True)])
    times = f"{1000 * faiss_time / len(nodes):.2f} ms a query, exact {1000 * exact_time / len(nodes):.1f} ms"
    print(f"recall@10 {recall:.3f} over {len(nodes)} queries; FAISS {times}; {exact_time / faiss_time:.1f}x")


def main(arguments: list[str] | None = None) -> None:
    topics = {function.__name__: function for function in (speed, quality, evaluation, search)}
    chosen = {"model": str, "dim": int, "epochs": int, "negatives": int, "margin": float, "learning-rate": float}
    chosen["max-memory"] = int
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("topic", choices=topics)
    for name, kind in (chosen | {"data": Path, "kb": Path, "sample": int}).items():
        parser.add_argument(f"--{name}", type=kind)
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--scale", type=float, default=1.0, help="of the synthetic graph")
    parser.add_argument("--peer-batches", type=int, default=4, help="how many of PyKEEN's batches to time")
    options = vars(parser.parse_args(arguments))
    given = {key: options[key] for name in chosen if options[key := name.replace("-", "_")] is not None}
    import_pykeen()
    topics[options["topic"]](**options, settings=EmbedSettings(**given, device=options["device"]))


if __name__ == "__main__":
    main()
