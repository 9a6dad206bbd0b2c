"""Work on folders and files that needs no opened knowledge base, or only reads one. `kgqa.api` passes it on."""

import hashlib
import json
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kg_embed.errors import DamagedError
from kg_embed.machine import cache_folder
from kg_embed.progress import Progress, silent
from kg_embed.reading import ReadOptions
from kg_embed.settings import EmbedSettings
from kg_embed.storage import store
from kg_embed.storage.output import Output
from kgqa.answering import limits
from kgqa.answering.service import Service
from kgqa.ranker.parallel import in_parallel

if TYPE_CHECKING:
    from kg_embed.embed import EmbedSummary
    from kgqa.datasets import Question

EXAMPLE_GRAPH = Path(__file__).parent / "example" / "graph.tsv"
_READ, _EMBED = ReadOptions(), EmbedSettings()
_CANDIDATE_BATCH = 256
log = logging.getLogger("kgqa")


def example_folder() -> Path:
    """The example graph's knowledge base, which is built in the cache on first use, and again if it is damaged."""
    version = hashlib.sha256(EXAMPLE_GRAPH.read_bytes()).hexdigest()[:16]
    folder = cache_folder() / f"example-{store.FORMAT_VERSION}-{version}"
    if (folder / store.MANIFEST).is_file():
        try:
            store.verify(folder)
            return folder
        except DamagedError:
            shutil.rmtree(folder, ignore_errors=True)
    log.info("Embedding the example graph. This happens once.")
    embed(EXAMPLE_GRAPH, folder, settings=EmbedSettings(device="cpu", threads=1))  # One thread makes it repeatable.
    return folder


def embed(
    graph: Any,
    folder: Path,
    read: ReadOptions = _READ,
    settings: EmbedSettings = _EMBED,
    overwrite: bool = False,
    progress: Progress = silent,
) -> "EmbedSummary | None":
    """Under torchrun, only the first worker gets the summary."""
    from kg_embed.embed import embed_kb

    return embed_kb(graph, folder, read, settings, overwrite, progress)


def retrain_vectors(
    folder: Path, read: ReadOptions = _READ, settings: EmbedSettings = _EMBED, progress: Progress = silent
) -> "EmbedSummary | None":
    """This also works on a knowledge base that does not open because its vectors are damaged."""
    from kg_embed.embed import retrain_kb

    return retrain_kb(folder, read, settings, progress)


def verify(folder: str | Path = "kb", drop: Sequence[str] = ()) -> store.Verification:
    """Check every stored file. Damage that cannot be mended by rebuilding raises, unless `drop` names its part."""
    return store.verify(Path(folder), drop)


def gather_questions(
    text: str | None, questions: Path | None, answers: Path | None = None, encoding: str | None = None
) -> "list[Question]":
    """One question or a file of them. Those that bring no sentences of their own get the lines of `answers`."""
    from kgqa import datasets

    return datasets.gather_questions(text, questions, answers, encoding)


def read_json_text(path: Path, encoding: str | None = None) -> str:
    from kg_embed.reading.source import Source

    return Source(path, encoding).json_text(verbatim=True)


def parse_json(text: str) -> Any:
    """JSON that holds a query. Unlike `json.loads`, this refuses a repeated key, which would lose a condition."""
    from candidates.query import json_form

    return json_form.parse_json(text)


def write_candidates(kb: Service, questions: "list[Question]", output: Output) -> None:
    """One line of JSON for each question."""

    from kgqa.answering.candidate_file import describe_candidates

    def line(question: "Question") -> str:
        limits.check(question.text)
        sentences = {} if question.answers is None else {"answers": question.answers}
        record = {"question": question.text, **sentences, "candidates": describe_candidates(kb.answerer, question.text)}
        return json.dumps(record) + "\n"

    kb.prepare(facts=True, sentences=False)
    with output.writing() as path, path.open("w", encoding="utf-8") as file:
        for start in range(0, len(questions), _CANDIDATE_BATCH):
            file.writelines(in_parallel(line, questions[start : start + _CANDIDATE_BATCH]))


def evaluate_questions(
    opened: Service, facts: Path | None, relations: Path | None, sentences: Path | None, encoding: str | None = None
) -> dict[str, float]:
    """Measure on a file of fact questions, of relation pools, or of labelled sentences."""
    from kgqa.evaluation import reports

    return reports.evaluate(opened, facts, relations, sentences, encoding).to_dict()
