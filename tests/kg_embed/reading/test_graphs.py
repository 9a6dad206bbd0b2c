import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kg_embed.errors import KgqaError
from kg_embed.reading import ReadOptions, change_graph, read_facts, read_graph

ID = st.builds(str.__add__, st.sampled_from(["", "a long shared start/"]), st.text("aé7\0", min_size=1, max_size=2))
ROWS = st.lists(st.tuples(ID, st.sampled_from(["r", "q", "r_inverse"]), ID), min_size=1, max_size=12)
quick = settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


@quick
@given(ROWS)
def test_row_order_leaves_no_trace(contents, facts_of, rows):
    graph, _ = read_graph(pd.DataFrame(rows))
    assert facts_of(graph) == set(rows)
    assert graph.nodes["id"].to_pylist() == sorted({id for head, _, tail in rows for id in (head, tail)})
    assert contents(graph) == contents(read_graph(pd.DataFrame(sorted(set(rows))))[0])


@quick
@given(ROWS, ROWS, ROWS)
def test_a_change_is_set_arithmetic_that_keeps_the_numbers(facts_of, old, add, remove):
    remove = remove + old[::2]
    graph, _ = read_graph(pd.DataFrame(old))
    changed, summary = change_graph(graph, [pd.DataFrame(add)], [pd.DataFrame(remove)])
    kept = set(old) - set(remove)
    assert facts_of(changed) == kept | set(add)
    assert (summary.added, summary.already_present) == (len(set(add) - kept), len(set(add) & kept))
    assert (summary.removed, summary.not_found) == (len(set(old) - kept), len(set(remove) - set(old)))
    assert changed.nodes[: len(graph.nodes)] == graph.nodes
    assert changed.relations[: len(graph.relations)] == graph.relations
    assert [changed.find(changed.id(node)) for node in range(len(changed.nodes))] == list(range(len(changed.nodes)))


def test_a_change_keeps_old_names_and_takes_new_ones(save):
    names = save("Q1\tOne\nQ1\tUno\nQ2\tTwo\nP1\tnext\n", "names.tsv")
    graph, _ = read_graph(save("Q1\tP1\tQ2\nQ2\tP1\tQ3\n"), ReadOptions(names=names))
    changed, summary = change_graph(
        graph, [save("Q0\tP0\tQ1\n")], [], ReadOptions(names=save("Q0\tZero\nQ2\tDue\n", "n"))
    )
    assert changed.nodes["name"].to_pylist() == ["One", "Two", None, "Zero"]
    assert changed.aliases.to_pylist() == [{"node": 0, "alias": "Uno"}, {"node": 1, "alias": "Due"}]
    assert changed.relations["name"].to_pylist() == ["next", None]
    assert "Added 1 fact with 1 new entity and 1 new relation" in summary.describe()
    assert change_graph(changed, [save("Q0\tP0\tQ3\n")])[0].nodes == changed.nodes


def test_removing_everything_is_refused(save):
    with pytest.raises(KgqaError, match="every fact"):
        change_graph(read_graph(save("a\tr\tb\n"))[0], [], [save("a\tr\tb\n")])


def test_facts_with_unseen_parts_are_counted(save):
    graph, _ = read_graph(save("/m/01\t/a/b/c\t/m/02\n"))
    facts, unseen = read_facts(graph, [save("m.02\ta.b.c\tm.01\nm.02\ta.b.c\tm.03\nm.02\tother\tm.01\n")])
    assert (facts.tolist(), facts.dtype, unseen) == ([[1, 0, 0]], "int32", 2)


def test_an_unknown_kind_of_source_is_refused():
    with pytest.raises(KgqaError, match="not from the Table"):
        read_graph(pa.table({"a": [1]}))
