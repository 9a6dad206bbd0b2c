"""What indexing documents did."""

from dataclasses import dataclass

_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True)
class DocumentSummary:
    """`added`, `changed`, `removed` and `unchanged` count files and the graph's entities that have a text."""

    paths: list[str]  # The files and folders that are kept indexed.
    left_out: list[str]  # Those within them that were forgotten.
    documents: int
    passages: int
    added: int
    changed: int
    removed: int
    unchanged: int
    encoded: int  # Passages whose text was new to the index.
    ignored: int  # Files of other kinds.
    problems: list[Problem]  # Files that gave no text, or only some of it.

    def describe(self) -> str:
        lines = [
            f"Documents: {self.documents:,}. Passages: {self.passages:,}.",
            f"Sources: {self.added:,} added, {self.changed:,} changed, {self.removed:,} removed, "
            f"{self.unchanged:,} unchanged.",
        ]
        if self.left_out:
            lines.append(f"Left out: {', '.join(self.left_out)}.")
        if self.ignored:
            lines.append(f"Files of other kinds, left alone: {self.ignored:,}.")
        if self.problems:
            lines.append(f"Files that could not be read, in whole or in part: {len(self.problems):,}.")
            lines += [f"  {problem.path}: {problem.reason}." for problem in self.problems[:_PROBLEMS_SHOWN]]
        if len(self.problems) > _PROBLEMS_SHOWN:
            lines.append("  --json lists them all.")
        return "\n".join(lines)
