"""What was read, and what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ReadSummary:
    facts: int
    entities: int
    literals: int
    relations: int
    duplicates: int
    notes: tuple[str, ...]  # A line for each input: how it was read, and what in it was not data.
    input_hashes: dict[str, str]  # SHA-256, by input.
    first_facts: tuple[str, ...] = ()  # A few facts as they are stored, in words.
    mapping: str | None = None  # How tables of rows were read, as TOML.

    def describe(self) -> str:
        literals = f", {count(self.literals, 'literal')}" if self.literals else ""
        duplicates = f" ({count(self.duplicates, 'duplicate')} merged)" if self.duplicates else ""
        sizes = f"{count(self.entities, 'entity', 'entities')}{literals} and {count(self.relations, 'relation')}"
        total = f"Read {count(self.facts, 'fact')}{duplicates} with {sizes}."
        return "\n".join([*self.notes, total, *_listed(self.first_facts)])


@dataclass(frozen=True)
class ChangeSummary:
    added: int
    removed: int
    already_present: int  # Facts to add that the graph had.
    not_found: int  # Facts to remove that it did not have.
    new_nodes: int
    new_relations: int
    notes: tuple[str, ...]
    input_hashes: dict[str, str]
    first_facts: tuple[str, ...] = ()  # A few of the facts to add, as they are stored.

    def describe(self) -> str:
        new = f"{count(self.new_nodes, 'new entity', 'new entities')} and {count(self.new_relations, 'new relation')}"
        lines = [*self.notes, f"Added {count(self.added, 'fact')} with {new}, and removed {self.removed:,}."]
        if self.already_present:
            lines.append(f"Already there: {count(self.already_present, 'fact')} to add.")
        if self.not_found:
            lines.append(f"Not found: {count(self.not_found, 'fact')} to remove.")
        return "\n".join([*lines, *_listed(self.first_facts)])


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def fact_line(head: str, relation: str, tail: str) -> str:
    head, relation, tail = (_shortened(" ".join(text[:200].split()), 60) for text in (head, relation, tail))
    return f"{head} —{relation}→ {tail}"


def quoted(row: Sequence[Any]) -> str:
    """A row's first filled cells, for a message."""
    return ", ".join([repr(_shortened(str(cell), 40)) for cell in row if cell][:8])


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "..."


def _listed(facts: Sequence[str]) -> list[str]:
    return ["The first facts, as stored:", *(f"  {fact}" for fact in facts)] if facts else []
