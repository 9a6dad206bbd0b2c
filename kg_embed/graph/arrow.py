"""Between NumPy and Arrow. Arrow's own conversions import pandas, which takes longer than a question does."""

import numpy as np
import pyarrow as pa


def to_arrow(numbers: np.ndarray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def from_arrow(array: pa.Array | pa.ChunkedArray, dtype: type) -> np.ndarray:
    """The numbers or booleans of an array that has no nulls."""
    if not len(array):
        return np.empty(0, dtype)
    array = array.cast(pa.uint8() if dtype is bool else pa.from_numpy_dtype(dtype))
    return np.from_dlpack(pa.concat_arrays(array.chunks) if isinstance(array, pa.ChunkedArray) else array).view(dtype)


def lowered(text: str) -> pa.Scalar:
    """Python's own lower case differs from Arrow's for a few letters, so both sides of a comparison use Arrow's."""
    import pyarrow.compute as pc

    data = text.encode(errors="replace")
    offsets = np.array([0, len(data)], np.int32)
    return pc.utf8_lower(pa.StringArray.from_buffers(1, pa.py_buffer(offsets), pa.py_buffer(data)))[0]
