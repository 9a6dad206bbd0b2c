"""HTML: the text that a visitor came to read, without menus, scripts and hidden elements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from candidates.passages.reading.document import Document, Merged, Role, has_values
from candidates.passages.reading.plain import decoded

_UNREAD = frozenset({"script", "style", "template", "noscript", "nav", "svg", "select", "button", "-comment"})
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_ROLES = {"li": Role.ITEM, "pre": Role.CODE, "summary": Role.LABEL, "caption": Role.LABEL}
_WIDEST_SPAN = 50
_BLOCKS = frozenset(
    """address article aside blockquote body caption details div dl dt fieldset figcaption figure footer form header hr
    li main ol p pre section summary table td th tr ul""".split()  # noqa: SIM905
)


def read_html(path: Path, encoding: str | None) -> Iterator[Document]:
    page = LexborHTMLParser(decoded(path, encoding))
    title = page.css_first("head > title")
    document = Document(" ".join(title.text().split()) if title else "")
    if (first := page.css_first("h1")) and (heading := _text(first)) and heading in document.title:
        document.title = heading  # The page's title often adds the site's name.
    if page.body:
        _read(page.body, document)
    yield document


def _read(body: LexborNode, document: Document) -> None:
    pieces: list[str] = []
    roles = [Role.PROSE]  # Of each block that is open.

    def end_block() -> None:
        lines = (" ".join(line.split()) for line in "".join(pieces).split("\0"))
        document.append("\n\n".join(lines), role=roles[-1])
        pieces.clear()

    waiting: list[LexborNode | None] = [body]  # None stands for the end of a block.
    while waiting:
        node = waiting.pop()
        if node is None:
            end_block()
            roles.pop()
        elif node.tag == "-text":
            pieces.append(node.text_content or "")
        elif _is_unread(node) or _is_entry_of_contents(node):
            continue
        elif node.tag == "br":
            pieces.append("\0")
        elif node.tag in _HEADINGS:
            end_block()
            document.add_heading(int(node.tag[1]), _text(node))
        elif node.tag == "table" and not _is_layout(node):
            end_block()
            _read_table(node, document)
        elif node.tag == "dt":  # A term stays with its definition.
            end_block()
            if (term := _text(node)).endswith("?"):
                document.append(term, role=Role.LABEL)
            else:
                pieces.append(f"{term.rstrip(':')}: ")
        else:
            if node.tag in _BLOCKS:
                end_block()
            if node.tag in _BLOCKS or node.tag == "dd":
                roles.append(Role.LABEL if _is_all_bold(node) else _ROLES.get(node.tag or "", roles[-1]))
                waiting.append(None)
            waiting += list(node.iter(include_text=True))[::-1]


def _read_table(table: LexborNode, document: Document) -> None:
    """A cell that spans several rows or columns is repeated in each."""
    if caption := table.css_first("caption"):
        document.append(_text(caption), role=Role.LABEL)
    header: list[str] = []
    rows: list[list[str]] = []
    spanned: dict[int, dict[int, str]] = defaultdict(dict)  # By row and column.
    groups = (group for group in table.iter() if not _is_unread(group))  # The parser puts every row in one.
    visible = ((group, row) for group in groups for row in group.iter() if row.tag == "tr" and not _is_unread(row))
    for at, (group, row) in enumerate(visible):
        cells = [cell for cell in row.iter() if cell.tag in ("td", "th")]
        column = 0
        for cell in cells:
            while column in spanned[at]:
                column += 1
            text = _text(cell)
            columns = {column: text} | {column + step: Merged(text) for step in range(1, _span(cell, "colspan"))}
            for below in range(_span(cell, "rowspan")):
                spanned[at + below] |= columns
        texts = [text for _, text in sorted(spanned.pop(at, {}).items())]
        marked = group.tag == "thead" or all(c.tag == "th" or not _text(c) or (not at and _is_bold(c)) for c in cells)
        if marked and len(set(texts)) > 1 and not (rows and has_values(texts)):  # A total is often marked too.
            document.append_table(rows, header)
            stacked = not rows and len(header) == len(texts)  # A header of several rows.
            header = [" ".join(dict.fromkeys(pair)) for pair in zip(header, texts, strict=True)] if stacked else texts
            rows = []
        else:
            rows.append(texts)
    document.append_table(rows if rows else [header], header if rows else [])


def _span(cell: LexborNode, attribute: str) -> int:
    given = cell.attributes.get(attribute) or ""
    return min(max(int(given[:4]), 1), _WIDEST_SPAN) if given.isdecimal() else 1


def _is_layout(table: LexborNode) -> bool:
    """Whether it arranges the page. One long cell among the rows of a table with a header does not make it so."""
    if table.css_first("tr table, h1, h2, h3"):
        return True
    return bool(table.css_first("p + p")) and not table.css_first("th")


def _is_all_bold(block: LexborNode) -> bool:
    return block.tag in ("p", "div") and (only := _only_child(block)) is not None and only.tag in ("b", "strong")


def _is_bold(cell: LexborNode) -> bool:
    return (bold := cell.css_first("b, strong")) is not None and _text(bold) == _text(cell)


def _is_entry_of_contents(node: LexborNode) -> bool:
    """A link within the page that has a line of a list to itself."""
    if node.tag != "a" or not re.match("#.", node.attributes.get("href") or "") or not (parent := node.parent):
        return False
    texts = (child for child in parent.iter(include_text=True) if child.tag not in ("ul", "ol") and _text(child))
    return parent.tag == "li" and len(list(islice(texts, 2))) < 2


def _only_child(element: LexborNode) -> LexborNode | None:
    children = list(islice(element.iter(), 2))
    return children[0] if len(children) == 1 and not element.text(deep=False).strip() else None


def _is_unread(node: LexborNode) -> bool:
    if node.tag in _UNREAD or not node.is_element_node:
        return True
    attributes = node.attributes
    style = (attributes.get("style") or "").replace(" ", "").lower()
    return "hidden" in attributes or attributes.get("role") == "navigation" or "display:none" in style


def _text(element: LexborNode) -> str:
    """All that is visible within an element, on one line."""
    pieces, waiting = [], [element]
    while waiting:
        node = waiting.pop()
        if node.tag == "-text":
            pieces.append(node.text_content or "")
        elif not _is_unread(node):
            pieces.append(" " * (node.tag == "br" or node.tag in _BLOCKS))
            waiting += list(node.iter(include_text=True))[::-1]
    return " ".join("".join(pieces).split()).rstrip("¶ ")
