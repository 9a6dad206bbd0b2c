"""Finding a pretrained model's files, on the Hugging Face hub or in a folder."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from kg_embed.errors import KgqaError

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Backbone:
    """A BERT model by hub name or folder, and the hash of the weights that a ranker was trained on."""

    name: str
    sha256: str = ""

    def file(self, filename: str) -> Path:
        short = Path(self.name).name
        mirrors = [Path(os.environ["KGQA_MODELS"], short)] if "KGQA_MODELS" in os.environ else []
        for folder in (*mirrors, Path(self.name)):
            if (folder / filename).is_file():
                return folder / filename
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.name, filename)
            return Path(cached if isinstance(cached, str) else hf_hub_download(self.name, filename))
        except Exception as error:  # The hub client passes on whatever its HTTP library raises.
            raise KgqaError(
                f"Could not get {filename} of the pretrained model {self.name} ({type(error).__name__}). Connect to "
                f"huggingface.co once, or copy the model's config.json, tokenizer.json and {WEIGHTS} into "
                f"DIR/{short} and set KGQA_MODELS=DIR."
            ) from error

    def verified(self) -> "Backbone":
        """This backbone with its hash filled in, once its weights are known to be the expected ones."""
        path = self.file(WEIGHTS)
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        if self.sha256 not in ("", found):
            raise KgqaError(
                f"The backbone {self.name} has changed since this ranker was trained: {path} has SHA-256 {found}, "
                f"not {self.sha256}. Restore that file, or train a new ranker."
            )
        return replace(self, sha256=found)
