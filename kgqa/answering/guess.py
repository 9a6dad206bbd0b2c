"""Naming the entity that several sentences of clues describe, after QANTA (Iyyer et al. 2014)."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from kg_embed.errors import KgqaError
from kg_embed.storage.parts import NewPart
from kgqa.inference.index import Index
from kgqa.inference.knowledge import unit
from kgqa.results import Guess

MAX_ENTITIES = 100_000  # The best connected are the ones that can be guessed.
# Weights of a log-linear model, fitted on dev questions.
WEIGHTS = np.array([12.0, 6.0, 10.0, 1.0, 1.0, -3.0, 0.5], np.float32)
_MAX_NEIGHBOURS = 5_000
_SENTENCE_END = re.compile(r"(?<=[a-z0-9\])]{2}[.!?])\s+(?=[A-Z\"“])|(?<=[.!?][\"”])\s+(?=[A-Z])")
_POINTER = re.compile(r"\b(?:this|these) ((?:[\w-]+ ?){1,3})", re.IGNORECASE)


class Guesser:
    def __init__(self, index: Index) -> None:
        self.index, self.graph = index, index.graph
        part = index.derive("profiles", index.embedder.key, self._describe)
        self.nodes, self.profiles = part.array("nodes"), part.array("profiles")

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
        near, named = np.zeros((2, len(self.nodes)), np.float32)
        fame, seen = np.log(self.graph.offsets[self.nodes + 1] - self.graph.offsets[self.nodes]), set()
        for count, sentence in enumerate(sentences, 1):
            pointed += sum(embed(phrase) for phrase in _POINTER.findall(sentence)[:3])
            for link in self.index.linker.link_sentence(sentence):
                if link.node not in seen and not sentence[link.start].islower():
                    seen.add(link.node)
                    start, end = self.graph.offsets[link.node : link.node + 2]
                    neighbours = self.graph.targets[start : min(end, start + _MAX_NEIGHBOURS)]
                    near += np.isin(self.nodes, neighbours) * np.log(len(self.nodes) / len(set(neighbours)) + 1) / 5
                    named += self.nodes == link.node
            queries = unit(np.stack([meanings[:count].mean(axis=0), meanings[count - 1], pointed]))
            yield np.vstack([queries @ self.profiles.T, np.sqrt(near), near / count, named, fame])

    def _describe(self, part: NewPart) -> None:
        graph, degrees = self.graph, np.diff(self.graph.offsets)
        ordered = (int(node) for node in (-degrees).argsort(kind="stable") if degrees[node])
        named = (node for node in ordered if graph.name(node) and not graph.nodes["literal"][node].as_py())
        if not (nodes := sorted(islice(named, MAX_ENTITIES))):
            raise KgqaError("No entity of this graph has a name to guess. Give `embed-kb` a --names file.")
        texts = (
            ", ".join(filter(None, (graph.name(node), graph.nodes["description"][node].as_py()))) for node in nodes
        )
        part.put_array("nodes", np.array(nodes))
        part.put_array("profiles", self.index.embedder.many(texts))
