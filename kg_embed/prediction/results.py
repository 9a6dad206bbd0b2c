"""What `predict` gives back."""

from dataclasses import dataclass, field
from typing import Literal

Triple = tuple[str, str, str]


@dataclass(frozen=True)
class Reason:
    """A "path" joins the two ends. A "shared" fact makes one end like other nodes that have the predicted fact."""

    kind: Literal["stored", "path", "shared", "vectors", "common", "ruled_out", "rival"]
    text: str
    holds: int | None = None  # In how many of the sampled `cases` of its pattern the graph has the predicted fact.
    cases: int | None = None
    evidence: list[Triple] = field(default_factory=list)  # The stored facts, by id.
    evidence_text: list[Triple] = field(default_factory=list)  # The same facts by name.


@dataclass(frozen=True)
class Prediction:
    id: str  # The end that was not given, or else the tail.
    text: str
    score: float | None  # The vectors' own score. Higher is better. A fact with a literal has none.
    known: bool  # Whether the graph has the fact.
    probability: float
    reasons: list[Reason]
    fact: Triple  # By id.
    fact_text: Triple


@dataclass(frozen=True)
class Predictions:
    id: str | None  # The entity that was given, or else the relation, if any.
    text: str | None
    namesakes: list[str]  # Ids of other entities with a given name. The one with the most facts was taken.
    results: list[Prediction]
    missing: float | None = None  # With one end given: a rough chance that the graph lacks an answer at all.
    note: str | None = None  # Why nothing is predicted, or that only a sample was searched.
