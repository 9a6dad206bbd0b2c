import random
import zlib

import numpy as np
import pytest

from candidates.passages import vectors
from candidates.passages.collection import Collection
from candidates.passages.indexing import index_documents
from candidates.passages.lexical import terms
from candidates.passages.links import EntityLinker
from candidates.passages.vectors import Encoder
from kg_embed.errors import KgqaError
from kg_embed.storage import store


def meaning(text):
    vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=64).astype(np.float32)
    return vector / np.linalg.norm(vector)


class Folder:
    """Documents, a knowledge base, and an encoder that notes what it is given."""

    def __init__(self, root):
        self.docs, self.kb, self.encoded, self.fails_after = root / "docs", root / "kb", [], None
        self.docs.mkdir()

    def write(self, **files):
        for name, text in files.items():
            (self.docs / f"{name}.txt").write_text(text)

    def index(self, *paths, kb=None, model="model", **options):
        return index_documents(kb or self.kb, paths or [self.docs], Encoder(model, self.encode), **options)

    def encode(self, texts):
        if self.fails_after is not None and len(self.encoded) >= self.fails_after:
            raise KeyboardInterrupt
        self.encoded += texts
        return np.stack(list(map(meaning, texts)))

    def open(self, kb=None):
        return Collection(store.Snapshot.open(kb or self.kb).parts["documents"])


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def found(collection, word):
    ids = collection.lexicon.search(terms(word), 1000)
    return sorted(collection.passage(collection.row(id)).title for id in ids)


def test_only_what_changed_is_encoded_and_what_was_deleted_is_gone(folder):
    folder.write(a="Apples are red.", b="Bananas are long.", c="Cherries are small.")
    assert folder.index().added == 3
    before = folder.open()
    assert folder.index().unchanged == 3 and folder.open().part.id == before.part.id
    folder.write(a="Apricots are soft.")
    (folder.docs / "b.txt").unlink()
    summary = folder.index()
    assert (summary.changed, summary.removed, summary.unchanged, summary.documents) == (1, 1, 1, 2)
    assert folder.encoded[3:] == ["a: Apricots are soft."]
    assert found(folder.open(), "apples bananas apricots cherries") == ["a", "c"]
    assert found(before, "bananas") == ["b"]  # A reader keeps the state that it opened.
    assert not any(b"Bananas" in file.read_bytes() for file in folder.kb.rglob("*") if file.is_file())


def test_a_moved_folder_is_not_encoded_again(folder):
    folder.write(a="Apples are red.")
    folder.index()
    summary = folder.index(folder.docs.rename(folder.docs.with_name("moved")))
    assert (summary.added, summary.removed, summary.encoded) == (1, 1, 0)


def test_paths_are_remembered_until_forgotten(folder, tmp_path):
    folder.write(a="Apples are red.")
    (other := tmp_path / "b.md").write_text("Bananas are long.")
    folder.index()
    assert folder.index(other).documents == 2
    assert folder.index(other, forget=[folder.docs]).paths == [str(other)]
    other.unlink()
    assert folder.index(other).passages == len(folder.open()) == 0
    other.write_text("Bananas are back.")
    assert folder.index(other).passages == 1


def test_a_forgotten_subfolder_stays_out_until_it_is_named(folder):
    (archive := folder.docs / "archive").mkdir()
    folder.write(**{"a": "Apples are red.", "archive/b": "Bananas are long.", "archive 2": "Cherries are small."})
    folder.index()
    assert folder.index(forget=[archive]).removed == 1
    summary = folder.index()
    assert (summary.documents, summary.left_out, found(folder.open(), "bananas")) == (2, [str(archive)], [])
    with pytest.raises(KgqaError, match="not in the indexed paths"):
        folder.index(forget=[folder.docs / "mistyped"])
    assert (folder.index(archive).left_out, found(folder.open(), "bananas")) == ([], ["b"])


def test_a_forgotten_subfolder_takes_the_remembered_paths_within_it_along(folder):
    (old := folder.docs / "archive" / "old").mkdir(parents=True)
    folder.write(**{"a": "Apples are red.", "archive/old/b": "Bananas are long."})
    folder.index(folder.docs, old)
    assert folder.index(forget=[old.parent]).paths == [str(folder.docs)]
    assert found(folder.open(), "bananas") == []


def test_documents_that_are_out_of_reach_are_kept_and_named(folder, tmp_path):
    (share := tmp_path / "drive" / "share").mkdir(parents=True)
    (share / "b.txt").write_text("Bananas are long.")
    folder.index(share)
    share.parent.rename(tmp_path / "unplugged")
    summary = folder.index()
    assert (summary.removed, [problem.path for problem in summary.problems]) == (0, [str(share)])
    assert found(folder.open(), "bananas") == ["b"]
    assert folder.index(forget=[share]).removed == 1


def test_an_encoding_holds_only_for_the_paths_that_it_came_with(folder, tmp_path):
    (folder.docs / "a.txt").write_bytes("The café is run by Renée Müller.".encode())
    (old := tmp_path / "old.txt").write_bytes("Été.".encode("mac-roman"))
    folder.index()
    folder.index(old, encoding="cp1252")
    assert folder.index(old, encoding="mac-roman").changed == 1
    assert folder.index().unchanged == 2
    assert folder.open().table["sentences"].to_pylist() == [["The café is run by Renée Müller."], ["Été."]]


def test_many_changes_give_what_indexing_afresh_gives(folder, tmp_path):
    rng, words = random.Random(0), ["apple", "birch", "cedar", "daisy", "elder"]
    folder.write(**{f"note{at}": " ".join(rng.sample(words, 2)) for at in range(30)})
    for _ in range(6):
        folder.index()
        folder.write(**{f"note{rng.randrange(40)}": "\n\n".join([f"{rng.choice(words)} " * 60] * rng.randint(1, 2))})
        rng.choice(sorted(folder.docs.iterdir())).unlink()
    folder.index()
    folder.index(kb=tmp_path / "afresh")

    def contents(collection):
        rows = [(repr(collection.passage(r)), collection.codes(r).tobytes()) for r in range(len(collection))]
        linker = EntityLinker(collection, None)
        titled = [[len(collection.rows_of(d)) for d in linker.named(f"note{at}").documents] for at in range(40)]
        return sorted(rows), [found(collection, word) for word in words], titled

    assert contents(folder.open()) == contents(folder.open(tmp_path / "afresh"))


def test_faiss_finds_what_a_scan_finds(folder):
    folder.write(**{f"note{at}": f"Text {at}." for at in range(50)})
    folder.index()
    collection, question = folder.open(), meaning("note7: Text 7.")
    assert collection.passage(collection.nearest(question, 1)[0]).title == "note7"
    cosines = np.concatenate([vectors.vectors_of(collection.codes(row)) @ question for row in range(50)])
    assert cosines.max() > 0.99
    assert collection.nearest(question, 3) == (-cosines).argsort()[:3].tolist()
    assert collection.nearest(question, 1, range(10, 20)) == [10 + cosines[10:20].argmax()]


def test_an_interrupted_run_changes_nothing_and_resumes(folder, monkeypatch):
    monkeypatch.setattr(vectors, "SAVE_SECONDS", 0)
    folder.write(first="Apples are red.")
    folder.index()
    folder.write(**{f"note{at}": f"Text {at}." for at in range(200)})
    folder.fails_after = 100
    with pytest.raises(KeyboardInterrupt):
        folder.index()
    assert len(folder.open()) == 1
    damaged, _ = (folder.kb / vectors.UNFINISHED).iterdir()
    damaged.write_bytes(damaged.read_bytes()[:-20] + bytes(20))
    folder.fails_after = None
    assert folder.index().passages == 201
    assert len(folder.encoded) == 201 + 64  # Only the damaged batch is encoded twice.
    assert not (folder.kb / vectors.UNFINISHED).exists()


def test_another_model_encodes_everything_again(folder):
    folder.write(a="Apples are red.")
    folder.index()
    assert folder.index(model="other").encoded == 1


def test_a_broken_file_is_named_at_every_run_and_the_rest_go_on(folder):
    folder.write(a="Apples are red.")
    (folder.docs / "b.pdf").write_bytes(b"nonsense")
    for _ in range(2):
        summary = folder.index()
        assert summary.documents == 1 and f"{folder.docs / 'b.pdf'}: it is broken" in summary.describe()


def test_nothing_to_index_is_refused(folder):
    with pytest.raises(KgqaError, match="no file or folder"):
        folder.index(folder.docs / "missing")
    assert not folder.kb.exists()
    with pytest.raises(KgqaError, match="no text to index"):
        folder.index()


def test_titles_are_linked_by_their_longest_spelling(folder):
    folder.write(**{"Oak Mill (company)": "A firm.", "Oak": "A tree.", "It": "A novel."})
    folder.index()
    mentions = EntityLinker(folder.open(), None).mentions("It says that Oak Mill saws oak, and Oak burns.")
    assert [mention.text for mention in mentions] == ["Oak Mill", "Oak"]
