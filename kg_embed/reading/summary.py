"""What was read, and what was left out."""

from dataclasses import dataclass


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
        return "\n".join([*self.notes, f"Read {count(self.facts, 'fact')}{duplicates} with {sizes}."])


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

    def describe(self) -> str:
        new = f"{count(self.new_nodes, 'new entity', 'new entities')} and {count(self.new_relations, 'new relation')}"
        lines = [*self.notes, f"Added {count(self.added, 'fact')} with {new}, and removed {self.removed:,}."]
        if self.already_present:
            lines.append(f"Already there: {count(self.already_present, 'fact')} to add.")
        if self.not_found:
            lines.append(f"Not found: {count(self.not_found, 'fact')} to remove.")
        return "\n".join(lines)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
