"""A passage's sentences as candidates, with what can be said of each before the ranker reads it."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from candidates.passages.collection import Collection
from candidates.passages.lexical import terms
from candidates.passages.particulars import has_new_figure
from candidates.passages.passage import Passage
from candidates.passages.question import Asked
from candidates.passages.vectors import vectors_of
from kg_embed.graph.words import WORD

Features = dict[str, float]
_REFERS_BACK = re.compile(r"(?:It|Its|They|Their|This|These|He|She|His|Her)\b")
_QUESTION = re.compile(r"(?:Q: )?(?:Wh\w+|How|Can|Could|May|Must|Should|Will|Do|Does|Did|Is|Are|Am)\b.*\?")
_DEFINITION = re.compile(r"(.{1,60}?)(?: \(.*?\))?(?::| is| are| was| means| refers to) ")
_TERM_WORDS = 3
_SUBJECT_WORDS = 6  # What a sentence is about is taken to stand among so many of its first words.
_LOOK_BACK = 3  # Sentences.
_remembered_terms = lru_cache(4096)(terms)


@dataclass(eq=False)
class Candidate:
    row: int  # Its passage's. It is -1 for a statement of the graph.
    passage: Passage
    at: int  # Its position in the passage.
    standalone: str  # Its text, with a name for its pronoun.
    features: Features
    found: set[str] = field(default_factory=set)  # The question's terms in it or in its caption.
    earlier: list[str] = field(default_factory=list)  # The sentences that it may refer back to, the nearest first.

    @property
    def text(self) -> str:
        return self.passage.sentences[self.at]

    def reply(self) -> "Candidate":
        """The sentence to show. A question, as in a list of frequent ones, stands for the statement that follows it."""
        sentences = self.passage.sentences
        at = next((at for at in range(self.at, len(sentences)) if not _QUESTION.fullmatch(sentences[at])), self.at)
        return replace(self, at=at)

    def reading(self, asked: Asked) -> str:
        """What the ranker reads."""
        context = self.context(asked)
        return asked.in_own_words(f"{context}: {self.standalone}" if context else self.standalone)

    def context(self, asked: Asked) -> str:
        """The caption, and what the file's name and the outer headings have of the question.

        A sentence that still refers back also gets the question's words that open the sentences before it.
        Reading them whole would cost twice as much, and would lend this one their answers.
        """
        borrowed: dict[str, str] = {}
        for sentence in self.earlier if _REFERS_BACK.match(self.standalone) else ():
            for word in WORD.findall(asked.in_own_words(sentence))[:_SUBJECT_WORDS]:
                borrowed |= {term: word for term in terms(word) if term in asked.weights and term not in self.found}
            if not _REFERS_BACK.match(sentence):
                break
        around = (*self.passage.file_words, *self.passage.headings[:-1])
        outer = [text for text in around if asked.weights.keys() & terms(text)]
        return ", ".join(filter(None, [*outer, self.passage.caption, " ".join(borrowed.values())]))


def candidates_of(collection: Collection, row: int, asked: Asked) -> list[Candidate]:
    passage = collection.passage(row)
    caption = asked.weights.keys() & _remembered_terms(asked.in_own_words(passage.surroundings))
    before, _ = collection.neighbours(row, passage, 0)
    texts = [before or "", *passage.standalone]
    words = [_remembered_terms(asked.in_own_words(text)) for text in texts]
    found = [asked.weights.keys() & sentence for sentence in words]
    document = collection.documents[row]
    named = max((asked.share(terms(m.text)) for m in asked.mentions if document in m.documents), default=0.0)
    vectors = vectors_of(collection.codes(row))
    cosines = vectors @ asked.vector
    of_passage = {
        "passage_cosine": float(cosines.sum() / np.linalg.norm(vectors.sum(0))),
        "passage_cover": asked.share(caption.union(*found[1:])),
        "title_named": float(named > 0),
        "title_share": named,
    }
    candidates = []
    for at, cosine in enumerate(cosines.tolist()):
        own = found[at + 1]
        features = of_passage | {
            "cosine": cosine,
            "cover": asked.share(own | caption),
            "cover_beyond_caption": asked.share(own - caption),
            "cover_before": asked.share(found[at] - own - caption),
            "word_pairs": len(asked.pairs.intersection(pairwise(words[at + 1]))) / max(len(asked.pairs), 1),
            "new_words": math.log1p(len(set(words[at + 1]) - own - caption)),
            "has_figures": len(asked.figures & (own | caption)) / max(len(asked.figures), 1),
            "gives_figure": float(asked.wants_figure and has_new_figure(texts[at + 1], asked.text)),
            "defines": float(len(asked.weights) <= _TERM_WORDS and _defines(texts[at + 1], asked)),
            "opens_document": float(not at and collection.ids[row] == document),
        }
        candidates.append(
            Candidate(row, passage, at, texts[at + 1], features, own | caption, texts[at::-1][:_LOOK_BACK])
        )
    return candidates


def _defines(sentence: str, asked: Asked) -> bool:
    """Whether it starts by saying what the question's words are, as in "Massif is a profiler"."""
    found = _DEFINITION.match(sentence)
    return bool(found and set(terms(found[1])) == asked.weights.keys())


def weighed(features: Features, weights: Features) -> float:
    return sum(weight * features.get(name, 0.0) for name, weight in weights.items())
