"""What every XML format needs before its own parser sees it."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from kg_embed.reading.source import Source

MAX_DEPTH = 1000  # An OWL list takes two levels for each of its items.
MAX_ENTITY = 10_000  # Characters that one declared entity stands for.


def checked_blocks(source: Source) -> Iterator[tuple[int, str]]:
    """The source's blocks, each known to be well formed and within the limits.

    Oxigraph alone would take a file that stops between two elements for whole.
    """
    checker = expat.ParserCreate("utf-8")
    depth = 0
    entity_sizes: dict[str, int] = {}

    def enter(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise source.too_deep(checker.CurrentLineNumber, MAX_DEPTH)

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def declare(name: str, _: bool, value: str | None, *__: object) -> None:
        inner = re.findall(r"&([^;&]+);", value or "")
        entity_sizes[name] = len(value or "") + sum(entity_sizes.get(other, 0) for other in inner)
        if entity_sizes[name] > MAX_ENTITY:
            cause = f"the entity &{name}; is longer than the limit of {MAX_ENTITY:,} characters."
            raise source.error(cause, checker.CurrentLineNumber)

    checker.StartElementHandler, checker.EndElementHandler, checker.EntityDeclHandler = enter, leave, declare
    try:
        for line, block in source.blocks(verbatim=True):
            if line == 1:  # The text is decoded, so the encoding that it declares no longer holds.
                block = re.sub(r"^(\s*)<\?xml.*?\?>", r"\1", block)
            checker.Parse(block)
            yield line, block
        checker.Parse("", True)
    except expat.ExpatError as error:
        raise source.error(f"this is not valid XML: {expat.ErrorString(error.code)}.", error.lineno) from error
