"""ONNX sessions for a ranker, exported on first use and kept in the user's cache."""

import hashlib
import logging
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import onnxruntime

from kg_embed.errors import KgqaError
from kg_embed.machine import cache_folder, cores
from kg_embed.storage import store
from kgqa.ranker.inputs import Layout
from kgqa.ranker.stored import StoredRanker
from kgqa.ranker.tokens import Sequence, Tokens

EXPORT_VERSION = 2  # Raise it whenever the exported graphs change.
T = TypeVar("T")
R = TypeVar("R")
log = logging.getLogger("kgqa")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="kgqa")


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Sessions have one thread each and release the GIL, so the outermost loop shares out the cores."""
    items = list(items)
    alone = len(items) < 2 or threading.current_thread().name.startswith("kgqa_")
    return list(map(function, items) if alone else _pool().map(function, items))


class Scored(NamedTuple):
    """One pair's calibrated log-odds, and each side's token ids (padded with -1) and attention (views + 1, length)."""

    logit: float
    question_ids: np.ndarray
    question_attention: np.ndarray
    answer_ids: np.ndarray
    answer_attention: np.ndarray


class Session:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.enable_mem_pattern = False  # It would keep a plan for every input shape ever seen.
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.shapes = {input.name: input.shape for input in self._session.get_inputs()}

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {name: inputs[name] for name in self.shapes})


class Exported:
    """One task of a ranker, or its plain text encoder."""

    def __init__(self, ranker: StoredRanker, part: str) -> None:
        self.config, self._part = ranker.config, part
        # Hashed, since a ranker's settings may come from a stranger and this names a folder.
        source = ranker.config.fact_backbone.sha256 if part == "text" else ranker.digest
        self.key = hashlib.sha256(f"{EXPORT_VERSION} {source}".encode()).hexdigest()[:32]
        self._folder = cache_folder() / f"{part}-{self.key}"
        if not self._folder.is_dir():
            _export(ranker, part, self._folder)
        self.tokens = Tokens((self._folder / "tokenizer.json").read_text(encoding="utf-8"))
        self._encoder = Session(self._folder / "encoder.onnx")

    @cached_property
    def _head(self) -> Session:
        return Session(self._folder / "head.onnx")

    @property
    def knowledge_width(self) -> int:
        return self._head.shapes["knowledge"][1]

    def run_head(self, layout: Layout, ids: np.ndarray, **inputs: np.ndarray) -> list[Scored]:
        logits, question, answer = self._head(ids=ids, **layout._asdict(), **inputs)
        scale, bias = self.config.calibration[self._part]
        ids = np.append(ids, -1)
        logits = (scale * logits + bias).tolist()
        return list(map(Scored, logits, ids[layout.question_rows], question, ids[layout.answer_rows], answer))

    def encode(self, sequence: Sequence, **more: np.ndarray) -> list[np.ndarray]:
        types = (np.arange(len(sequence.ids))[None] >= sequence.second).astype(np.int64)
        return self._encoder(ids=np.array([sequence.ids], np.int64), types=types, **more)


class TextEmbedder(Exported):
    def __init__(self, ranker: StoredRanker) -> None:
        super().__init__(ranker, "text")

    def __call__(self, text: str) -> np.ndarray:
        return self.encode(self.tokens.sequence(text))[0][0]

    def many(self, texts: Iterable[str]) -> np.ndarray:
        """(texts, width) unit vectors."""
        return np.stack(in_parallel(self, texts))


def _export(ranker: StoredRanker, part: str, folder: Path) -> None:
    log.info("Preparing the %s model. This happens once, and may download it.", part)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            source, target = Path(scratch, "ranker"), Path(scratch, "export")
            target.mkdir()
            with store.write(source) as transaction:
                ranker.save(transaction)
            command = [sys.executable, "-P", "-m", "kgqa.ranker.export", str(source), part, str(target)]
            result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
            if result.returncode == 2:
                raise KgqaError(result.stdout.strip())
            if result.returncode:
                raise RuntimeError(f"The ONNX export failed:\n{result.stderr}")
            target.rename(folder)
    except OSError as error:
        if not folder.is_dir():  # Otherwise another process got there first.
            raise KgqaError(f"Could not write to the cache: {error}. Set KGQA_CACHE to another folder.") from error
