"""A ranker on disk: the "ranker" part of a knowledge base, or of a folder that holds nothing else."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

from kg_embed.errors import KgqaError
from kg_embed.storage.store import MANIFEST, Snapshot, Transaction
from kgqa.ranker.config import RankerConfig
from kgqa.ranker.parser.stored import StoredParser

SHIPPED = Path(__file__).parent.parent / "shipped"


@dataclass(frozen=True)
class StoredRanker:
    config: RankerConfig
    weights: bytes  # safetensors
    vocabulary: str | None = None  # tokenizer.json, for a ranker with its own word vectors
    own_parser: StoredParser | None = None

    @classmethod
    def open(cls, folder: Path) -> "StoredRanker":
        if (folder / MANIFEST).is_file() and (ranker := cls.within(Snapshot.open(folder))):
            # The shipped parser is not its own, so no copy of it is stored, and a later release's takes its place.
            return replace(ranker, own_parser=None) if folder == SHIPPED else ranker
        raise KgqaError(f"There is no ranker in {folder}. `kgqa train --out DIR` makes one.")

    @classmethod
    def within(cls, snapshot: Snapshot) -> "StoredRanker | None":
        if not (part := snapshot.parts.get("ranker")):
            return None
        try:
            config = RankerConfig.from_json(part.info)
            vocabulary = part.files["tokenizer.json"][:].decode() if config.word_vectors else None
            return cls(config, part.files["weights.safetensors"][:], vocabulary, StoredParser.within(snapshot))
        except (KeyError, TypeError, ValueError) as error:
            raise KgqaError(f"The ranker in {snapshot.folder} is damaged ({error!r}).") from error

    def save(self, transaction: Transaction) -> None:
        part = transaction.new_part("ranker")
        part.info.update(asdict(self.config))
        (part.folder / "weights.safetensors").write_bytes(self.weights)
        if self.vocabulary:
            (part.folder / "tokenizer.json").write_text(self.vocabulary, encoding="utf-8")
        if self.own_parser:
            self.own_parser.save(transaction)

    @cached_property
    def parser(self) -> StoredParser:
        """A ranker that has not trained a parser of its own uses the shipped one."""
        return self.own_parser or cast(StoredParser, StoredParser.within(Snapshot.open(SHIPPED)))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.weights)
        digest.update(json.dumps([asdict(self.config), self.vocabulary], sort_keys=True).encode())
        return digest.hexdigest()[:32]

    def tokenizer_json(self) -> str:
        return self.vocabulary or self.config.fact_backbone.tokenizer_json()
