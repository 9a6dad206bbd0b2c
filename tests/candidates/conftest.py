import tempfile
from pathlib import Path

import pandas as pd
import pytest

from candidates.linking.linker import Linker
from candidates.linking.names import NameIndex, index_names
from candidates.paths.walker import Walker, index_steps
from kg_embed.reading import read_graph
from kg_embed.storage import store


@pytest.fixture(scope="session")
def indexed():
    """Facts, or a graph file, to a linker and a walker."""

    def build(facts, *options):
        source = facts if isinstance(facts, Path) else pd.DataFrame(facts, columns=["head", "relation", "tail"])
        graph, _ = read_graph([source], *options)
        with tempfile.TemporaryDirectory() as folder, store.write(Path(folder)) as transaction:
            index_steps(graph, transaction.new_part("paths"))
            walker = Walker(graph, transaction.read("paths"))
            index_names(walker, transaction.new_part("names"))
            return Linker(graph, NameIndex(transaction.read("names"))), walker

    return build
