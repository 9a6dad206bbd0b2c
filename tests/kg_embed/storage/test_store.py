import errno
import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from kg_embed.errors import DamagedError, KgqaError
from kg_embed.storage import store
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
        (lambda file: (file.parent.parent / MANIFEST).write_text('{"format_version": 3}'), "version 3.*Upgrade"),
        (lambda file: (file.parent.parent / MANIFEST).unlink(), "no knowledge base"),
    ],
)
def test_damage_is_named(damage, message, kb):
    damage(next(kb.glob("graph-*/values.npy")))
    with pytest.raises(KgqaError, match=message):
        Snapshot.open(kb)


def flip(file, at=-1):
    data = bytearray(file.read_bytes())
    data[at] ^= 1
    file.write_bytes(data)


def forget_checksums(kb):
    manifest = json.loads((kb / MANIFEST).read_text())
    for entry in manifest["parts"].values():
        del entry["checksums"], entry["info_checksum"]
    (kb / MANIFEST).write_text(json.dumps(manifest))


def derive(kb):
    with write(kb) as transaction:
        for name, source in (("paths", "graph"), ("names", "paths"), ("knowledge", "vectors")):
            transaction.new_part(name, built_from=[source]).put_array("values", np.ones(9))


@pytest.mark.parametrize("seed", range(6))
def test_any_flipped_bit_is_found(kb, seed):
    random = np.random.default_rng(seed)
    file = sorted(kb.glob("*/values.npy"))[seed % 2]
    flip(file, random.integers(file.stat().st_size))
    with pytest.raises(DamagedError, match=["--overwrite", "--retrain"][seed % 2]):
        Snapshot.open(kb)


def test_changed_settings_are_found(kb):
    (kb / MANIFEST).write_text((kb / MANIFEST).read_text().replace('"info": {}', '"info": {"dim": 3}'))
    with pytest.raises(DamagedError, match="settings"):
        Snapshot.open(kb)


def test_large_files_are_verified_on_request_and_before_a_write(kb, monkeypatch):
    monkeypatch.setattr(store, "VERIFIED_ON_OPENING", 1000)
    flip(next(kb.glob("graph-*/values.npy")))
    for check in (Snapshot.open(kb).verify, lambda: store.verify(kb)):
        with pytest.raises(DamagedError, match="`graph` is damaged"):
            check()
    with pytest.raises(DamagedError, match="checksum"), write(kb) as transaction:
        transaction.read("graph")


@pytest.mark.parametrize("damage", [flip, Path.unlink, lambda file: os.truncate(file, 0)])
def test_a_damaged_derived_part_is_left_out_with_what_was_built_from_it(kb, damage):
    derive(kb)
    damage(next(kb.glob("paths-*/values.npy")))
    assert list(Snapshot.open(kb).parts) == ["graph", "vectors", "knowledge"]
    assert store.verify(kb).dropped == ["paths", "names"]
    assert store.verify(kb) == store.Verification(["graph", "vectors", "knowledge"], [], [])


def test_a_part_that_cannot_be_rebuilt_is_dropped_only_if_damaged_and_named(kb):
    with write(kb) as transaction:
        transaction.new_part("ranker").put_array("values", np.ones(9))
    assert store.verify(kb, drop=["ranker"]).dropped == []
    flip(next(kb.glob("ranker-*/values.npy")))
    with pytest.raises(DamagedError, match="--drop ranker"):
        store.verify(kb)
    assert store.verify(kb, drop=["ranker"]).dropped == ["ranker"]


def test_a_store_without_checksums_opens(kb):
    forget_checksums(kb)
    assert state_of(Snapshot.open(kb)) == 0
    assert store.verify(kb).without_checksums == ["graph", "vectors"]


def test_writing_under_the_rules_of_windows(kb, monkeypatch):
    """It syncs only writable handles, opens no folder, and neither deletes nor replaces a file that is in use."""
    reader, in_use = Snapshot.open(kb), {"values.npy"}
    (next(kb.glob("graph-*")) / "mine.txt").write_text("mine")
    manifest_readers = [True, True]

    def refusing(function, refuses, code=errno.EACCES):
        def call(target, *arguments, **options):
            if refuses(target):
                raise OSError(code, "Refused")
            return function(target, *arguments, **options)

        monkeypatch.setattr(os, function.__name__, call)

    refusing(os.fsync, lambda file: fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY, errno.EBADF)
    refusing(os.open, lambda path: Path(path).is_dir())
    refusing(os.unlink, lambda path: Path(path).name in in_use)
    refusing(os.rename, lambda path: Path(path).is_dir())
    refusing(os.replace, lambda path: manifest_readers and manifest_readers.pop())
    put(kb, 1)
    assert (state_of(reader), state_of(Snapshot.open(kb))) == (0, 1)
    monkeypatch.undo()
    put(kb, 2)
    assert len(list(kb.glob("*.kgqa"))) == 2
    assert [path.read_text() for path in kb.glob("*/mine.txt")] == ["mine"]


def test_a_damaged_or_pickled_array_is_refused(kb):
    forget_checksums(kb)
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
