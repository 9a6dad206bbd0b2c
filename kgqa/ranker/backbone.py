"""Finding a pretrained model's files, on the Hugging Face hub or in a folder."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from kg_embed.errors import KgqaError

WEIGHTS = "model.safetensors"
# Each hub model's revision, and the SHA-256 of the weights in it. They are kept here, not in a ranker's settings, so
# that the rankers of every release get them.
PINNED = {
    "sentence-transformers/all-MiniLM-L6-v2": (
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    ),
    "cross-encoder/ms-marco-MiniLM-L6-v2": (
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    ),
    "deepset/tinyroberta-squad2": (
        "12b287c9df677e28b07f0a023850dba68c997dbf",
        "39955cbf5f636762a2ef642b718c8c6e172d153c94a13de40b37efd00822cd80",
    ),
}


@dataclass(frozen=True)
class Backbone:
    """A BERT model by hub name or folder, and the hash of the weights that a ranker was trained on."""

    name: str
    sha256: str = ""

    @property
    def revision(self) -> str | None:
        """The pinned revision, unless the ranker was trained on other weights than that one has."""
        revision, sha256 = PINNED.get(self.name, (None, ""))
        return revision if self.sha256 in ("", sha256) else None

    def file(self, filename: str) -> Path:
        short = Path(self.name).name
        mirrors = [Path(os.environ["KGQA_MODELS"], short)] if "KGQA_MODELS" in os.environ else []
        for folder in (*mirrors, Path(self.name)):
            if (folder / filename).is_file():
                return folder / filename
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Or downloads would describe this machine's software.
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
            if isinstance(cached, str):
                return Path(cached)
            return Path(hf_hub_download(self.name, filename, revision=self.revision))
        except Exception as error:  # The hub client passes on whatever its HTTP library raises.
            raise KgqaError(
                f"Could not get {filename} of the pretrained model {self.name} ({type(error).__name__}). Connect to "
                f"huggingface.co once, or copy the model's config.json, tokenizer.json and {WEIGHTS} into "
                f"DIR/{short} and set KGQA_MODELS=DIR."
            ) from error

    def tokenizer_json(self) -> str:
        return self.file("tokenizer.json").read_text(encoding="utf-8")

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


# It checks the best sentences of documents. No ranker is trained on it.
READER = Backbone("deepset/tinyroberta-squad2", PINNED["deepset/tinyroberta-squad2"][1])
