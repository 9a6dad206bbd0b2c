import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from kg_embed.errors import KgqaError
from kg_embed.storage.store import MANIFEST, Snapshot, write

# Writes state after state. With a second argument it kills itself at that sync, which is a step of a commit.
WRITER = """
import itertools, os, signal, sys, pathlib, numpy as np
from kg_embed.storage.store import write
syncs, fsync = itertools.count(), os.fsync
os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL) if [str(next(syncs))] == sys.argv[2:] else fsync(file)
for state in itertools.count(1):
    with write(pathlib.Path(sys.argv[1])) as transaction:
        for name in ("graph", "vectors"):
            transaction.new_part(name).put_array("values", np.full(50_000, state))
"""


def put(folder, state):
    with write(folder) as transaction:
        transaction.new_part("graph").put_array("values", np.full(50_000, state))
        transaction.new_part("vectors", built_from=["graph"]).put_array("values", np.full(50_000, state))


def state_of(snapshot):
    """The one value in both parts. A mixed state fails."""
    (state,) = np.unique([snapshot.parts[name].array("values") for name in ("graph", "vectors")])
    return state


@pytest.fixture
def kb(tmp_path):
    put(tmp_path / "kb", 0)
    return tmp_path / "kb"


@pytest.mark.parametrize(("sync", "state"), [(0, 0), (3, 0), (4, 0), (5, 1)])
def test_a_kill_within_a_commit_leaves_a_whole_state(sync, state, kb):
    assert subprocess.run([sys.executable, "-c", WRITER, kb, str(sync)], timeout=60).returncode == -signal.SIGKILL
    assert state_of(Snapshot.open(kb)) == state
    put(kb, 9)
    assert state_of(Snapshot.open(kb)) == 9
    assert len(list(kb.glob("*.kgqa"))) == 2


def test_readers_see_whole_states_while_a_writer_runs_and_is_killed(kb):
    first = Snapshot.open(kb)
    deadline = time.monotonic() + 60
    with subprocess.Popen([sys.executable, "-c", WRITER, kb]) as writer:
        try:
            while state_of(Snapshot.open(kb)) < 20:
                assert writer.poll() is None
                assert time.monotonic() < deadline
        finally:
            writer.kill()
    assert state_of(Snapshot.open(kb)) >= 20
    assert state_of(first) == 0
    assert not first.is_current(list(first.parts))


def test_a_full_disk_leaves_the_old_state(kb):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    before = set(kb.glob("*.kgqa"))
    run = subprocess.run(
        [sys.executable, "-c", WRITER, kb], preexec_fn=limit, capture_output=True, text=True, timeout=60
    )
    assert "KgqaError: Could not write" in run.stderr
    assert state_of(Snapshot.open(kb)) == 0
    assert set(kb.glob("*.kgqa")) == before


def test_a_second_writer_is_told(kb):
    with write(kb):
        run = subprocess.run([sys.executable, "-c", WRITER, kb], capture_output=True, text=True, timeout=60)
    assert "Another process is writing" in run.stderr


def test_an_error_while_writing_changes_nothing(kb):
    with pytest.raises(KeyboardInterrupt), write(kb) as transaction:
        transaction.new_part("graph").put_array("values", np.ones(3))
        raise KeyboardInterrupt
    assert state_of(Snapshot.open(kb)) == 0


def test_a_part_goes_with_what_it_was_built_from(kb):
    with write(kb) as transaction:
        transaction.new_part("graph").put_array("values", np.ones((0, 3)))
    assert {name: part.array("values").shape for name, part in Snapshot.open(kb).parts.items()} == {"graph": (0, 3)}


def test_a_moved_read_only_copy_opens_without_a_write(kb, tmp_path):
    copy = shutil.copytree(kb, tmp_path / "другая папка")
    shutil.rmtree(kb)
    paths = [copy, *copy.rglob("*")]
    for path in paths:
        path.chmod(0o555)
        os.utime(path, (0, 0))
    assert state_of(Snapshot.open(copy)) == 0
    assert {path.stat().st_mtime for path in paths} == {0}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: os.truncate(file, 100), "truncated"),
        (lambda file: file.unlink(), "is missing"),
        (lambda file: os.truncate(file.parent.parent / MANIFEST, 20), "damaged"),
        (lambda file: (file.parent.parent / MANIFEST).write_text('{"format_version": 2}'), "version 2.*Upgrade"),
        (lambda file: (file.parent.parent / MANIFEST).unlink(), "no knowledge base"),
    ],
)
def test_damage_is_named(damage, message, kb):
    damage(next(kb.glob("graph-*/values.npy")))
    with pytest.raises(KgqaError, match=message):
        Snapshot.open(kb)


def test_a_damaged_or_pickled_array_is_refused(kb):
    file = next(kb.glob("graph-*/values.npy"))
    for start in (file.read_bytes()[:128].replace(b"'<i8'", b"'|O' "), bytes(128)):
        with file.open("r+b") as opened:
            opened.write(start)
        with pytest.raises(KgqaError, match=r"values\.npy is damaged"):
            state_of(Snapshot.open(kb))


def test_a_manifest_cannot_point_outside_its_folder(kb):
    manifest = json.loads((kb / MANIFEST).read_text())
    manifest["parts"]["graph"]["files"] = {"../../notes.txt": 1}
    (kb / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(KgqaError, match="outside"):
        Snapshot.open(kb)


def test_foreign_files_are_never_deleted(kb):
    foreign = [kb / "notes.txt", kb / "graph-old.kgqa" / "values.npy", next(kb.glob("graph-*")) / "mine.txt"]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    put(kb, 1)
    put(kb, 2)
    assert [path.read_text() for path in [*foreign[:2], *kb.glob("*/mine.txt")]] == ["mine"] * 3
    assert len(list(kb.glob("*/values.npy"))) == 3


@pytest.mark.parametrize("text", ['{"name": "my app"}', '{"format_version": 1, "parts": []}', "[]", ""])
def test_a_foreign_manifest_is_never_overwritten(text, tmp_path):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(KgqaError, match="not a kgqa manifest"):
        put(tmp_path, 1)
    assert (tmp_path / MANIFEST).read_text() == text
