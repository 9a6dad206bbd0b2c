from pathlib import Path

import pandas as pd
import pytest

from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import read_graph


@pytest.fixture(scope="session")
def indexed():
    """Facts, or a graph file, to a typed graph."""

    def build(facts, *options):
        source = facts if isinstance(facts, Path) else pd.DataFrame(facts, columns=["head", "relation", "tail"])
        graph, _ = read_graph([source], *options)
        return TypedGraph.of(graph)

    return build
