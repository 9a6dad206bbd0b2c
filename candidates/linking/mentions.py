"""Where a text names a node."""

from dataclasses import dataclass

from candidates.linking.spans import Span, Words
from candidates.words import MASK
from kg_embed.graph.names import NameIndex, Spelling
from kg_embed.graph.words import STOP_WORDS

_OPENERS, _CLOSERS = "[(\"'“‘«", '])"”».!'
_LONGEST_IN_A_SENTENCE = 6  # Words.


@dataclass(frozen=True, slots=True)
class Mention:
    """`text[start:end]` means `node`."""

    node: int
    start: int
    end: int

    def mask(self, text: str) -> str:
        """The text with the mention masked, along with any quotes or brackets around it."""
        return f"{text[: self.start].rstrip(_OPENERS)} {MASK} {text[self.end :].lstrip(_CLOSERS)}"


class SentenceLinker:
    def __init__(self, names: NameIndex) -> None:
        self.names = names

    def link_sentence(self, text: str) -> list[Mention]:
        """Whole names only, the longest first, each read as its best-connected node."""
        words = Words(text)
        spans = sorted(words.spans(_LONGEST_IN_A_SENTENCE), key=len, reverse=True)
        found: dict[Span, int] = {}
        for at, hits in self.names.find(list(map(words.key, spans))):
            span, (node, spelling) = spans[at], hits[0]
            has_content = any(len(key) > 2 and key not in STOP_WORDS for key in words.keys[span.first : span.end])
            if has_content and spelling <= Spelling.SHORTENED and not any(map(span.overlaps, found)):
                found[span] = node
        return [Mention(node, *words.place(span)) for span, node in found.items()]
