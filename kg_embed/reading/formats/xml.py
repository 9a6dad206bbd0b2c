"""What every XML format needs before its own parser sees it."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from kg_embed.reading.source import MAX_DEPTH, Source


def checked_blocks(source: Source) -> Iterator[tuple[int, str]]:
    """The source's blocks, each known to be well formed and within the limit of nesting.

    Oxigraph alone would take a file that stops between two elements for whole.
    """
    checker = expat.ParserCreate("utf-8")
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise source.too_deep(checker.CurrentLineNumber)

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    checker.StartElementHandler, checker.EndElementHandler = enter, leave
    try:
        for line, block in source.blocks(verbatim=True):
            if line == 1:  # The text is decoded, so the encoding that it declares no longer holds.
                block = re.sub(r"^(\s*)<\?xml.*?\?>", r"\1", block)
            checker.Parse(block)
            yield line, block
        checker.Parse("", True)
    except expat.ExpatError as error:
        raise source.error(f"this is not valid XML: {expat.ErrorString(error.code)}.", error.lineno) from error
