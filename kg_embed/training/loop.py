"""A PyKEEN training loop whose epoch is one fused, row-sparse kernel over the model's own tensors."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from pykeen.losses import NSSALoss
from pykeen.models import Model, TransE
from pykeen.training import SLCWATrainingLoop
from pykeen.training.training_loop import NonFiniteLossError
from pykeen.triples import CoreTriplesFactory

from kg_embed.machine import cores
from kg_embed.settings import EmbedSettings
from kg_embed.training import cpu_kernel
from kg_embed.training.models import weights_of
from kg_embed.training.step import INITIAL_SUM, Bucket, Rule, Tables, falling, initial_size


class RowAdagrad(torch.optim.Optimizer):
    """The kernels' optimiser state, kept where PyKEEN resets, saves and restores it. The kernels take the steps."""

    def __init__(self, params: Iterable[torch.Tensor], lr: float) -> None:
        super().__init__(params, {"lr": lr})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        self.param_groups.append(self.defaults | param_group)  # The inherited method spends seconds importing Dynamo.
        for table in param_group["params"]:
            self.state[table]["sum"] = torch.full((len(table),), INITIAL_SUM, device=table.device)


class FusedTrainingLoop(SLCWATrainingLoop):
    """Trains TransE with the L1 distance. Pass it to `pykeen.pipeline` as `training_loop`.

    It takes the margin and temperature from the model's NSSA loss, and the number of negatives from the sampler's
    `num_negs_per_pos`. It brings its own optimiser, with a rate that falls linearly over the epochs. Batch sizes,
    regularisers and constrainers play no part.
    """

    def __init__(
        self,
        *,
        model: Model,
        triples_factory: Any,
        learning_rate: float | None = None,
        threads: int | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(model, TransE) or model.interaction.p != 1 or model.use_inverse_triples:
            raise ValueError("FusedTrainingLoop trains TransE with scoring_fct_norm=1 and no inverse triples.")
        nssa = model.loss if isinstance(model.loss, NSSALoss) else None
        if nssa is None:
            warnings.warn(f"FusedTrainingLoop trains with the NSSA loss, not {model.loss}.", stacklevel=2)
        settings = EmbedSettings(
            dim=model.entity_representations[0].shape[0],
            negatives=(kwargs.get("negative_sampler_kwargs") or {}).get("num_negs_per_pos"),
            margin=nssa.margin if nssa else None,
            learning_rate=learning_rate,
        )
        recipe = settings.recipe(model.num_entities, getattr(triples_factory, "num_triples", 0))
        self.negatives, self.margin = recipe.negatives, recipe.margin
        self.temperature = nssa.inverse_softmax_temperature if nssa else recipe.temperature
        self.threads = threads or cores()
        self.seed = (model._random_seed or 0) if seed is None else seed
        self._constrained = model.entity_representations[0].constrainer is not None
        self._uploaded: tuple[Bucket, list[torch.Tensor]] | None = None
        optimizer = RowAdagrad(model.get_grad_params(), recipe.learning_rate)
        kwargs |= {"optimizer": optimizer, "optimizer_kwargs": None, "lr_scheduler": None}
        super().__init__(model=model, triples_factory=triples_factory, **kwargs)
        self.automatic_memory_optimization = False

    @property
    def tables(self) -> Tables:
        weights = weights_of(self.model)
        return Tables(*(table.detach() for table in weights), *(self.optimizer.state[t]["sum"] for t in weights))

    def train(self, triples_factory: Any, num_epochs: int = 1, **kwargs: Any) -> Any:  # type: ignore[override]
        """`triples_factory` may also be a sized iterable of Buckets, which is iterated once an epoch."""
        self._epochs = num_epochs
        kwargs["use_tqdm_batch"] = False
        return super().train(triples_factory, num_epochs, **kwargs)

    def _create_training_data_loader(self, triples_factory: Any, **kwargs: Any) -> Any:
        if not isinstance(triples_factory, CoreTriplesFactory):
            return triples_factory
        facts = np.ascontiguousarray(triples_factory.mapped_triples.cpu().numpy(), np.int32)
        return [Bucket(facts, np.arange(self.model.num_entities, dtype=np.int32))]

    def _train_epoch(self, batches: Any, *args: Any, epoch: int, **kwargs: Any) -> float:  # type: ignore[override]
        if epoch == 1 and self._constrained:
            for table in self.tables[:2]:  # PyKEEN's unit-length start lies far outside the margin.
                table *= initial_size(self.margin, table.shape[1]) / 2 / table.abs().mean()
        rate = falling(self.optimizer.param_groups[0]["lr"], epoch, self._epochs)
        rule, rng = Rule(self.margin, self.temperature, rate), np.random.default_rng((self.seed, epoch))
        loss, facts = 0.0, 0
        for bucket in batches:
            if len(bucket.facts):
                loss += self._train_bucket(bucket, rule, int(rng.integers(2**63))) * len(bucket.facts)
                facts += len(bucket.facts)
        if not np.isfinite(loss):
            raise NonFiniteLossError("Loss is non-finite.")
        return loss / max(facts, 1)

    def _train_bucket(self, bucket: Bucket, rule: Rule, seed: int) -> float:
        tables = self.tables
        if tables.entities.is_cpu:
            return cpu_kernel.train_bucket(tables, bucket, self.negatives, rule, seed, self.threads)
        from kg_embed.training import gpu_kernel

        if self._uploaded is None or self._uploaded[0] is not bucket:
            self._uploaded = bucket, [torch.from_numpy(array).to(tables.entities.device) for array in bucket]
        facts, pool = self._uploaded[1]
        return gpu_kernel.train_bucket(tables, facts, pool, self.negatives, rule, seed)
