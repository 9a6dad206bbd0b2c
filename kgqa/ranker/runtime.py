"""ONNX sessions for a ranker, exported on first use and kept in the user's cache."""

import hashlib
import logging
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from kg_embed.errors import KgqaError
from kg_embed.machine import cache_folder
from kg_embed.storage import store
from kgqa.ranker.backbone import READER
from kgqa.ranker.inputs import Layout
from kgqa.ranker.parallel import give_way, in_parallel
from kgqa.ranker.stored import StoredRanker
from kgqa.ranker.tokens import Sequence, tokens_of

EXPORT_VERSION = 4  # Raise it whenever an encoder's results change. What was encoded and stored is then made again.
_FILES_VERSION = 2  # Raise it whenever only the exported files change.
log = logging.getLogger("kgqa")
onnxruntime.disable_telemetry_events()  # For a program that imported onnxruntime before kgqa.


class Scored(NamedTuple):
    """One pair's calibrated log-odds, and each side's token ids (padded with -1) and attention (views + 1, length)."""

    logit: float
    question_ids: np.ndarray
    question_attention: np.ndarray
    answer_ids: np.ndarray
    answer_attention: np.ndarray


class Session:
    def __init__(self, path: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Between runs, the cores are others'.
        options.enable_mem_pattern = False  # It would keep a plan for every input shape ever seen.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # The export did that.
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.shapes = {input.name: input.shape for input in self._session.get_inputs()}

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        give_way()
        return self._session.run(None, {name: inputs[name] for name in self.shapes})


class Exported:
    """One task of a ranker, its parser, its plain text encoder, or the span reader."""

    def __init__(self, ranker: StoredRanker, part: str, threads: int = 1) -> None:
        self.config, self._part = ranker.config, part
        # Hashed, since a ranker's settings may come from a stranger and this names a folder.
        self.key = hashlib.sha256(f"{EXPORT_VERSION} {_source(ranker, part)}".encode()).hexdigest()[:32]
        name = f"{part}-{self.key}-{_FILES_VERSION}-{onnxruntime.__version__}"
        self._folder = _exported_files(ranker, part, cache_folder() / name)
        self.tokens = tokens_of((self._folder / "tokenizer.json").read_text(encoding="utf-8"))
        self._encoder = Session(self._folder / "encoder.onnx", threads)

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


def _source(ranker: StoredRanker, part: str) -> str:
    """The digest of the weights that a part is exported from."""
    backbone = {"text": ranker.config.fact_backbone, "reader": READER}.get(part)
    return backbone.sha256 if backbone else (ranker.parser if part == "parser" else ranker).digest


def _exported_files(ranker: StoredRanker, part: str, cached: Path) -> Path:
    """The folder of a verified export. One that is missing or damaged is made again."""
    if cached.is_dir():
        try:
            return _verified(cached)
        except KgqaError:
            log.info("The cached %s model is damaged.", part)
            shutil.rmtree(cached, ignore_errors=True)
    _export(ranker, part, cached)
    return _verified(cached)


def _verified(cached: Path) -> Path:
    snapshot = store.Snapshot.open(cached)
    snapshot.verify()
    return cached / snapshot.parts["onnx"].id


def _export(ranker: StoredRanker, part: str, folder: Path) -> None:
    log.info("Preparing the %s model. This happens once, and may download it.", part)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            source, target = Path(scratch, "ranker"), Path(scratch, "export")
            with store.write(source) as transaction:
                ranker.save(transaction)
            with store.write(target) as transaction:
                files = transaction.new_part("onnx").folder
                command = [sys.executable, "-P", "-m", "kgqa.ranker.export", str(source), part, str(files)]
                result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
                if result.returncode == 2:
                    raise KgqaError(result.stdout.strip())
                if result.returncode:
                    raise RuntimeError(f"The ONNX export failed:\n{result.stderr}")
            target.rename(folder)
    except OSError as error:
        if not folder.is_dir():  # Otherwise another process got there first.
            raise KgqaError(f"Could not write to the cache: {error}. Set KGQA_CACHE to another folder.") from error
