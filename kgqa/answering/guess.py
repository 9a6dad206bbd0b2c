"""Naming the entity that several sentences of clues describe, after QANTA (Iyyer et al. 2014)."""

import re
from collections.abc import Iterator
from itertools import islice
from zlib import crc32

import numpy as np
from scipy import sparse

from kg_embed.errors import KgqaError
from kg_embed.graph.words import STOP_WORDS, fold
from kg_embed.storage.parts import NewPart
from kgqa.answering.index import Index
from kgqa.answering.knowledge import unit
from kgqa.results import Guess

MAX_ENTITIES = 100_000  # The best connected are the ones that can be guessed.
# Weights of a log-linear model, fitted on dev questions.
WEIGHTS = np.array([3.3, 10.6, 11.3, 8.7, -1.9, -2.1, 1.5, 1.0, 0.5, -6.2, -1.4, 0.6, 0.8], np.float32)
_WORD_BUCKETS = 1 << 20
_TABLES, _CSR = ("neighbours", "names", "descriptions"), ("data", "indices", "indptr")
_SENTENCE_END = re.compile(r"(?<=[a-z0-9\])]{2}[.!?])\s+(?=[A-Z\"“])|(?<=[.!?][\"”])\s+(?=[A-Z])")
_POINTER = re.compile(r"\b(?:this|these) ((?:[\w-]+ ?){1,3})", re.IGNORECASE)


class Guesser:
    def __init__(self, index: Index) -> None:
        self.index, self.graph = index, index.graph
        part = index.derive("clues", index.embedder.key, self._describe)
        self.nodes, self.profiles = part.array("nodes"), part.array("profiles")
        self.neighbours, self.name_words, self.description_words = (
            sparse.csr_array(tuple(part.array(f"{name}-{key}") for key in _CSR), (len(self.nodes), width))
            for name, width in zip(_TABLES, (len(self.nodes), _WORD_BUCKETS, _WORD_BUCKETS), strict=True)
        )

    def guess(self, clues: str) -> list[Guess]:
        """The best guess after each sentence."""
        sentences = [sentence for sentence in _SENTENCE_END.split(clues.strip()) if sentence]
        guesses = []
        for sentence, features in zip(sentences, self.features(sentences), strict=True):
            logits = WEIGHTS @ features
            node, confidence = int(self.nodes[logits.argmax()]), 1 / np.exp(logits - logits.max()).sum()
            guesses.append(Guess(sentence, self.graph.id(node), self.graph.text(node), float(confidence)))
        return guesses

    def features(self, sentences: list[str]) -> Iterator[np.ndarray]:
        """After each sentence, (features, entities): what the clues so far say about every entity."""
        embed, meanings = self.index.embedder, self.index.embedder.many(sentences)
        pointed = np.zeros(meanings.shape[1], np.float32)  # Clues call their answer "this author" or "this city".
        mentioned, said = np.zeros(len(self.nodes), np.float32), np.zeros(_WORD_BUCKETS, np.float32)
        for count, sentence in enumerate(sentences, 1):
            pointed += sum(embed(phrase) for phrase in _POINTER.findall(sentence)[:3])
            links = [
                link.node for link in self.index.linker.link_sentence(sentence) if not sentence[link.start].islower()
            ]
            latest, words = np.isin(self.nodes, links), np.bincount(_buckets(sentence), minlength=_WORD_BUCKETS) > 0
            mentioned, said = np.maximum(mentioned, latest), np.maximum(said, words)
            queries = unit(np.stack([meanings[:count].mean(axis=0), meanings[count - 1], pointed]))
            alike = self.profiles @ queries.T
            around = self.neighbours @ np.c_[alike, mentioned, latest, np.ones(len(alike))]
            yield np.vstack([
                alike.T,
                around[:, :3].T / around[:, -1].clip(min=1e-6),  # What its neighbours are like.
                np.sqrt(around[:, 3:5].T),  # Whether the clues mention its neighbours.
                np.log1p(around[:, -1]),
                mentioned,  # Clues do not name their answer.
                self.name_words @ said,
                self.description_words @ said,
                self.description_words @ words,
            ])  # fmt: skip

    def _describe(self, part: NewPart) -> None:
        graph, degrees = self.graph, np.diff(self.graph.offsets)
        ordered = (int(node) for node in (-degrees).argsort(kind="stable") if degrees[node])
        named = (node for node in ordered if graph.name(node) and not graph.nodes["literal"][node].as_py())
        if not (nodes := sorted(islice(named, MAX_ENTITIES))):
            raise KgqaError("No entity of this graph has a name to guess. Give `embed-kb` a --names file.")
        names, descriptions = (
            [graph.nodes[key][node].as_py() or "" for node in nodes] for key in ("name", "description")
        )
        part.put_array("nodes", np.array(nodes))
        part.put_array("profiles", self.index.embedder.many(map(", ".join, zip(names, descriptions, strict=True))))

        edges = sparse.csr_array((np.ones(len(graph.targets), bool), graph.targets, graph.offsets), (len(degrees),) * 2)
        edges = edges[nodes][:, nodes]
        edges.sum_duplicates()
        by_name, by_description = (_bags(list(map(_buckets, texts))) for texts in (names, descriptions))
        tables = (_rare(edges), by_name / by_name.sum(axis=1).clip(min=1)[:, None], _rare(by_description))
        for name, table in zip(_TABLES, tables, strict=True):
            table = sparse.csr_array(table, dtype=np.float32)
            for key in _CSR:
                part.put_array(f"{name}-{key}", getattr(table, key))


def _buckets(text: str) -> np.ndarray:
    """A text's content words, hashed. Five letters stand for a word, so that Canadian meets Canada."""
    return np.unique(
        [crc32(word[:5].encode()) % _WORD_BUCKETS for word in fold(text) if word not in STOP_WORDS]
    ).astype(int)


def _bags(rows: list[np.ndarray]) -> sparse.csr_array:
    columns = np.concatenate(rows)
    return sparse.csr_array(
        (np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])), (len(rows), _WORD_BUCKETS)
    )


def _rare(table: sparse.csr_array) -> sparse.csr_array:
    """Each column weighted by its inverse frequency, from 0 to 1."""
    rows = table.shape[0] + 1
    return table * (np.log(rows / table.sum(axis=0).clip(min=1)) / np.log(rows))
