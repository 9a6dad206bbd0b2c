import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from kg_embed.errors import KgqaError
from kg_embed.graph.description import describe_schema
from kg_embed.graph.typed import TypedGraph
from kg_embed.storage.store import Snapshot
from kgqa.answering import index
from kgqa.api import KnowledgeBase


def rebuilt_parts(folder):
    """The parts that preparing to answer builds again."""
    before = Snapshot.open(folder).parts
    kb = KnowledgeBase(folder)
    kb.prepare(sentences=False)
    _ = kb.index.typed.values, kb.index.typed.schema
    return {
        name for name, part in Snapshot.open(folder).parts.items() if name not in before or before[name].id != part.id
    }


def test_a_change_to_a_part_rebuilds_exactly_what_needs_it(own_kb, monkeypatch):
    assert rebuilt_parts(own_kb.folder) == set()
    monkeypatch.setitem(index.DERIVED, "values", replace(index.DERIVED["values"], version=-1))
    assert rebuilt_parts(own_kb.folder) == {"values", "schema", "names", "terms"}
    monkeypatch.setitem(index.DERIVED, "pairs", replace(index.DERIVED["pairs"], version=-1))
    assert rebuilt_parts(own_kb.folder) >= {"pairs", "mediators", "names", "knowledge", "steps"}


def test_a_damaged_part_is_built_again(own_kb):
    path = own_kb.folder / Snapshot.open(own_kb.folder).parts["schema"].id / "members.npy"
    path.write_bytes(path.read_bytes()[:-4] + b"\xff" * 4)
    stored = KnowledgeBase(own_kb.folder).index.typed
    assert describe_schema(stored) == describe_schema(TypedGraph.of(stored.graph))


def test_opening_a_stored_schema_loads_no_code_that_builds_one(example):
    code = f"""
import sys
from kgqa.api import KnowledgeBase
typed = KnowledgeBase({str(example.folder)!r}).index.typed
assert typed.schema.kinds[0].name and typed.values.types.any()
assert not [name for name in sys.modules if name.startswith("kg_embed.graph.inference")]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_too_many_relations_are_refused_before_any_indexing(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "MAX_RELATIONS", 5)
    facts = pd.DataFrame([(f"a{n}", f"r{n}", f"b{n}") for n in range(6)], columns=["head", "relation", "tail"])
    with pytest.raises(KgqaError, match="has 6 relations, and questions can be asked of at most 5"):
        KnowledgeBase.build(facts, tmp_path / "kb").prepare()
    assert not set(Snapshot.open(tmp_path / "kb").parts) & set(index.DERIVED)
