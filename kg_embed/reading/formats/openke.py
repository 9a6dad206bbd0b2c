"""OpenKE's folder: `train2id.txt` has head, tail and relation numbers, and two other files say what they stand for."""

import re
from collections.abc import Iterator
from pathlib import Path

from kg_embed.errors import KgqaError
from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.source import Source


def is_openke(path: Path, format: str | None) -> bool:
    """A folder with OpenKE's files, or one of its files of facts, such as `test2id.txt`."""
    if format:
        return format.lower() == "openke"
    if path.is_dir():
        return any(path.glob("*2id.txt*"))
    return bool(re.match(r"(train|valid|test|triple)2id\.txt", path.name) and path.exists())


def open_folder(path: Path, encoding: str | None) -> list[Source]:
    """The files of facts, entities and relations."""
    folder = path if path.is_dir() else path.parent

    def find(stem: str) -> Path:
        if (file := min(folder.glob(f"{stem}2id.txt*"), default=None)) is None:
            raise KgqaError(f"{folder} is not an OpenKE folder: it has no {stem}2id.txt. Name the graph's files.")
        return file

    return [
        Source(file, encoding) for file in (find("train") if path.is_dir() else path, find("entity"), find("relation"))
    ]


def read_openke(facts: Source, entities: Source, relations: Source) -> FactBatch:
    entity, relation = _labels(entities), _labels(relations)
    rows = []
    for line, text in _lines(facts):
        if len(numbers := text.split()) != 3:
            raise facts.error("expected three numbers: head, tail and relation.", line)
        try:
            rows.append((entity[numbers[0]], relation[numbers[2]], entity[numbers[1]]))
        except KeyError as error:
            raise facts.error(f"the number {error} is not in {entities.name} or {relations.name}.", line) from error
    return FactBatch(*FactBatch.columns(rows))


def _labels(source: Source) -> dict[str, str]:
    labels: dict[str, str] = {}
    for line, text in _lines(source):
        *label, number = text.rsplit(maxsplit=1)
        if not label or not number.isdecimal() or labels.setdefault(number, label[0]) != label[0]:
            raise source.error("expected an id, and then a number that no other id has.", line)
    return labels


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    """The lines after the count that opens the file."""
    lines = [(line, text.strip()) for line, text in enumerate(source.text().split("\n"), 1) if text.strip()]
    if lines and lines[0][1].isdecimal():
        line, stated = lines.pop(0)
        if stated != str(len(lines)):
            raise source.error(f"it promises {stated} rows, but has {len(lines)}. Is the file cut short?", line)
    return iter(lines)
