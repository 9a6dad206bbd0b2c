"""Sentences' vectors: how they are stored, and how encoding them survives a kill.

Each sentence is encoded with its passage's caption, and kept as a code of four bits a coordinate. The codes' signs are
also kept apart, since one bit a coordinate is enough to find the few hundred nearest of a million.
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

UNFINISHED = ".unfinished-documents"  # A folder in the knowledge base.
SAVE_SECONDS = 5.0
_BATCH = 64  # Passages.
_LEVELS_A_DEVIATION = 3  # The 16 levels then span nearly all of a unit vector's coordinates.


@dataclass(frozen=True)
class Encoder:
    key: str  # Stands for the model.
    encode: Callable[[list[str]], np.ndarray]  # Gives (texts, width) unit vectors.


def content_key(passage: Passage) -> int:
    """Passages with the same key have the same vectors, wherever they stand."""
    return xxhash.xxh3_64_intdigest("\n".join([passage.caption, *passage.sentences]).encode()) >> 1


def codes_of(vectors: np.ndarray) -> np.ndarray:
    """(sentences, width / 2) bytes. The high halves hold the first half of the coordinates."""
    levels = np.floor(vectors * vectors.shape[1] ** 0.5 * _LEVELS_A_DEVIATION + 8).clip(0, 15).astype(np.uint8)
    first, second = np.hsplit(levels, 2)
    return first << 4 | second


def vectors_of(codes: np.ndarray) -> np.ndarray:
    vectors = np.hstack([codes >> 4, codes & 15]) - np.float32(7.5)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def signs_of(codes: np.ndarray) -> np.ndarray:
    return np.packbits(np.hstack([codes & 128, codes & 8]), axis=1)


def encode_passages(
    passages: Mapping[int, Passage], encoder: Encoder, kb: Path, progress: Progress
) -> dict[int, bytes]:
    """The codes of each content key's sentences. They are saved as they come, until `forget_unfinished` is called."""
    folder = kb / UNFINISHED
    done = {key: codes for key, codes in _load(folder, encoder.key).items() if key in passages}
    waiting = [key for key in passages if key not in done]
    unsaved: dict[int, bytes] = {}
    saved_at = time.monotonic()
    for start in range(0, len(waiting), _BATCH):
        progress("Indexing passages", len(passages) - len(waiting) + start, len(passages))
        batch = {key: passages[key] for key in waiting[start : start + _BATCH]}
        texts = [f"{passage.caption}: {sentence}" for passage in batch.values() for sentence in passage.standalone]
        ends = np.cumsum([len(passage.sentences) for passage in batch.values()])
        for key, codes in zip(batch, np.split(codes_of(encoder.encode(texts)), ends[:-1]), strict=True):
            done[key] = unsaved[key] = codes.tobytes()
        if time.monotonic() - saved_at >= SAVE_SECONDS:
            _save(folder, encoder.key, unsaved)
            unsaved, saved_at = {}, time.monotonic()
    return done


def forget_unfinished(kb: Path) -> None:
    shutil.rmtree(kb / UNFINISHED, ignore_errors=True)


def _save(folder: Path, model: str, codes: dict[int, bytes]) -> None:
    table, buffer = pa.table({"key": list(codes), "codes": list(codes.values())}), pa.BufferOutputStream()
    with pa.ipc.new_stream(buffer, table.schema) as writer:
        writer.write_table(table)
    data = buffer.getvalue().to_pybytes()
    folder.mkdir(exist_ok=True)
    with replacing(folder / _file_name(model, data)) as path:
        path.write_bytes(data)


def _load(folder: Path, model: str) -> dict[int, bytes]:
    """A file that is damaged, or that another model made, does not match its name."""
    codes: dict[int, bytes] = {}
    for path in folder.glob("*.arrow"):
        if path.name == _file_name(model, data := path.read_bytes()):
            codes.update(zip(*pa.ipc.open_stream(data).read_all().to_pydict().values(), strict=True))
    return codes


def _file_name(model: str, data: bytes) -> str:
    return f"{xxhash.xxh3_128_hexdigest(model.encode() + data)}.arrow"
