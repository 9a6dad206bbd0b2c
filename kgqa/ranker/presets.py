"""Every way in which the paper's model (Deng et al. 2019) is read and trained differently from the default one.

Other modules ask a preset for the property that they need, and never for its name.
"""

from dataclasses import dataclass
from typing import Literal

PresetName = Literal["default", "paper"]


@dataclass(frozen=True)
class Preset:
    # The network.
    pretrained: bool  # Transformers encode the words and add their own scores. Otherwise BiLSTMs start from scratch.
    reads_pairs_jointly: bool  # A question and a sentence are encoded as one sequence.
    reads_whole_answers: bool  # A long sentence is read in overlapping windows. Otherwise it is cut.
    shortlists_paths: bool  # The head scores only the first stage's best paths. Otherwise it scores them all.
    # The loss.
    hard_negatives: bool  # The head trains on the wrong paths that the first stage likes best, not on random ones.
    listwise: bool  # Candidates compete with each other. Otherwise the loss is the sum of each pair's cross-entropy.
    # The optimiser.
    optimiser: Literal["Adam", "AdamW"]
    weight_decay: float
    learning_rate: float
    warms_up_and_decays: bool  # Otherwise the learning rate is constant.
    largest_gradient: float | None
    patience: int  # How many checks on dev may bring no gain before training stops.
    epochs_and_batch_pairs: tuple[float, int] | None  # None if they are chosen to suit the data.


DEFAULT_PRESET = Preset(
    pretrained=True,
    reads_pairs_jointly=True,
    reads_whole_answers=True,
    shortlists_paths=True,
    hard_negatives=True,
    listwise=True,
    optimiser="AdamW",
    weight_decay=0.01,
    learning_rate=5e-4,
    warms_up_and_decays=True,
    largest_gradient=2.0,
    patience=2,
    epochs_and_batch_pairs=None,
)
PAPER_PRESET = Preset(
    pretrained=False,
    reads_pairs_jointly=False,
    reads_whole_answers=False,
    shortlists_paths=False,
    hard_negatives=False,
    listwise=False,
    optimiser="Adam",
    weight_decay=1e-4,
    learning_rate=5e-4,
    warms_up_and_decays=False,
    largest_gradient=None,
    patience=3,
    epochs_and_batch_pairs=(10.0, 128),
)
PRESETS: dict[PresetName, Preset] = {"default": DEFAULT_PRESET, "paper": PAPER_PRESET}
