"""The collections, and their questions."""

import gzip
import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

from kg_embed.storage.store import MANIFEST
from kgqa import KnowledgeBase, api

TRAINING_ARTICLES = 16  # The rest of SQuAD's are for measuring.
FIRST_FITTED = 11  # Weights are fitted on the training articles from this one on. The others are only searched.


@dataclass(frozen=True)
class Case:
    question: str
    titles: list[str]  # The documents that it needs. The last holds the answer.
    answers: list[str]

    def is_answered_by(self, sentence: str) -> bool:
        return any(answer in sentence for answer in self.answers)


@dataclass(frozen=True)
class Corpus:
    documents: list[dict[str, str]]
    cases: list[Case]

    @property
    def titles(self) -> list[str]:
        return [document["title"] for document in self.documents]

    def about(self, titles: list[str], sample: int | None = None) -> list[Case]:
        """The questions on these documents, in a fixed random order."""
        cases = [case for case in self.cases if case.titles[-1] in titles]
        return random.Random(0).sample(cases, len(cases))[:sample]

    def without(self, titles: list[str]) -> "Corpus":
        return Corpus([document for document in self.documents if document["title"] not in titles], self.cases)

    def indexed(self, kb: Path, ranker: Path | None = None, like: Path | None = None) -> KnowledgeBase:
        """The documents are written beside the knowledge base, which keeps its vectors from one run to the next.

        A new knowledge base starts as a copy of `like`, so that the passages that they share are not encoded again.
        """
        if like and like.exists() and not kb.exists():
            shutil.copytree(like, kb)
        kb.parent.mkdir(parents=True, exist_ok=True)
        file, lines = kb.with_suffix(".jsonl"), "".join(json.dumps(document) + "\n" for document in self.documents)
        if not file.is_file() or file.read_text() != lines:
            file.write_text(lines)
        part = KnowledgeBase(kb).snapshot.parts.get("documents") if (kb / MANIFEST).is_file() else None
        known = part.info["paths"] if part else []
        api.index_documents(file, kb, forget=[path for path in known if path != str(file.resolve())])
        return KnowledgeBase(kb, ranker)


def public(data: Path, name: str) -> Corpus:
    """`name` is squad or hotpot."""

    def records(kind: str) -> list[dict]:
        with gzip.open(data / "documents" / f"{name}-{kind}.jsonl.gz", "rt", encoding="utf-8") as lines:
            return list(map(json.loads, lines))

    cases = [Case(r["question"], r.get("titles") or [r["title"]], r["answers"]) for r in records("questions")]
    return Corpus(records("documents"), cases)


def everyday(files: str = "everyday_*.txt") -> Corpus:
    """Model-written handbooks, leaflets and notes, with model-labelled questions that avoid their words.

    In the files, "# " starts a document. Each other line is a sentence and then its questions, separated by bars.
    A line that starts with "?" has questions on the document's subject that no document answers.
    """
    documents, cases = [], []
    for file in sorted(Path(__file__).parent.glob(files)):
        for text in f"\n{file.read_text(encoding='utf-8')}".split("\n# ")[1:]:
            title, *lines = text.strip().split("\n")
            rows = [line.split(" | ") for line in lines]
            sentences = [row[0] for row in rows if row[0] != "?"]
            ended = (text if text.endswith((".", '."')) else f"{text}\n\n" for text in sentences)
            documents.append({"title": title, "text": " ".join(ended)})
            cases += [Case(question, [title], [row[0]] * (row[0] != "?")) for row in rows for question in row[1:]]
    return Corpus(documents, cases)
