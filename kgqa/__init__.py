"""Answer questions from a graph or from sentences.

>>> kb = kgqa.KnowledgeBase.build("graph.tsv", "kb")
>>> kb.ask("Who directed Jaws?").answers[0].text
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from kg_embed.errors import KgqaError

if TYPE_CHECKING:
    from kg_embed.reading import ReadOptions
    from kg_embed.settings import EmbedSettings
    from kgqa.api import KnowledgeBase, Ranker
    from kgqa.results import Answer, Result
    from kgqa.training.options import TrainOptions

__all__ = ["Answer", "EmbedSettings", "KgqaError", "KnowledgeBase", "Ranker", "ReadOptions", "Result", "TrainOptions"]

# onnxruntime reads this when it is imported. Without it, it stores a device id and reports usage to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """The names load on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'kgqa' has no attribute {name!r}")
    return getattr(import_module("kgqa.api"), name)
