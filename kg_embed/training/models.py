"""PyKEEN models around our arrays."""

import os
import sys
from importlib import import_module
from typing import Any

import numpy as np
import torch

from kg_embed.errors import KgqaError
from kg_embed.machine import cache_folder
from kg_embed.settings import Recipe


def import_pykeen() -> None:
    """Importing PyKEEN makes folders under ~/.data. Unless the user has a place for them, make them in our cache."""
    if "pykeen" in sys.modules or "PYSTOW_HOME" in os.environ:
        return
    os.environ["PYSTOW_HOME"] = str(cache_folder() / "pystow")  # PyKEEN keeps its folders through pystow.
    try:
        import_module("pykeen.constants")
    except OSError as error:
        raise KgqaError(f"Could not write to the cache: {error}. Set KGQA_CACHE to another folder.") from error
    finally:
        del os.environ["PYSTOW_HOME"]


def make_model(recipe: Recipe, entities: np.ndarray, relations: np.ndarray) -> Any:
    """A model whose weights are these (rows, dim) arrays, not copies of them."""
    import_pykeen()
    from pykeen import models
    from pykeen.losses import NSSALoss
    from pykeen.triples import KGInfo
    from pykeen.utils import NoRandomSeedNecessary

    options: dict[str, Any] = {"embedding_dim": recipe.dim, "entity_constrainer": None}
    if recipe.model in ("RotatE", "ComplEx"):
        options = {"embedding_dim": recipe.dim // 2}
    # A distance is never positive, so it is compared with a margin. A product is compared with zero.
    loss = NSSALoss(recipe.margin, recipe.temperature) if recipe.model in ("TransE", "RotatE") else NSSALoss(0.0, 1.0)
    with torch.random.fork_rng([]):  # One row each: PyKEEN would fill whole tables twice, only for us to drop them.
        model = getattr(models, recipe.model)(
            triples_factory=KGInfo(1, 1, False),
            loss=loss,
            regularizer=None,
            random_seed=NoRandomSeedNecessary,
            **options,
        )
    for part, table in zip(_representations(model), (entities, relations), strict=True):
        part._embeddings = torch.nn.Embedding.from_pretrained(torch.from_numpy(table), freeze=False)
        part.max_id = len(table)
    model.num_entities, model.num_relations = len(entities), len(relations)
    return model


def weights_of(model: Any) -> list[torch.nn.Parameter]:
    """A PyKEEN model's entity table and relation table."""
    return [part._embeddings.weight for part in _representations(model)]


def _representations(model: Any) -> list[Any]:
    return [model.entity_representations[0], model.relation_representations[0]]
