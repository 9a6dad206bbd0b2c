"""The unit that is stored and searched."""

import re
from dataclasses import dataclass
from functools import cached_property

from candidates.passages.pronouns import resolved
from kg_embed.graph.words import WORD

IN_GRAPH = "graph:"  # The path of a graph's description or long literal is this, and then its node's id.
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_EXTENSIONS = re.compile(r"(?i)\.\w+(?:\.(?:gz|bz2|zst))?$")
_ISO_MONTH = re.compile(r"(?<!\d)(?:19|20)\d\d[ _-](0[1-9]|1[0-2])(?!\d)")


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

    @cached_property
    def file_words(self) -> list[str]:
        """What the file's name adds to the title. A date such as 2024-03-12 adds its month's name."""
        name = "" if self.path.startswith(IN_GRAPH) else _EXTENSIONS.sub("", re.split(r"[/\\]", self.path)[-1])
        months = [MONTHS[int(month) - 1] for month in _ISO_MONTH.findall(name)]
        return [word for word in (*months, *WORD.findall(name)) if word not in self.title]

    @property
    def surroundings(self) -> str:
        """The words that hold for every sentence."""
        return " ".join([self.title, *self.headings, *self.file_words])

    @cached_property
    def standalone(self) -> list[str]:
        """The sentences as the models read them."""
        return resolved(self.title, self.sentences)

    def same_document(self, other: "Passage") -> bool:
        return (self.path, self.document) == (other.path, other.document)

    def same_section(self, other: "Passage") -> bool:
        return self.same_document(other) and self.headings == other.headings
