"""The unit that is stored and searched."""

from dataclasses import dataclass

from candidates.passages.pronouns import resolved

IN_GRAPH = "graph:"  # The path of a graph's description or long literal is this, and then its node's id.


@dataclass(frozen=True)
class Passage:
    """A few consecutive sentences of one section and one page."""

    path: str
    document: int  # Its document's position in the file. Only JSON Lines hold more than one.
    title: str
    headings: list[str]  # Outermost first.
    page: int | None  # From 1.
    sentences: list[str]
    starts: list[int]  # Each sentence's characters in the document's text.
    ends: list[int]

    @property
    def caption(self) -> str:
        """What a reader knows before the first sentence: the title and the nearest heading."""
        return ", ".join(dict.fromkeys(filter(None, [self.title, *self.headings[-1:]])))

    def standalone(self) -> list[str]:
        """The sentences as the models read them."""
        return resolved(self.title, self.sentences)

    def same_document(self, other: "Passage") -> bool:
        return (self.path, self.document) == (other.path, other.document)

    def same_section(self, other: "Passage") -> bool:
        return self.same_document(other) and self.headings == other.headings
