"""Markdown. Offsets are those of the file, and sentences are shown without their markup."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from candidates.passages.reading.document import Block, Document, Role, row_text
from candidates.passages.reading.plain import decoded

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:[\w-]+:.*\n)(?:.*\n)*?)(?:---|\.\.\.)[ \t]*\n")
_TITLE_FIELD = re.compile(r"""^title:\s*["']?(.*?)["']?\s*$""", re.MULTILINE)
_LINE_MARKS = re.compile(r"^(?:[ \t]*(?:>|[-*+](?=\s)|\d{1,9}[.)](?=\s)))+", re.MULTILINE)
_CODE_FENCE = re.compile(r"^[ \t>]*(```|~~~).*", re.MULTILINE)
_COMMENT = re.compile(r"(?<!`)<!--(?:(?!<!--).)*?-->", re.DOTALL)
_CUT_BOLD = re.compile(r"(?<!\S)\*\*(?=\w)|(?<=[.!?])\*\*")  # Its other half is in another sentence.
_ALL_BOLD = re.compile(r"(\*\*|__)(?:(?!\1).)+\1:?")
_LINK_WITHIN_PAGE = re.compile(r"\[[^\]]*\]\(#[^)]*\)")  # Alone on its line, it is an entry of the contents.
_HTML_MARKUP = re.compile(r"<!--.*?(?:-->|$)|<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>", re.DOTALL)


def read_markdown(path: Path, encoding: str | None) -> Iterator[Document]:
    text, document = decoded(path, encoding), Document()
    if front := _FRONT_MATTER.match(text):
        document.title = field[1] if (field := _TITLE_FIELD.search(front[1])) else ""
        text = re.sub(r".", " ", front[0]) + text[front.end() :]
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    references: dict = {}
    header: list[str] = []

    def plain(markup: str) -> str:
        tokens = _PARSER.parseInline(markup, references)[0].children or []
        for token in tokens:
            if token.type == "text":
                token.content = _CUT_BOLD.sub("", token.content)
        return "".join(t.content or " " * t.type.endswith("break") for t in tokens if t.type != "html_inline")

    for node in SyntaxTreeNode(_PARSER.parse(text, references)).walk(include_self=False):
        if not node.map:
            continue
        start = line_starts[node.map[0]]
        lines = text[start : line_starts[node.map[1]]]
        if node.type == "heading":
            document.add_heading(int(node.tag[1]), plain(node.children[0].content))
        elif node.type == "paragraph":
            visible = _blanked(_COMMENT, _blanked(_LINE_MARKS, lines))  # A comment may span several sentences.
            if not _LINK_WITHIN_PAGE.fullmatch(visible.strip()):
                document.blocks.append(Block(start, visible, document.headings, plain=plain, role=_role(node)))
        elif node.type == "html_block":
            document.blocks.append(Block(start, _blanked(_HTML_MARKUP, lines), document.headings, plain=plain))
        elif node.type in ("fence", "code_block"):
            code = _blanked(_CODE_FENCE, lines)
            document.blocks.append(Block(start, code, document.headings, role=Role.CODE))
        elif node.type == "tr":
            cells = [plain(cell.children[0].content) for cell in node.children]
            if node.children[0].type == "th":
                header = cells
            else:
                document.blocks.append(_row(start, lines, document.headings, row_text(header, cells)))
    yield document


def _role(paragraph: SyntaxTreeNode) -> Role:
    if paragraph.parent and paragraph.parent.type == "list_item":
        return Role.ITEM
    return Role.LABEL if _ALL_BOLD.fullmatch(paragraph.children[0].content) else Role.PROSE


def _row(start: int, line: str, headings: tuple[str, ...], worded: str) -> Block:
    def plain(piece: str) -> str:
        """A very long row comes in several pieces."""
        return worded if piece == line.strip() else re.sub(r"\s*\|", ";", piece.strip("| "))

    return Block(start, line, headings, plain=plain, role=Role.ROW)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]), text)
