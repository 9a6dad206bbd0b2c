"""A document, to passages of whole sentences."""

import math
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from sentencex import get_sentence_boundaries

from candidates.passages.passage import Passage
from candidates.passages.reading.document import Block, Document
from kg_embed.reading.source import tidy

PASSAGE_LENGTH = 900  # Characters, give or take a sentence.
SENTENCE_LENGTH = 700  # A longer one is cut at a space.
_SHORT_BLOCK = 250  # A shorter one shares a passage with the next.
_CAPTION_LENGTH = 200
_FULL_LINE = 40  # No editor wraps lines at fewer characters.
_LIST_ITEM = re.compile(r"\s*(?:[-*•–▪\uf0b7]|\d{1,3}[.)])\s")
_PIECE = re.compile(rf"(?s)\S(?:.{{0,{SENTENCE_LENGTH - 2}}}\S(?!\S)|\S{{0,{SENTENCE_LENGTH - 1}}})")
_FOOTNOTE = re.compile(r"(?<=[.!?])(?:\[[\w ]{1,20}\])+")


class _Sentence(NamedTuple):
    text: str
    start: int
    end: int


def split(document: Document, path: str, position: int) -> Iterator[Passage]:
    title = _shown(document.title)[:_CAPTION_LENGTH]
    for (headings, page), blocks in groupby(document.blocks, lambda block: (block.headings, block.page)):
        shown = [_shown(heading)[:_CAPTION_LENGTH] for heading in headings]
        for run in _runs([list(_sentences(block)) for block in blocks]):
            texts, starts, ends = map(list, zip(*run, strict=True))
            yield Passage(path, position, title, shown, page, texts, starts, ends)


def _runs(blocks: list[list[_Sentence]]) -> Iterator[list[_Sentence]]:
    """Short blocks are joined, and a long one is cut into even parts."""
    waiting: list[_Sentence] = []
    for at, block in enumerate(blocks, 1):
        waiting += block
        length = sum(len(sentence.text) for sentence in waiting)
        if waiting and (length >= _SHORT_BLOCK or at == len(blocks)):
            share, done = length / math.ceil(length / PASSAGE_LENGTH), 0
            parts: dict[int, list[_Sentence]] = {}
            for sentence in waiting:
                parts.setdefault(int((done + len(sentence.text) / 2) / share), []).append(sentence)
                done += len(sentence.text)
            yield from parts.values()
            waiting = []


def _sentences(block: Block) -> Iterator[_Sentence]:
    for start, end in pairwise([0, len(block.text)] if block.whole else _boundaries(block.text)):
        for piece in _PIECE.finditer(block.text, start, end):
            text = _shown(block.plain(piece[0]))
            if any(map(str.isalnum, text)):
                yield _Sentence(text, block.start + piece.start(), block.start + piece.end())


def _boundaries(text: str) -> Iterator[int]:
    yield 0
    for start, end in pairwise([0, *_meant_line_ends(text), len(text)]):
        line = _FOOTNOTE.sub(lambda found: " " * len(found[0]), text[start:end].replace("\n", " "))
        yield from (start + sentence["start_index"] for sentence in get_sentence_boundaries("en", line)[1:])
        yield end


def _meant_line_ends(text: str) -> Iterator[int]:
    """The line ends that the writer meant, unlike those that wrap a full line."""
    lines, at = text.split("\n"), 0
    full = max(_FULL_LINE, 0.75 * max(map(len, lines)))
    for line, following in pairwise(lines):
        at += len(line) + 1
        wraps = following.lstrip()[:1].islower() or len(line) + len(following.lstrip().partition(" ")[0]) >= full
        if not (wraps and following.strip()) or _LIST_ITEM.match(following):
            yield at


def _shown(text: str) -> str:
    return " ".join((text if text.isascii() else tidy(text).replace("\xad", "")).split())
