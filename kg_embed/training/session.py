"""One process's share of a training run: PyKEEN's loop, with our checkpoints and early stopping between epochs."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from kg_embed.errors import KgqaError
from kg_embed.machine import cores
from kg_embed.progress import Progress
from kg_embed.settings import EmbedSettings
from kg_embed.training import partitions
from kg_embed.training.checkpoint import Checkpoint
from kg_embed.training.device import choose_device
from kg_embed.training.job import Job
from kg_embed.training.models import import_pykeen, make_model, weights_of
from kg_embed.training.step import Bucket, randomise
from kg_embed.training.workers import Workers

Validate = Callable[[np.ndarray, np.ndarray], float]  # Entity and relation tables to MRR.
_CHECKS = 20  # Validations in a full run.
_PATIENCE = 4  # Validations without a new best.
_CHECKPOINT_RATE = 30e6  # Bytes of checkpoint for each second of training, which keeps their cost to a few percent.


def pick_device(settings: EmbedSettings, workers: Workers) -> torch.device:
    return choose_device(settings.device, workers.local_rank, needs_kernel=settings.model == "TransE")


class Session:
    def __init__(self, job: Job, settings: EmbedSettings, checkpoint: Checkpoint, workers: Workers) -> None:
        self.job, self.checkpoint, self.workers = job, checkpoint, workers
        self.device = pick_device(settings, workers)
        self.threads = settings.threads or max(1, cores() // workers.local_count)
        self.interval = settings.checkpoint_seconds
        if self.interval is None:
            self.interval = max(2.0, job.table_bytes / workers.count / _CHECKPOINT_RATE)
        recipe = job.recipe
        rows = job.nodes if job.partitions == 1 else 2 * partitions.partition_rows(job)
        tables = [np.empty((count, recipe.dim), np.float32) for count in (rows, job.relations)]
        for number, table in enumerate(tables):
            randomise(table, recipe.margin if recipe.model == "TransE" else 0.2 * recipe.dim, (recipe.seed, number))
        self.model = make_model(recipe, *tables).to(self.device)
        self.model.post_parameter_update()  # RotatE's relations start on the unit circle.

    def run(self, bucket: Bucket | None, validate: Validate | None, progress: Progress) -> None:
        """Train to the end. Without a bucket, the facts are the partitioned ones in the checkpoint's folder."""
        import_pykeen()
        from pykeen.training.callbacks import TrainingCallback
        from pykeen.training.training_loop import NonFiniteLossError

        state, epochs = self.checkpoint.state, self.job.recipe.epochs
        data = self._make_loop(bucket)
        stage = f"Training {self.job.recipe.model} on the {'CPU' if self.device.type == 'cpu' else 'GPU'}"
        if state.epoch:
            stage += f", resumed after epoch {state.epoch}"
            self.loop._epoch = state.epoch
            self._restore(state.generation)
        self._saved = time.monotonic()

        def start_epoch(done: int) -> None:
            progress(stage, done, epochs)
            seed = int(np.random.default_rng((self.job.recipe.seed, done)).integers(2**63))
            torch.default_generator.manual_seed(seed)  # PyKEEN's own sampler has no other generator.

        def post_epoch(epoch: int, **kwargs: Any) -> None:
            self._end_epoch(epoch, validate)
            start_epoch(epoch)

        callback = TrainingCallback()
        callback.post_epoch = post_epoch  # type: ignore[assignment]
        batch_size = min(max(self.job.facts // 64, 64), max(4096, self.job.nodes // 16))
        options = {"batch_size": batch_size, "use_tqdm": False, "pin_memory": False, "callbacks": callback}
        threads = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            with torch.random.fork_rng([]):
                start_epoch(state.epoch)
                if self.job.facts or self.job.recipe.model == "TransE":  # The stock loop fails on no facts.
                    self.loop.train(data, epochs, continue_training=True, **options)
        except NonFiniteLossError as error:
            raise KgqaError("Training diverged. Lower --learning-rate.") from error
        finally:
            torch.set_num_threads(threads)

    def tables(self, generation: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The whole entity and relation tables, as they are now or as they were in a kept generation."""
        state = self.checkpoint.state
        if generation:
            self._restore(generation)
        entities, relations = (table.detach() for table in weights_of(self.model))
        if self.job.partitions == 1:
            return entities.cpu().numpy(), relations.cpu().numpy()
        generation = generation or (state.generation if state.epoch == self.loop._epoch else self.checkpoint.working)
        return partitions.assemble(self.job, self.checkpoint, generation), relations.cpu().numpy()

    def _make_loop(self, bucket: Bucket | None) -> Any:
        """Set `self.loop`, and return what its `train` takes."""
        from pykeen.training import SLCWATrainingLoop
        from pykeen.triples import CoreTriplesFactory

        from kg_embed.training.loop import FusedTrainingLoop

        recipe = self.job.recipe
        common = {"model": self.model, "negative_sampler_kwargs": {"num_negs_per_pos": recipe.negatives}}
        if recipe.model == "TransE":
            seed = recipe.seed + self.workers.rank
            self.loop: Any = FusedTrainingLoop(
                triples_factory=None, learning_rate=recipe.learning_rate, threads=self.threads, seed=seed, **common
            )
            return [bucket] if bucket else partitions.Buckets(self.job, self.loop, self.checkpoint, self.workers)
        assert bucket is not None
        factory = CoreTriplesFactory(torch.from_numpy(bucket.facts), self.job.nodes, self.job.relations)
        adam = torch.optim.Adam(weights_of(self.model), recipe.learning_rate)
        for table in weights_of(self.model):  # Adam would make these at its first step, too late to restore them.
            moments = {name: torch.zeros_like(table) for name in ("exp_avg", "exp_avg_sq")}
            adam.state[table] = {"step": torch.zeros(()), **moments}
        self.loop = SLCWATrainingLoop(triples_factory=factory, optimizer=adam, **common)
        return factory

    def _end_epoch(self, epoch: int, validate: Validate | None) -> None:
        state, epochs = self.checkpoint.state, self.job.recipe.epochs
        every = math.ceil(epochs / _CHECKS)
        checks = self.job.validates and (epoch % every == 0 or epoch == epochs)
        mrr, checkpoint_is_due = 0.0, False
        if self.workers.leads:
            mrr = validate(*self.tables()) if checks and validate else 0.0
            checkpoint_is_due = epoch < epochs and time.monotonic() - self._saved >= (self.interval or 0)
        # The other workers add zeros, so all of them get the first worker's values.
        mrr, checkpoint_is_due = self.workers.total(np.array([mrr, checkpoint_is_due], float))
        if mrr > state.best_mrr:
            state.best_generation, state.best_epoch, state.best_mrr = self.checkpoint.working, epoch, float(mrr)
        elif checks and epoch - state.best_epoch >= _PATIENCE * every:
            self.loop._should_stop = True
            return
        if checkpoint_is_due or state.best_epoch == epoch:
            for name, tensor in self._state().items() if self.workers.leads else ():
                self.checkpoint.put(name, tensor.cpu().numpy())
            self.checkpoint.commit(epoch, self.workers)
            self._saved = time.monotonic()

    def _state(self) -> dict[str, torch.Tensor]:
        """What a checkpoint holds, other than partitions, which are on disk already."""
        state = {}
        for name, table in zip(("entities", "relations"), weights_of(self.model), strict=True):
            if name == "relations" or self.job.partitions == 1:
                state[name] = table.detach()
                state |= {f"{name}-{key}": value for key, value in self.loop.optimizer.state[table].items()}
        return state

    def _restore(self, generation: int) -> None:
        for name, tensor in self._state().items():
            tensor.copy_(torch.from_numpy(self.checkpoint.get(name, generation, tensor.cpu().numpy())))
