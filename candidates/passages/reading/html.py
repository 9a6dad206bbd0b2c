"""HTML: the text that a visitor came to read, without menus, scripts and hidden elements."""

from collections.abc import Iterator
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from candidates.passages.reading.document import Document, row_text
from candidates.passages.reading.plain import decoded

_UNREAD = frozenset({"script", "style", "template", "noscript", "nav", "svg", "select", "button", "-comment"})
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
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
    header: list[str] = []

    def end_block() -> None:
        document.append("\n\n".join(" ".join(line.split()) for line in "".join(pieces).split("\0")))
        pieces.clear()

    waiting: list[LexborNode | None] = [body]  # None stands for the end of a block.
    while waiting:
        node = waiting.pop()
        if node is None:
            end_block()
        elif node.tag == "-text":
            pieces.append(node.text_content or "")
        elif _is_unread(node):
            continue
        elif node.tag == "br":
            pieces.append("\0")
        elif node.tag in _HEADINGS:
            end_block()
            document.add_heading(int(node.tag[1]), _text(node))
        elif node.tag == "tr" and not node.css_first("table, h1, h2, h3, p + p"):  # Those would make it a layout.
            cells = [cell for cell in node.iter() if cell.tag in ("td", "th")]
            if all(cell.tag == "th" for cell in cells):
                header = list(map(_text, cells))
            else:
                document.append(row_text(header, list(map(_text, cells))), whole=True)
        else:
            header = [] if node.tag == "table" else header
            children = list(node.iter(include_text=True))[::-1]
            if node.tag == "dt":  # A term stays with its definition.
                end_block()
                pieces.append(f"{_text(node).rstrip(':')}: ")
            elif node.tag == "dd":
                waiting += [None, *children]
            else:
                waiting += [None, *children, None] if node.tag in _BLOCKS else children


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
