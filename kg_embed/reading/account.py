"""The facts of some inputs as text, with the account of how they were read."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count

MAX_CELL = 1_000_000  # Bytes in one id, value or name.


@dataclass
class Account:
    batches: list[FactBatch] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)
    mapping: str | None = None  # As `ReadSummary.mapping`.

    def record(self, name: str, digest: str, notes: Iterable[str]) -> None:
        self.notes.append(f"{name}: {'; '.join(dict.fromkeys(notes))}.")
        self.hashes[name if name not in self.hashes else f"{name} ({len(self.hashes) + 1})"] = digest

    def record_file(self, source: Source, amount: str) -> None:
        self.record(source.name, source.sha256, [amount, *source.encoding_notes(), *source.notes])

    def add(self, name: str, batches: Iterable[FactBatch]) -> str:
        """Keep the batches, and say how many facts they hold."""
        facts = 0
        for batch in batches:
            for texts in (batch.heads, batch.relations.dictionary, batch.tails):
                check_sizes(name, texts)
            self.batches.append(batch)
            facts += len(batch.heads)
        if not facts:
            raise KgqaError(f"{name}: it is empty: there are no facts.")
        return count(facts, "fact")


def check_sizes(name: str, texts: pa.Array) -> None:
    sizes = pc.binary_length(texts)
    if (largest := pc.max(sizes).as_py() or 0) > MAX_CELL:
        start = texts[pc.index(sizes, largest).as_py()].as_py()[:40]
        raise KgqaError(f"{name}: the value that starts {start!r} is longer than the limit of {MAX_CELL:,} bytes.")


def digest_of(batches: Iterable[FactBatch]) -> str:
    """For facts that came from no file."""
    digest = hashlib.sha256()
    for batch in batches:
        columns = [batch.heads, batch.relations.cast(pa.string()), batch.tails]
        digest.update(pa.record_batch(columns, list("hrt")).serialize())
    return digest.hexdigest()
