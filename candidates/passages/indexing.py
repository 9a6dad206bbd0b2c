"""Bringing a knowledge base's passages up to date with its files and its graph."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from candidates.passages.collection import PART, VERSION, Collection
from candidates.passages.passage import Passage
from candidates.passages.reading.files import find_files, read_file
from candidates.passages.reading.graph_texts import GraphText, graph_passages, graph_texts
from candidates.passages.summary import DocumentSummary, Problem
from candidates.passages.vectors import Encoder, content_key, encode_passages, forget_unfinished
from candidates.passages.writing import write_collection
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.progress import Progress, silent
from kg_embed.storage import store
from kg_embed.storage.parts import Part


@dataclass(frozen=True)
class _Source:
    """A file, or the texts of one entity. Sources are stored in the order of their passages."""

    path: str
    stamp: str  # It changes when the source does.
    passages: int
    problem: str | None


@dataclass
class _Changes:
    staying: list[_Source] = field(default_factory=list)
    fresh: list[_Source] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)  # Those of the fresh sources.
    problems: dict[str, str] = field(default_factory=dict)
    ignored: int = 0


def index_documents(
    kb: Path,
    paths: Sequence[Path],
    encoder: Encoder,
    graph: Graph | None = None,
    forget: Sequence[Path] = (),
    encoding: str | None = None,
    progress: Progress = silent,
) -> DocumentSummary:
    """Index `paths`, those of earlier runs except the ones to `forget`, and the graph's texts.

    What is forgotten within a remembered folder stays left out, until it is among `paths`.
    `encoding` is remembered for `paths`, or for every path if none is given.
    """
    if not (kb / store.MANIFEST).is_file():
        _roots([], paths, forget)  # A mistyped path must not leave a new folder behind.
    with store.write(kb) as transaction:
        stored = transaction.read(PART) if PART in transaction.entries else None
        roots = _roots(stored.info["paths"] if stored else [], paths, forget)
        left_out = _left_out(stored.info.get("left_out", []) if stored else [], roots, paths, forget)
        encodings = stored.info.get("encodings", {}) if stored else {}
        if encoding:
            encodings = encodings | dict.fromkeys(_absolute(paths) or roots, encoding)
        encodings = {root: encodings[root] for root in roots if root in encodings}
        settings = {"version": VERSION, "model": encoder.key}
        earlier = Collection(stored) if stored and settings.items() <= stored.info.items() else None
        known = _sources(earlier.part) if earlier else {}
        changes = _read_changes(roots, left_out, graph, known, encodings, progress)
        problems = [Problem(*item) for item in sorted(changes.problems.items())]
        sources = changes.staying + changes.fresh
        if not stored and not changes.passages:
            causes = "".join(f"\n{problem.path}: {problem.reason}." for problem in problems[:5])
            raise KgqaError(f"There is no text to index in {', '.join(roots) or 'the graph'}.{causes}")

        staying = {source.path for source in changes.staying}
        kept = np.repeat(np.array([path in staying for path in known], bool), [s.passages for s in known.values()] or 0)
        codes, missing = _known_codes(earlier, changes.passages)
        info = settings | {"paths": roots, "left_out": left_out, "encodings": encodings}
        if not earlier or sources != list(known.values()) or not info.items() <= earlier.part.info.items():
            codes |= encode_passages(missing, encoder, kb, progress)
            part = transaction.new_part(PART)
            part.info.update(info)
            write_collection(part, earlier, kept, changes.passages, codes)
            columns = {name: [getattr(source, name) for source in sources] for name in _Source.__dataclass_fields__}
            part.put_table("sources", pa.table(columns))
    forget_unfinished(kb)
    changed = sum(source.path in known for source in changes.fresh)
    return DocumentSummary(
        paths=roots,
        left_out=left_out,
        documents=len(np.unique(earlier.documents[kept]) if earlier else [])
        + len({(passage.path, passage.document) for passage in changes.passages}),
        passages=sum(source.passages for source in sources),
        added=len(changes.fresh) - changed,
        changed=changed,
        removed=len(known) - len(staying) - changed,
        unchanged=len(staying),
        encoded=len(missing),
        ignored=changes.ignored,
        problems=problems,
    )


def _absolute(paths: Sequence[Path]) -> list[str]:
    return [str(path.expanduser().resolve()) for path in paths]


def _is_within(path: str, root: str) -> bool:
    return path == root or path.startswith(root.rstrip(os.sep) + os.sep)


def _roots(remembered: list[str], paths: Sequence[Path], forget: Sequence[Path]) -> list[str]:
    given, unwanted = _absolute(paths), _absolute(forget)
    for path in given:
        if path not in remembered and not Path(path).exists():
            raise KgqaError(f"There is no file or folder {path}.")
    for path in unwanted:
        if path not in remembered and not (Path(path).exists() and any(_is_within(path, root) for root in remembered)):
            raise KgqaError(f"{path} is not in the indexed paths, which are: {', '.join(remembered) or 'none'}.")
    roots = [path for path in dict.fromkeys(remembered + given) if path not in unwanted]
    parts = _left_out([], roots, [], forget)  # No path within a part that is forgotten stays, unless it is given anew.
    return [root for root in roots if root in given or not any(_is_within(root, part) for part in parts)]


def _left_out(remembered: list[str], roots: list[str], paths: Sequence[Path], forget: Sequence[Path]) -> list[str]:
    unwanted = {*remembered} - {*_absolute(paths)} | {*_absolute(forget)}
    return sorted(path for path in unwanted if any(_is_within(path, root) for root in roots))


def _sources(part: Part) -> dict[str, _Source]:
    columns = part.table("sources").to_pydict().values()
    return {source.path: source for source in map(_Source, *columns)}


def _read_changes(
    roots: list[str],
    left_out: list[str],
    graph: Graph | None,
    known: dict[str, _Source],
    encodings: dict[str, str],
    progress: Progress,
) -> _Changes:
    """A file that gave nothing is not remembered, so it is tried again, and named again, at every run."""
    found = find_files(map(Path, roots), set(left_out))
    texts: dict[str, list[GraphText]] = defaultdict(list)
    for text in graph_texts(graph) if graph else ():
        texts[text.path].append(text)
    # Where one path lies within another, the inner one's encoding holds.
    encoding_of = {
        path: encodings[root] for root in sorted(encodings) for path in found.stamps if _is_within(path, root)
    }
    stamps = {path: f"{stamp} {encoding_of.get(path)}" for path, stamp in found.stamps.items()}
    stamps |= {path: xxhash.xxh3_64_hexdigest(repr(group).encode()) for path, group in texts.items()}
    for root in roots:
        if not Path(root).parent.exists():  # As when a drive is unplugged, or the knowledge base is on another machine.
            found.problems[root] = "it is out of reach, so what was indexed of it is kept. --forget drops it"
            stamps |= {path: source.stamp for path, source in known.items() if _is_within(path, root)}
    changes = _Changes([source for source in known.values() if stamps.get(source.path) == source.stamp])
    waiting = [path for path, stamp in stamps.items() if path not in known or known[path].stamp != stamp]
    for done, path in enumerate(waiting):
        progress("Reading documents", done, len(waiting))
        if path in texts:
            passages, problem = graph_passages(texts[path]), None
        else:
            passages, problem = read_file(path, encoding_of.get(path))
        if passages:
            changes.fresh.append(_Source(path, stamps[path], len(passages), problem))
            changes.passages += passages
        elif problem:
            found.problems[path] = problem
    partly_read = {source.path: source.problem for source in changes.staying + changes.fresh if source.problem}
    changes.problems, changes.ignored = found.problems | partly_read, found.ignored
    return changes


def _known_codes(earlier: Collection | None, passages: list[Passage]) -> tuple[dict[int, bytes], dict[int, Passage]]:
    """By content key: the vectors that these passages already have, as in a moved or edited file, and the rest."""
    missing, codes = {content_key(passage): passage for passage in passages}, {}
    if earlier:
        keys = earlier.part.array("keys")
        for row in np.flatnonzero(np.isin(keys, np.array(list(missing), np.int64))).tolist():
            codes[int(keys[row])] = earlier.codes(row).tobytes()
    return codes, {key: passage for key, passage in missing.items() if key not in codes}
