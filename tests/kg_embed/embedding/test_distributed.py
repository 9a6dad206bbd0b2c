"""Partitioned training, in one process and under torchrun on loopback."""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kg_embed.prediction.evaluation import evaluate_links
from kg_embed.settings import EmbedSettings
from kg_embed.training.checkpoint import SCRATCH, Checkpoint
from kg_embed.training.job import Job
from kg_embed.training.partitions import partition_rows, write_buckets
from kg_embed.training.workers import ALONE

WORKER = """
import atexit, gc, os, sys
gc.disable()
atexit.register(gc.freeze)
from kg_embed.embed import embed_kb
from kg_embed.settings import EmbedSettings
from kg_embed.training.partitions import Buckets

graph, kb, fatal_epoch = sys.argv[1:]
bucket = Buckets._bucket

def bucket_or_die(self, *pair):
    if self.workers.rank == 1 and self.loop._epoch == int(fatal_epoch):
        os.kill(os.getpid(), 9)
    return bucket(self, *pair)

Buckets._bucket = bucket_or_die
# A checkpoint waits for the disk and for the other worker, so only the run that dies takes one after each epoch.
every = 0 if int(fatal_epoch) > 0 else None
settings = EmbedSettings(dim=32, epochs=60, negatives=16, device="cpu", checkpoint_seconds=every)
if summary := embed_kb(graph, kb, settings=settings):
    print(summary.describe())
"""


def test_one_process_trains_a_table_larger_than_its_memory(grid, embedded, tmp_path):
    grid.embed(tmp_path / "kb", max_memory=169 * 32 * 4 // 3)
    assert evaluate_links(tmp_path / "kb", grid.test).mrr > evaluate_links(embedded(), grid.test).mrr - 0.08


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_a_dead_worker_ends_the_job_and_the_next_run_resumes(grid, embedded, tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)

    def torchrun(fatal_epoch):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        launch = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
        command = [sys.executable, "-m", *launch, tmp_path / "worker.py", grid.train, tmp_path / "kb", str(fatal_epoch)]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    expected = evaluate_links(embedded(), grid.test).mrr  # First, or each worker would compile the kernels itself.
    died = torchrun(3)
    assert died.returncode != 0 and "SIGKILL" in died.stderr
    assert not (tmp_path / "kb" / "manifest.json").exists()
    resumed = torchrun(-1)
    assert resumed.returncode == 0, resumed.stderr
    assert resumed.stdout.count("resumed after epoch 3") == 1
    assert evaluate_links(tmp_path / "kb", grid.test).mrr > expected - 0.08


@settings(deadline=None, derandomize=True, max_examples=25)
@given(st.integers(2, 60), st.integers(2, 6), st.integers(0, 200))
def test_buckets_hold_every_fact_once(tmp_path_factory, nodes, shrink, count):
    facts = np.random.default_rng(count).integers(nodes, size=(count, 3), dtype=np.int32)
    literal = np.zeros(nodes, bool)
    job = Job.plan(facts, literal, nodes, None, EmbedSettings(dim=4, max_memory=16 * nodes // shrink), ALONE)
    assert job.held_bytes <= 16 * nodes // shrink
    checkpoint = Checkpoint(tmp_path_factory.mktemp("buckets"), job.key)
    write_buckets(job, facts, literal, checkpoint)
    stored = checkpoint.get("facts", SCRATCH, np.empty_like(facts))
    offsets = checkpoint.get("offsets", SCRATCH, np.empty(job.partitions**2 + 1, np.int64))
    pairs = np.divmod(np.repeat(np.arange(job.partitions**2), np.diff(offsets)), job.partitions)
    assert (pairs[0] < pairs[1]).all()
    for end in (0, 2):
        slot, row = np.divmod(stored[:, end], partition_rows(job))
        stored[:, end] = row * job.partitions + np.choose(slot, pairs)
    assert sorted(stored.tolist()) == sorted(facts.tolist())
