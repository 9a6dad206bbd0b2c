"""A document, to passages of whole sentences."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from sentencex import get_sentence_boundaries

from candidates.passages.passage import Passage
from candidates.passages.reading.document import LIST_MARK, Block, Document, Role
from kg_embed.reading.source import tidy

PASSAGE_LENGTH = 900  # Characters, give or take a sentence.
SENTENCE_LENGTH = 700  # A longer one is cut at a space.
_SHORT_BLOCK = 250  # A shorter one shares a passage with the next.
_CAPTION_LENGTH = 200
_FULL_LINE = 40  # No editor wraps lines at fewer characters.
_LONG_SENTENCE = 300
_LABEL_LENGTH, _MOST_LABELS = 120, 2
_STATEMENT_WORDS = 5  # A label of so many may well say something itself.
_SHORT_LIST = 400  # With the words that lead into it.
_FIELD = re.compile(r"\s*\**[A-Z][\w ]{0,24}:\**\s")  # As in "Phone: 555".
_NUMBERING = re.compile(r"^(?:Q\d*[:.]|\d+(?:(?:\.\d+)+\.?|[.)]))\s+")
_NUMBERED = re.compile(r"\s*(\d{1,3})[.)]\s")
_ENCLOSING = str.maketrans(dict.fromkeys("\"'“”‘’«»()[]`", " "))
_PIECE = re.compile(rf"(?s)\S(?:.{{0,{SENTENCE_LENGTH - 2}}}\S(?!\S)|\S{{0,{SENTENCE_LENGTH - 1}}})")
_FOOTNOTE = re.compile(r"(?<=[.!?])(?:\[[\w ]{1,20}\])+")


class _Sentence(NamedTuple):
    text: str
    start: int
    end: int
    role: Role


def split(document: Document, path: str, position: int) -> Iterator[Passage]:
    title = _shown(document.title)[:_CAPTION_LENGTH]
    for (headings, page), blocks in groupby(_under_labels(document), lambda block: (block.headings, block.page)):
        shown = [_shown(heading)[:_CAPTION_LENGTH] for heading in headings]
        for run in _runs(_with_lead_ins([list(_sentences(block)) for block in blocks])):
            texts, starts, ends, _ = map(list, zip(*run, strict=True))
            yield Passage(path, position, title, shown, page, texts, starts, ends)


def _under_labels(document: Document) -> Iterator[Block]:
    """A label is a heading for the blocks after it, up to the next label or marked heading.

    It stays in the text too if it has nothing under it, or may be what a question asks for.
    """
    blocks = document.blocks[:1]
    for block in document.blocks[1:]:
        goes_on = block.role is Role.LABEL and _goes_on_from(blocks[-1], block)
        blocks.append(replace(block, role=Role.PROSE) if goes_on else block)
    for headings, section in groupby(blocks, lambda block: block.headings):
        runs = [(are_labels, list(run)) for are_labels, run in groupby(section, lambda block: bool(_label(block)))]
        labels: list[str] = []
        for at, (are_labels, run) in enumerate(runs, 1):
            if are_labels:
                heads = at < len(runs) and len(run) <= _MOST_LABELS
                labels = [label for label in map(_label, run) if heads and label != document.title]
                run = [block for block in run if not heads or _may_answer(block)]
            yield from (replace(block, headings=(*headings, *labels)) if labels else block for block in run)


def _goes_on_from(before: Block, block: Block) -> bool:
    """Whether it is what a colon announced, or the next item of a numbered list."""
    if before.headings != block.headings:
        return False
    last, this = _NUMBERED.match(before.text.rstrip().rpartition("\n")[2]), _NUMBERED.match(block.text)
    if last and this and before.role is not Role.LABEL:
        return int(this[1]) == int(last[1]) + 1
    return before.plain(before.text).rstrip().endswith(":") and not block.plain(block.text).rstrip().endswith(":")


def _may_answer(block: Block) -> bool:
    """Whether a label has a figure, or is long and is neither a question nor a numbered heading."""
    label = _label(block)
    is_plain = not label.endswith("?") and not _NUMBERING.match(block.plain(block.text).lstrip())
    return any(map(str.isdigit, label)) or (is_plain and len(label.split()) >= _STATEMENT_WORDS)


def _label(block: Block) -> str:
    """The heading that a block stands for, if it has the form of one."""
    if block.role is not Role.LABEL:
        return ""
    text = _NUMBERING.sub("", _shown(block.plain(block.text)))
    if len(text) > _LABEL_LENGTH or text.endswith((".", ",", ";", "!")) or ": " in text:
        return ""
    return text.rstrip(":") if any(map(str.isalpha, text)) else ""


def _with_lead_ins(blocks: list[list[_Sentence]]) -> list[list[_Sentence]]:
    """A sentence that ends in a colon says little alone, so it takes in the short list or the statement after it."""
    flat = [(at, sentence) for at, block in enumerate(blocks) for sentence in block]
    joined: list[list[_Sentence]] = [[] for _ in blocks]
    position = 0
    while position < len(flat):
        at, sentence = flat[position]
        position += 1
        if sentence.text.endswith(":") and sentence.role is not Role.ROW:
            taken = _led_into([other for _, other in flat[position : position + _SHORT_LIST // 2]])
            text = " ".join([sentence.text, *map(_as_listed, taken[:-1]), *(last.text for last in taken[-1:])])
            if taken and len(text) <= _SHORT_LIST:
                sentence = sentence._replace(text=text, end=taken[-1].end)
                position += len(taken)
        joined[at].append(sentence)
    return joined


def _led_into(following: list[_Sentence]) -> list[_Sentence]:
    items = list(takewhile(lambda sentence: sentence.role is Role.ITEM, following))
    statement = [first for first in following[:1] if first.role is not Role.ROW]
    return items or [first for first in statement if not first.text.endswith(":")]


def _as_listed(item: _Sentence) -> str:
    return item.text if item.text.endswith((".", ",", ";", ":", "?", "!", " and", " or")) else f"{item.text};"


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
    if block.role in (Role.ROW, Role.CODE):
        yield from _pieces(block, 0, len(block.text), block.role)
        return
    for start, end in pairwise([0, *_meant_line_ends(block.text), len(block.text)]):
        line = block.text[start:end].replace("\n", " ")
        mark = LIST_MARK.match(line)
        skipped = mark.end() if mark and not re.search(r"\d", mark[0]) else 0  # A step keeps its number.
        for first, last in pairwise([skipped, *_sentence_starts(line, mark.end() if mark else 0), len(line)]):
            yield from _pieces(block, start + first, start + last, Role.ITEM if mark else block.role)


def _pieces(block: Block, start: int, end: int, role: Role) -> Iterator[_Sentence]:
    for piece in _PIECE.finditer(block.text, start, end):
        text = _shown(block.plain(piece[0]))
        if any(map(str.isalnum, text)):
            yield _Sentence(text, block.start + piece.start(), block.start + piece.end(), role)


def _sentence_starts(line: str, first: int) -> Iterator[int]:
    """Those after the first. Nothing is split within quotes or brackets, unless that leaves a long stretch whole."""
    line = _FOOTNOTE.sub(lambda found: " " * len(found[0]), line)

    def starts(start: int, text: str) -> list[int]:
        found = (start + sentence["start_index"] for sentence in get_sentence_boundaries("en", text)[1:])
        return [at for at in found if _may_start_sentence(line, at)]

    for start, end in pairwise([first, *starts(first, line[first:]), len(line)]):
        if start > first:
            yield start
        if end - start > _LONG_SENTENCE:
            within = starts(start, line[start:end].translate(_ENCLOSING))
            yield from (at for at in within if line[at].isupper())


def _may_start_sentence(line: str, at: int) -> bool:
    """Not so within "../docs" or "out.<pid>", nor after a dot that is quoted as code."""
    before, after = line[max(at - 6, 0) : at], line[at : at + 6]
    if before.endswith(".") and not after[:1].isupper():
        return after[:1].isspace()
    return not before.rstrip("` ").endswith("`.") or after.lstrip("` ")[:1].isupper()


def _meant_line_ends(text: str) -> Iterator[int]:
    """The line ends that the writer meant, unlike those that wrap a full line."""
    lines, at = text.split("\n"), 0
    full = max(_FULL_LINE, 0.75 * max(map(len, lines)))
    for line, following in pairwise(lines):
        at += len(line) + 1
        wraps = following.lstrip()[:1].islower() or len(line) + len(following.lstrip().partition(" ")[0]) >= full
        are_fields = _FIELD.match(line) and _FIELD.match(following)
        if not (wraps and following.strip()) or LIST_MARK.match(following) or are_fields:
            yield at


def _shown(text: str) -> str:
    return " ".join((text if text.isascii() else tidy(text).replace("\xad", "")).split())
