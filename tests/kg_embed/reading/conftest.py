import pytest

from kg_embed.reading import ReadOptions, read_graph


@pytest.fixture
def save(tmp_path):
    """Write text or bytes, exactly as given."""

    def save(content, name="graph.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def facts_of():
    """A graph's facts as a set of id triples."""

    def facts_of(graph):
        relations = graph.relations["id"].to_pylist()
        return {(graph.id(head), relations[relation], graph.id(tail)) for head, relation, tail in graph.facts()}

    return facts_of


@pytest.fixture
def read(save, facts_of):
    """The facts of a file with this content."""
    return lambda content, name="graph.txt", **options: facts_of(
        read_graph(save(content, name), ReadOptions(**options))[0]
    )


@pytest.fixture(scope="session")
def contents():
    """Everything in a graph, in a form that compares."""
    return lambda graph: {
        name: part.to_pylist() if hasattr(part, "to_pylist") else part.tolist() for name, part in vars(graph).items()
    }
