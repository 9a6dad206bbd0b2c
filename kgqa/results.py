"""What kgqa gives back."""

from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import networkx
    import pandas

Status = Literal["answered", "unsure", "no_answer", "no_entity", "unsupported"]
AnswerFrom = Literal["graph", "documents", "both"]
Triple = tuple[str, str, str]


@dataclass(frozen=True)
class Attention:
    """How much each view, and their fusion, attends to each word of one side of a pair."""

    words: list[str]
    views: dict[str, list[float]]


@dataclass(frozen=True)
class Explanation:
    question: Attention
    answer: Attention


@dataclass(frozen=True)
class Source:
    """Where a sentence stands in the documents."""

    path: str  # A file, or "graph:" and the id of the entity whose description or long literal it is from.
    title: str
    page: int | None  # From 1, in a PDF.
    start: int  # Characters of the document's text.
    end: int
    headings: list[str]  # Outermost first.


@dataclass(frozen=True)
class Link:
    """A sentence on the way to an answer, and the entity through which the answer's passage was reached."""

    text: str
    source: Source | None  # None for a fact of the graph.
    entity: str


@dataclass(frozen=True)
class Answer:
    kind: Literal["fact", "count", "value", "boolean", "sentence"]
    id: str | int  # The graph's own id, a value that was worked out as text, or a sentence's position from 0.
    text: str
    score: float  # A calibrated probability.
    selected: bool  # Given by the best reading of the question, not by a runner-up.
    predicted: bool = False  # The graph lacks a fact of the evidence.
    evidence: list[Triple] = field(default_factory=list)  # By id.
    evidence_text: list[Triple] = field(default_factory=list)  # The same facts by name.
    source: Source | None = None  # The rest is for a sentence of the documents.
    before: str | None = None  # Its neighbours.
    after: str | None = None
    chain: list[Link] = field(default_factory=list)  # The sentences that led to it, if it was reached by a link.
    reasons: list[str] = field(default_factory=list)  # For a prediction: which facts were predicted, and why.

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"source": self.source and asdict(self.source), "chain": list(map(asdict, self.chain))}

    def to_networkx(self) -> "networkx.MultiDiGraph":
        """The evidence, with ids as nodes and edge keys, and names in the `label` attributes."""
        import networkx

        graph: networkx.MultiDiGraph = networkx.MultiDiGraph()
        for (head, relation, tail), labels in zip(self.evidence, self.evidence_text, strict=True):
            graph.add_nodes_from([(head, {"label": labels[0]}), (tail, {"label": labels[2]})])
            graph.add_edge(head, tail, key=relation, label=labels[1], predicted=self.predicted)
        return graph


@dataclass(frozen=True)
class OtherReading:
    understood: str
    query: Any
    score: float


@dataclass(frozen=True)
class Result:
    question: str
    status: Status
    reason: str | None = None
    answers: list[Answer] = field(default_factory=list)  # Best first.
    cut: bool = False  # Whether the best reading has more answers than are listed.
    explanation: Explanation | None = None  # Of the first answer, if asked for.
    understood: str | None = None  # The query, in English.
    query: Any = None  # The query, as the JSON that `kgqa query` takes.
    sparql: str | None = None  # The query, as SPARQL 1.1 that selects the same columns.
    unused: list[str] = field(default_factory=list)  # The question's words that nothing in the query accounts for.
    columns: list[str] | None = None
    rows: list[list[Any]] | None = None  # Names, numbers, booleans, ISO dates and None.
    total: int | None = None  # The rows before any cut.
    left_out: int = 0  # Values that could not be compared or added up, such as "unknown" among prices.
    ids: list[list[str | None]] | None = None  # For each cell of `rows`, the id of the entity that it names, if any.
    readings: list[OtherReading] = field(default_factory=list)  # What else the question may mean, likeliest first.
    follows: bool = False  # Whether the question was read as going on from the previous result.
    types: list[str | None] | None = None  # For each column of a query: number, year, month, date, boolean or None.
    units: list[str | None] | None = None  # For each column of a query, such as "kg" or "$".

    @property
    def headings(self) -> list[str]:
        """`columns`, with their units."""
        return [
            f"{name} ({unit})" if unit else name for name, unit in zip_longest(self.columns or (), self.units or ())
        ]

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `kgqa rank --json`."""
        answers = [answer.to_dict() for answer in self.answers]
        explanation, readings = self.explanation and asdict(self.explanation), list(map(asdict, self.readings))
        return vars(self) | {"answers": answers, "explanation": explanation, "readings": readings}

    def to_frame(self) -> "pandas.DataFrame":
        """One row an answer."""
        import pandas

        rows = [{"question": self.question, "status": self.status, **answer.to_dict()} for answer in self.answers]
        return pandas.DataFrame(rows, columns=["question", "status", *Answer.__dataclass_fields__])

    def to_table(self) -> "pandas.DataFrame":
        """`rows`, under `columns`."""
        import pandas

        return pandas.DataFrame(self.rows, columns=self.columns)


@dataclass(frozen=True)
class Guess:
    """The entity that the clues so far describe."""

    sentence: str  # The latest clue.
    id: str
    text: str
    score: float
