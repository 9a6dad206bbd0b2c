"""Passages' vectors: how they are stored, and how encoding them survives a kill.

One pass of the bi-encoder over a passage gives its vector and, from the same token states, one for each sentence, which
has thus been read in context. The passage's is kept as a byte a coordinate. Of a sentence's, only the signs of its
difference from the passage's are kept, which is enough to tell a passage's sentences apart.
"""

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from candidates.passages.passage import Passage
from kg_embed.progress import Progress
from kg_embed.storage.files import replacing

SCALE = 400  # A unit vector's coordinates times this nearly all fit a byte.
UNFINISHED = ".unfinished-documents"  # A folder in the knowledge base.
SAVE_SECONDS = 5.0
_BATCH = 64


@dataclass(frozen=True)
class Encoder:
    key: str  # Stands for the model.
    # For each text, given in pieces: (1 + pieces, width) unit vectors, of the whole and then of each piece.
    encode: Callable[[list[list[str]]], list[np.ndarray]]


def pieces(passage: Passage) -> list[str]:
    return [f"{passage.caption}:", *passage.sentences]


def content_key(passage: Passage) -> int:
    """Passages with the same key have the same vectors, wherever they stand."""
    return xxhash.xxh3_64_intdigest("\n".join(pieces(passage)).encode()) >> 1


def quantised(vectors: np.ndarray) -> np.ndarray:
    return np.rint(vectors * SCALE).clip(-127, 127).astype(np.int8)


def leanings(signs: bytes, question: np.ndarray) -> np.ndarray:
    """For each sentence, the cosine between the question and the way in which it differs from its passage."""
    bits = np.unpackbits(np.frombuffer(signs, np.uint8).reshape(-1, (len(question) + 7) // 8), 1, len(question))
    return (bits * np.float32(2) - 1) @ question / len(question) ** 0.5 * (len(bits) > 1)


def encode_passages(
    passages: Mapping[int, Passage], encoder: Encoder, kb: Path, progress: Progress
) -> dict[int, tuple[bytes, bytes]]:
    """Each content key's vector and signs. They are saved as they come, until `forget_unfinished` is called."""
    folder = kb / UNFINISHED
    done = {key: codes for key, codes in _load(folder, encoder.key).items() if key in passages}
    waiting = [key for key in passages if key not in done]
    unsaved: dict[int, tuple[bytes, bytes]] = {}
    saved_at = time.monotonic()
    for start in range(0, len(waiting), _BATCH):
        progress("Indexing passages", len(passages) - len(waiting) + start, len(passages))
        keys = waiting[start : start + _BATCH]
        for key, vectors in zip(keys, encoder.encode([pieces(passages[key]) for key in keys]), strict=True):
            sentences = vectors[2:]
            signs = np.packbits(sentences > sentences.mean(0), axis=1)
            done[key] = unsaved[key] = quantised(vectors[0]).tobytes(), signs.tobytes()
        if time.monotonic() - saved_at >= SAVE_SECONDS:
            _save(folder, encoder.key, unsaved)
            unsaved, saved_at = {}, time.monotonic()
    return done


def forget_unfinished(kb: Path) -> None:
    shutil.rmtree(kb / UNFINISHED, ignore_errors=True)


def _save(folder: Path, model: str, codes: dict[int, tuple[bytes, bytes]]) -> None:
    vectors, signs = zip(*codes.values(), strict=True)
    table, buffer = pa.table({"key": list(codes), "vector": vectors, "signs": signs}), pa.BufferOutputStream()
    with pa.ipc.new_stream(buffer, table.schema) as writer:
        writer.write_table(table)
    data = buffer.getvalue().to_pybytes()
    folder.mkdir(exist_ok=True)
    with replacing(folder / _file_name(model, data)) as path:
        path.write_bytes(data)


def _load(folder: Path, model: str) -> dict[int, tuple[bytes, bytes]]:
    """A file that is damaged, or that another model made, does not match its name."""
    codes = {}
    for path in folder.glob("*.arrow"):
        if path.name == _file_name(model, data := path.read_bytes()):
            for row in pa.ipc.open_stream(data).read_all().to_pylist():
                codes[row["key"]] = row["vector"], row["signs"]
    return codes


def _file_name(model: str, data: bytes) -> str:
    return f"{xxhash.xxh3_128_hexdigest(model.encode() + data)}.arrow"
