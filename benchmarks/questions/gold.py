"""Model-labelled question sets. Each row gives a question's gold reading, and its answers are computed on the graph.

    python benchmarks/questions/gold.py --data FOLDER    # Checks that every question has an answer.

A row walks `steps` from `topic`. If it has a `topic2`, it keeps the nodes that `steps2` reach from there too. It then
walks `then`, and with `count` it answers with the number of nodes. Steps are relation ids with spaces between them,
and `^` walks one backwards. Tune on the `-dev` sets only.
"""

import argparse
import csv
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from kg_embed.graph import Graph
from kg_embed.reading import ReadOptions, find_node, find_relation, read_graph
from kgqa.datasets import FactQuestion

FOLDER = Path(__file__).parent
SETS = sorted(path.stem for path in FOLDER.glob("*.tsv"))
# Each graph's facts and names, within the data folder.
GRAPHS = {
    "metaqa": ("metaqa/kb.txt.gz", None),
    "nobel": ("rdf/nobel.ttl.gz", None),
    "pokemon": ("rdf/pokemon.ttl.gz", None),
    "wikidata": ("wikidata/graph.tsv.gz", "wikidata/names.tsv.gz"),
    "freebase": ("freebase/graph.txt.gz", "freebase/names.tsv.gz"),
}


def load(name: str, graph_by_name: Mapping[str, Graph] | Callable[[str], Graph]) -> list[tuple[str, FactQuestion]]:
    """A set's questions, each after its graph's name. The answers are ids, or a count as text."""
    graph_of = graph_by_name if callable(graph_by_name) else graph_by_name.__getitem__
    with (FOLDER / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval=""))
    return [(row["graph"], answered(row, graph_of(row["graph"]))) for row in rows]


def answered(row: dict[str, str], graph: Graph) -> FactQuestion:
    nodes = walk(graph, {find_node(graph, row["topic"])}, row["steps"])
    if row["topic2"]:
        nodes &= walk(graph, {find_node(graph, row["topic2"])}, row["steps2"])
    if not (nodes := walk(graph, nodes, row["then"])):
        raise ValueError(f"{row['question']!r} has no answer in the graph {row['graph']}.")
    answers = (str(len(nodes)),) if row["count"] == "yes" else tuple(sorted(map(graph.id, nodes)))
    return FactQuestion(row["question"], answers, row["topic"])


def walk(graph: Graph, nodes: set[int], steps: str) -> set[int]:
    for name in steps.split():
        step = 2 * find_relation(graph, name.removeprefix("^")) + name.startswith("^")
        nodes = {target for node in nodes for target in graph.follow(node, step).tolist()}
    return nodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data

    @cache
    def graph(name: str) -> Graph:
        facts, names = GRAPHS[name]
        return read_graph(data / facts, ReadOptions(names=names and data / names))[0]

    for name in SETS:
        print(f"{name:16} {len(load(name, graph))} questions, each with an answer")


if __name__ == "__main__":
    main()
