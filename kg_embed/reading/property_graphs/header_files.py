"""Neo4j's bulk import may keep a header in a file of its own: `movies_header.csv` for `movies_part1.csv`."""

import os
import re
from pathlib import Path
from typing import Any

from kg_embed.reading.options import ReadOptions
from kg_embed.reading.source import Source

_HEADER_FILE = r"(?i)(.+)[-_.]headers?\.[ct]sv"
_DATA_FILE = r"(?i)([-_.](data|part[-_]?\d*|\d+))?\.[ct]sv(\.gz)?"


def with_header_files(items: list[Any], options: ReadOptions) -> list[Any]:
    """The items, with each file of data as a Source that starts with its header, and without those headers' files."""
    paths = {at: Path(item) for at, item in enumerate(items) if isinstance(item, str | os.PathLike)}
    joined = dict(enumerate(items))
    for at, path in paths.items():
        if not (named := re.fullmatch(_HEADER_FILE, path.name)):
            continue
        header = Source(path, options.encoding).text().strip()
        if "\n" in header or not re.search(r":(START_)?ID\b", header):
            continue
        for other, data in paths.items():
            if data.name.startswith(named[1]) and re.fullmatch(_DATA_FILE, data.name.removeprefix(named[1])):
                joined[other] = Source(data, options.encoding, options.format).under(header)
                joined.pop(at, None)
    return list(joined.values())
