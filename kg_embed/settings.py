"""What users may choose about embedding, and the defaults that adapt to a graph's size."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from kg_embed.errors import KgqaError

MODELS = ("TransE", "RotatE", "DistMult", "ComplEx")
DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True)
class Recipe:
    """Everything that decides which vectors a graph gets."""

    model: str
    dim: int  # Floats a vector. RotatE and ComplEx read them as dim / 2 complex numbers.
    epochs: int
    negatives: int
    margin: float
    temperature: float
    learning_rate: float
    seed: int


@dataclass(frozen=True)
class Training:
    recipe: Recipe
    device: str
    epoch: int  # The epoch whose vectors were kept.
    resumed_after: int
    valid_mrr: float | None

    def describe(self) -> str:
        recipe = self.recipe
        epochs = f"{self.epoch} epoch{'s' * (self.epoch != 1)}"
        text = f"Trained {recipe.model} of dimension {recipe.dim} for {epochs} on {self.device}"
        if self.resumed_after:
            text += f", resumed after epoch {self.resumed_after}"
        if self.valid_mrr is not None:
            text += f": the best of at most {recipe.epochs}, with validation MRR {self.valid_mrr:.3f}"
        return text + "."


@dataclass(frozen=True)
class EmbedSettings:
    """A setting left at None is chosen to suit the graph or the machine."""

    model: str = "TransE"
    dim: int | None = None
    epochs: int | None = None
    negatives: int | None = None
    margin: float | None = None
    learning_rate: float | None = None
    seed: int = 0
    valid: Path | None = None  # Held-out facts: stop when their MRR no longer rises, and keep the best epoch.
    device: str = "auto"
    threads: int | None = None
    max_memory: int | None = None  # Bytes of entity vectors that one process may hold while training.
    checkpoint_seconds: float | None = None

    def __post_init__(self) -> None:
        model = next((name for name in MODELS if name.lower() == self.model.lower()), None)
        if model is None:
            raise KgqaError(f"Unknown model {self.model!r}. Choose one of {', '.join(MODELS)}.")
        object.__setattr__(self, "model", model)
        if self.device not in DEVICES:
            raise KgqaError(f"Unknown device {self.device!r}. Choose one of {', '.join(DEVICES)}.")
        for name in ("dim", "epochs", "negatives", "margin", "learning_rate", "threads", "max_memory"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise KgqaError(f"--{name.replace('_', '-')} must be a number above zero, not {value}.")
        if not 0 <= self.seed < 2**63:
            raise KgqaError(f"--seed must be between 0 and 2**63 - 1, not {self.seed}.")
        if model in ("RotatE", "ComplEx") and self.dim and self.dim % 2:
            raise KgqaError(f"{model} stores complex numbers as pairs, so --dim must be even.")

    def recipe(self, entities: int, facts: int) -> Recipe:
        """Small graphs can afford wide vectors, many negatives and many epochs. Sparse ones need a small margin."""
        facts = max(facts, 1)
        if self.model == "TransE":
            dim = self.dim or (256 if entities <= 200_000 else 128)
            epochs = min(max(7_000_000 // facts, 20), 200)
            negatives = min(128 if facts <= 1_000_000 else 32, max(entities, 1))
            margin = self.margin or (5.0 if facts >= 10 * entities else 3.0)
            rate = (2 if facts <= 1_000_000 else 4) * margin / dim  # A coordinate's size is about margin / dim.
        else:  # PyKEEN's own loop is far slower.
            dim, epochs, negatives = self.dim or 128, min(max(1_500_000 // facts, 5), 100), 8
            margin, rate = self.margin or 3.0, 0.05 if facts <= 100_000 else 0.01
        chosen = (self.epochs or epochs, self.negatives or negatives, margin, 2.0, self.learning_rate or rate)
        return Recipe(self.model, dim, *chosen, self.seed)


def parse_size(text: str) -> int:
    """Bytes, from a size such as `500MB` or `1.5G`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", text.strip().upper())
    if not match:
        raise KgqaError(f"{text!r} is not a size. Write it like 500MB or 4GB.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " KMGT".index(match[2] or " "))
