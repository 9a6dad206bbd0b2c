import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.numbering import number

ENDS = st.text("ab\0éè", max_size=6) | st.text("ab", max_size=9)


@settings(deadline=None, derandomize=True, max_examples=80)
@given(
    st.sampled_from(["Q", "é", "/m/0"]), st.lists(st.lists(st.tuples(ENDS, ENDS), max_size=4), min_size=1, max_size=3)
)
def test_ids_of_any_length_are_numbered_in_their_order(start, runs):
    runs = [[(start + head, "r", start + tail) for head, tail in run] for run in runs]
    sliced = [[column[1:] for column in FactBatch.columns([("x", "r", "y"), *run])] for run in runs]
    read = number([FactBatch(*columns) for columns in sliced])
    nodes, facts = read.nodes.to_pylist(), [fact for run in runs for fact in run]
    assert nodes == sorted({end for fact in facts for end in fact[::2]})
    assert [(nodes[head], "r", nodes[tail]) for head, _, tail in read.facts] == facts


def test_millions_of_codes():
    """Arrow splits a NumPy array of texts at 16 MB, which 2.1 million keys pass."""
    count = 2_200_000
    codes = pa.array(10**7 + 40 * np.arange(count)).cast(pa.string())
    relations = pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), pa.array(["is"]))
    read = number([FactBatch(codes, relations, pa.repeat(codes[0], count))])
    assert read.nodes.equals(codes.cast(pa.large_string()))
    assert np.array_equal(read.facts[:, 0], np.arange(count))
