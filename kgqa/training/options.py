"""What to train on, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kgqa.ranker.config import Task
from kgqa.ranker.presets import PRESETS, PresetName


@dataclass(frozen=True)
class TrainOptions:
    """With no labelled file, the ranker learns from the lessons, and the paper's from generated questions."""

    facts: Sequence[Path | str] = ()
    sentences: Sequence[Path | str] = ()
    paraphrases: Path | str | None = None
    relations: Path | str | None = None  # Makes `facts` relation pools.
    features: Sequence[str] = ()  # Numeric columns of `sentences`.
    encoding: str | None = None
    preset: PresetName = "default"
    word_vectors: Path | str | None = None
    task: Task | None = None  # Train this task alone.
    without_views: Sequence[str] = ()
    fresh: bool = False  # Start from the shipped weights even where there is a trained ranker.
    epochs: float | None = None
    generated: int = 6000  # For the paper preset.
    device: str = "auto"
    seed: int = 0

    @property
    def from_scratch(self) -> bool:
        """Whether a new network is trained, instead of the ranker in use."""
        return not PRESETS[self.preset].pretrained


@dataclass(frozen=True)
class DevScore:
    name: str
    metric: str
    train_questions: int
    dev_questions: int
    left_out: int  # Questions that no path or query answers, or that lack a right or a wrong sentence.
    before: float
    after: float


@dataclass(frozen=True)
class TrainReport:
    folder: str
    installed: bool  # False if the ranker in use was kept: it did better on dev, or there was too little to train on.
    scores: list[DevScore]
    lessons: int = 0  # Labelled questions that were kept as lessons.
    notes: list[str] = field(default_factory=list)
