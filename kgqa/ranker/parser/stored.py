"""A parser's settings and weights: the "parser" part of a store."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

from kg_embed.errors import KgqaError
from kg_embed.storage.store import Snapshot, Transaction
from kgqa.ranker.backbone import Backbone
from kgqa.ranker.config import RankerConfig


@dataclass(frozen=True)
class ParserConfig:
    backbone: Backbone = RankerConfig.fact_backbone
    adapter: int = 32  # The rank of what is learned in each of the backbone's matrices.
    width: int = 256
    heads: int = 8
    layers: int = 4
    dropout: float = 0.0


@dataclass(frozen=True)
class StoredParser:
    config: ParserConfig
    weights: bytes  # safetensors
    judge: dict = field(default_factory=dict)  # The weights with which kgqa.answering.judge ranks its readings.

    @classmethod
    def within(cls, snapshot: Snapshot) -> "StoredParser | None":
        if not (part := snapshot.parts.get("parser")):
            return None
        try:
            config = replace(ParserConfig(**part.info), backbone=Backbone(**part.info["backbone"]))
            return cls(config, part.files["weights.safetensors"][:], json.loads(part.files["judge.json"][:]))
        except (KeyError, TypeError, ValueError) as error:
            raise KgqaError(f"The parser in {snapshot.folder} is damaged ({error!r}).") from error

    def save(self, transaction: Transaction) -> None:
        part = transaction.new_part("parser", built_from=["ranker"])
        part.info.update(asdict(self.config))
        (part.folder / "weights.safetensors").write_bytes(self.weights)
        (part.folder / "judge.json").write_text(json.dumps(self.judge), encoding="utf-8")

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.weights)
        digest.update(json.dumps(asdict(self.config), sort_keys=True).encode())
        return digest.hexdigest()[:32]
