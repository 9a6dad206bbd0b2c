from pathlib import Path

import pandas as pd
import pytest
from candidates.linking.linker import Linker

from candidates.paths.walker import Walker
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import read_graph


@pytest.fixture(scope="session")
def indexed():
    """Facts, or a graph file, to a linker and a walker."""

    def build(facts, *options):
        source = facts if isinstance(facts, Path) else pd.DataFrame(facts, columns=["head", "relation", "tail"])
        graph, _ = read_graph([source], *options)
        typed = TypedGraph.of(graph)
        return Linker(graph, typed.names), Walker(typed)

    return build
