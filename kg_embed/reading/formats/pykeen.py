"""PyKEEN's TriplesFactory."""

from typing import Any

import pyarrow as pa

from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.formats.grid import as_text


def from_pykeen(factory: Any) -> FactBatch:
    """A factory without labels gives its numbers as ids."""

    def labels(numbers: Any, attribute: str) -> pa.Array:
        known = getattr(factory, attribute, {})
        encoded = pa.array(numbers).dictionary_encode()
        texts = [as_text(known.get(number, number)) for number in encoded.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(encoded.indices)

    head, relation, tail = factory.mapped_triples.cpu().numpy().T
    relations = labels(relation, "relation_id_to_label").dictionary_encode()
    return FactBatch(labels(head, "entity_id_to_label"), relations, labels(tail, "entity_id_to_label"))
