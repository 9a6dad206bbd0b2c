"""FB5M's layout, in which one line holds all the tails of a head and a relation."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.freebase import GROUPED_IDS


def split_groups(batch: FactBatch) -> FactBatch:
    """A tail that is several Freebase ids with spaces between them is that many facts."""
    if b" " not in batch.tails.buffers()[2].to_pybytes():
        return batch
    grouped = pc.match_substring_regex(batch.tails, GROUPED_IDS)
    if not grouped.true_count:
        return batch
    split = pc.ascii_split_whitespace(batch.tails.filter(grouped))
    is_grouped = np.asarray(grouped)
    single = np.flatnonzero(~is_grouped)
    origin = np.r_[single, np.flatnonzero(is_grouped)[pc.list_parent_indices(split).to_numpy()]]
    tails = pa.concat_arrays([batch.tails.take(single), split.flatten()])
    return FactBatch(batch.heads.take(origin), batch.relations.take(origin), tails)
