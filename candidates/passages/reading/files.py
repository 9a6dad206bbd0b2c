"""Finding the documents under some paths, and reading one file."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from candidates.passages.passage import Passage
from candidates.passages.reading.document import MAX_FILE, Unreadable
from candidates.passages.reading.splitting import split
from kg_embed.storage.store import MANIFEST, is_store

# Each extension's module here, and the function in it. A module is imported when a file needs it.
_READERS = {
    **dict.fromkeys(("txt", "text"), ("plain", "read_text")),
    "rst": ("plain", "read_restructured_text"),
    **dict.fromkeys(("jsonl", "ndjson"), ("plain", "read_json_lines")),
    **dict.fromkeys(("md", "markdown", "mdx"), ("markdown", "read_markdown")),
    **dict.fromkeys(("html", "htm", "xhtml"), ("html", "read_html")),
    **dict.fromkeys(("docx", "doc"), ("word", "read_word")),
    "pdf": ("pdf", "read_pdf"),
}
_NAME = re.compile(rf"(?is)(.*?)\.({'|'.join(_READERS)})(?:(?<=rst)\.txt)?(?:\.(?:gz|bz2|zst))?")
_HIDDEN = (".", "~$")  # The second starts the lock files that Word leaves beside open documents.


@dataclass
class Found:
    stamps: dict[str, str] = field(default_factory=dict)  # For each file's path, a text that changes when it does.
    problems: dict[str, str] = field(default_factory=dict)
    ignored: int = 0  # Files of other kinds.


def find_files(roots: Iterable[Path], left_out: Container[str] = ()) -> Found:
    """Links are never followed: what they lead to is either found anyway, or outside the folder."""
    found = Found()
    for root in roots:
        if root.is_file() and not _NAME.fullmatch(root.name):
            found.problems[str(root)] = f"its extension is not one of {', '.join(_READERS)}"
            continue
        for path in _walk(str(root), left_out, found) if root.is_dir() else [str(root)] * root.is_file():
            if not _NAME.fullmatch(path):
                found.ignored += 1
            elif path != printable(path):
                found.problems[printable(path)] = "its name is not valid Unicode"
            else:
                try:
                    status = os.stat(path)  # noqa: PTH116 (A Path for each of many files takes longer than the call.)
                    found.stamps[path] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                except OSError as error:
                    found.problems[path] = f"it cannot be read: {error.strerror}"
    return found


def printable(path: str) -> str:
    return path.encode(errors="replace").decode()


def _walk(folder: str, left_out: Container[str], found: Found) -> Iterator[str]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted((e for e in listing if not e.name.startswith(_HIDDEN)), key=lambda entry: entry.name)
    except OSError as error:
        found.problems[printable(folder)] = f"it cannot be listed: {error.strerror}"
        return
    if any(entry.name == MANIFEST for entry in entries) and is_store(Path(folder)):
        entries = [entry for entry in entries if entry.name != MANIFEST and not entry.name.endswith(".kgqa")]
    for entry in (entry for entry in entries if entry.path not in left_out):
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, left_out, found)
        elif entry.is_file(follow_symlinks=False):
            yield entry.path


def read_file(path: str, encoding: str | None = None) -> tuple[list[Passage], str | None]:
    """The file's passages, and why all or some of it gave none."""
    name = _NAME.fullmatch(Path(path).name)
    assert name, "Only files that `find_files` gave are read."
    module, function = _READERS[name[2].lower()]
    passages: list[Passage] = []
    problems: list[str] = []
    try:
        if Path(path).stat().st_size > MAX_FILE:
            raise Unreadable(f"it is larger than the limit of {MAX_FILE:,} bytes")
        reader = getattr(import_module(f"{__package__}.{module}"), function)
        for position, document in enumerate(reader(Path(path), encoding)):
            if isinstance(document, Unreadable):
                problems.append(str(document))
            else:
                document.title = document.title.strip() or re.sub(r"[_-]+", " ", name[1])
                passages += split(document, path, position)
    except Unreadable as error:
        return [], str(error)
    except ModuleNotFoundError as error:
        return [], f'reading it needs {error.name}. In kgqa\'s folder, run: pip install ".[documents]"'
    except OSError as error:
        return [], f"it cannot be read: {error.strerror or error}"
    except Exception as error:  # The parsers pass on whatever a broken file makes their own libraries raise.
        return [], f"it is broken ({type(error).__name__}: {printable(str(error)):.100})"
    if problems:
        return passages, problems[0] + f", and {len(problems) - 1:,} more lines are like it" * (len(problems) > 1)
    return passages, None if passages else "it has no text"
