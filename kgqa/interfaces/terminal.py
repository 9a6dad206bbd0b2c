"""Printing. Results go to stdout, the rest to stderr, and users' text is never read as markup or terminal codes."""

import io
import json
import logging
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgqa.api import Progress

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDE = re.compile("[\u0300-\u036f\u0590-\u1fff\u2300-\U0010ffff]")  # Characters that may not be one cell wide.
_MOST_PADDING = 200
_LOG_SECONDS = 10


def plain(text: str) -> str:
    """One line, with control characters written as escapes."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def print_text(text: str) -> None:
    print(*map(plain, text.split("\n")), sep="\n")


def notice(text: str) -> None:
    print(*map(plain, text.split("\n")), sep="\n", file=sys.stderr)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(self.format(record))


def set_up() -> None:
    """Print what the library logs, and write results as UTF-8, which a pipe on Windows is not by default."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    log = logging.getLogger("kgqa")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False


def print_json(value: Any) -> None:
    """One line. Dataclasses become objects."""
    line = json.dumps(value, default=asdict, ensure_ascii=False)
    print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", line), flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Rich is slow to import and to lay out long tables, so it only gets those that a terminal has to fold."""
    if title:
        print(plain(title))
    names, cells = list(map(plain, headers)), [list(map(_cell, row)) for row in rows]
    lines = [names, *cells] if any(names) else cells
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    is_narrow = sum(widths) + 2 * len(widths) <= shutil.get_terminal_size().columns
    if not sys.stdout.isatty() or (is_narrow and not any(_WIDE.search(cell) for line in lines for cell in line)):
        for line in lines:
            padded = (cell.ljust(min(width, _MOST_PADDING)) for cell, width in zip(line, widths, strict=True))
            print("  ".join(padded).rstrip())
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name), overflow="fold") for name in names), box=None, pad_edge=False, header_style="")
    table.show_header = any(names)
    for line in cells:
        table.add_row(*map(Text, line))
    Console().print(table)


def print_fields(fields: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(fields)
    else:
        print_table(["", ""], fields.items())


def print_summary(summary: Any, as_json: bool) -> None:
    """A dataclass with a `describe` method."""
    if as_json:
        print_json(summary)
    else:
        print_text(summary.describe())


def print_matches(matches: Any, as_json: bool) -> None:
    """The result of `similar`."""
    _mention_namesakes(matches)
    if as_json:
        print_json(matches)
        return
    rows = [(m.score, m.text, m.id if m.id != m.text else "") for m in matches.results]
    print_table(["score", "name", "id" if any(row[2] for row in rows) else ""], rows)


def print_predictions(predictions: Any, as_json: bool, whole_facts: bool) -> None:
    """The result of `predict`. A list shows each prediction's first reason, and a single prediction all of them."""
    _mention_namesakes(predictions)
    if as_json:
        print_json(predictions)
        return
    rows: list[tuple[Any, ...]] = []
    for found in predictions.results:
        name = "{} —{}→ {}".format(*found.fact_text) if whole_facts else found.text
        id = "" if whole_facts or found.id == found.text else found.id
        rows.append((found.probability, name, id, "known" if found.known else "predicted", found.reasons[0].text))
        rows += [("", "", "", "", reason.text) for reason in found.reasons[1:] if len(predictions.results) == 1]
    if rows:
        id = "id" if any(row[2] for row in rows) else ""
        print_table(["probability", "fact" if whole_facts else "name", id, "", "reason"], rows)
    if predictions.missing is not None and not all(found.known for found in predictions.results):
        print(
            f"The probabilities assume that an answer is missing. That has a chance of about {predictions.missing:.2f}."
        )
    if predictions.note or not rows:
        print(plain(predictions.note or "There is nothing to list."))


def _mention_namesakes(found: Any) -> None:
    if found.namesakes:
        notice(f"Of several with one name, using the one with the most facts. The others: {', '.join(found.namesakes)}")


@contextmanager
def progress() -> Iterator["Progress"]:
    """A bar on a terminal. In a log, a line for each stage and another every few seconds."""
    if not sys.stderr.isatty():
        yield _Log()
        return
    from rich import progress as bars
    from rich.console import Console

    columns = [bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn()]
    with bars.Progress(*columns, bars.TimeRemainingColumn(), console=Console(stderr=True), transient=True) as bar:

        def show(stage: str, done: int, total: int | None) -> None:
            if not bar.tasks or bar.tasks[0].description != plain(stage):
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(plain(stage), total=total, completed=done)
            bar.update(bar.task_ids[0], completed=done)

        yield show


class _Log:
    stage, shown = "", 0.0

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if stage != self.stage or time.monotonic() - self.shown >= _LOG_SECONDS:
            self.stage, self.shown = stage, time.monotonic()
            notice(f"{stage}: {done:,} of {total:,}" if total else stage)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return f"{value:,}" if type(value) is int else plain(str(value))
