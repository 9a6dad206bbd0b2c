import json
import logging
import signal
import subprocess
import sys

import pandas as pd
import pytest

from kg_embed.storage import store
from kgqa import KnowledgeBase
from kgqa.interfaces import terminal

ALIEN = "Who directed Alien?"


def test_the_three_commands_and_their_json(kgqa, tmp_path):
    (tmp_path / "pets.csv").write_text("Rex,owner,Ada Byron\nTom,owner,Alan Kay\nRex,breed,[bold]beagle\x1b[2J\n")
    (tmp_path / "questions.txt").write_text("Who is the owner of Rex?\nWhat breed is Rex?\n")
    kgqa("embed-kb pets.csv")
    assert json.loads(kgqa("info --json").out).items() >= {"entities": 5, "relations": 2, "facts": 3}.items()
    first = json.loads(kgqa("rank --question 'Who is the owner of Rex?' --top 1 --json").out)
    assert first.items() >= {"question": "Who is the owner of Rex?", "status": "answered", "reason": None}.items()
    wanted = {
        "kind": "fact",
        "id": "Ada Byron",
        "selected": True,
        "predicted": False,
        "evidence": [["Rex", "owner", "Ada Byron"]],
    }
    assert first["answers"][0].items() >= wanted.items()
    kgqa("build-candidates --questions questions.txt --out candidates.jsonl")
    assert json.loads((tmp_path / "candidates.jsonl").read_text().splitlines()[0])["candidates"][0]["knowledge"] == [
        "Rex",
        "owner",
        "Ada Byron",
    ]
    table = kgqa("rank --questions candidates.jsonl --explain").out
    assert table.index("Ada Byron") < table.index("[bold]beagle\\x1b[2J") and "co-attention" in table


def test_sentences_need_no_knowledge_base_and_keep_their_positions(kgqa, tmp_path):
    (tmp_path / "answers.txt").write_text("It rains.\n\nRidley Scott directed Alien.\n")
    answers = json.loads(kgqa(f"rank --question '{ALIEN}' --answers answers.txt --json").out)["answers"]
    assert [(answer["kind"], answer["id"]) for answer in answers] == [("sentence", 2), ("sentence", 0)]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"rank --question '{ALIEN}'", "Facts need a knowledge base"),
        (f"rank --question '{ALIEN}' --kb nowhere", "no knowledge base in nowhere"),
        (f"rank --question '{ALIEN}' --example --ranker nowhere", "no ranker in nowhere"),
        ("rank --example", "either --question or --questions"),
        ("rank --example --questions missing.txt", "missing.txt"),
        ("evaluate --example", "Give one of"),
        ("train", "no knowledge base"),
        ("serve --example --host 0.0.0.0", "needs a token"),
    ],
)
def test_a_mistake_exits_2_with_one_message(kgqa, command, message):
    printed = kgqa(command, status=2)
    assert message in printed.err and not printed.out


@pytest.mark.parametrize("command", ["info {}", "{}"])
def test_a_usage_error_hides_a_password(kgqa, command):
    printed = kgqa(command.format("postgresql://ana:w0rd@db.example/shop"), status=2)
    assert "db.example/shop" in printed.err and "w0rd" not in printed.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build-candidates --questions q.tsv --out q.tsv --overwrite", "also an input"),
        ("rank --questions q.tsv --out q.tsv --overwrite", "also an input"),
        ("rank --questions q.tsv --html book.xlsx", "--overwrite"),
        ("rank --questions q.tsv --out new.doc", "must end in"),
        ("export --out book.xlsx", "--overwrite"),
        ("export --out kb/manifest.json --format tsv --overwrite", "inside a knowledge base"),
        ("export --out kb --format pykeen --overwrite", "inside a knowledge base"),
    ],
)
def test_an_output_destroys_nothing_and_is_refused_before_the_work(kgqa, own_kb, tmp_path, command, message):
    (tmp_path / "q.tsv").write_text(ALIEN)
    (tmp_path / "book.xlsx").write_text("mine")
    files = [tmp_path / name for name in ("q.tsv", "book.xlsx", "kb/manifest.json")]
    before = [file.read_bytes() for file in files]
    printed = kgqa(command, status=2)
    assert message in printed.err and not printed.out
    assert [file.read_bytes() for file in files] == before


def test_the_extension_picks_the_format(kgqa, own_kb):
    kgqa(f"rank --question '{ALIEN}' --top 1 --out answers.xlsx")
    assert pd.read_excel("answers.xlsx").to_numpy().tolist() == [["Ridley Scott"]]
    kgqa("export --out facts.parquet")
    kgqa("export --out facts.csv")
    assert len(pd.read_csv("facts.csv")) == own_kb.info().facts
    assert "Ridley Scott" in set(pd.read_parquet("facts.parquet")["tail"])


def test_damaged_vectors_are_found_and_retrained(kgqa, own_kb):
    assert "vectors" in json.loads(kgqa("verify --json").out)["intact"]
    file = next(own_kb.folder.glob("vectors-*/entities.npy"))
    file.write_bytes(file.read_bytes()[:-4] + bytes(4))
    assert "embed-kb --retrain" in kgqa("verify", status=2).err
    kgqa("embed-kb --retrain --epochs 1")
    assert "vectors" in json.loads(kgqa("verify --json").out)["intact"]


@pytest.mark.parametrize("code", ["\x1b]0;title\x07", "\x9b2J"])
def test_terminal_codes_stay_text_in_notices_errors_and_headers(kgqa, capsys, code):
    assert code not in kgqa(f"info --kb '{code}'", status=2).err
    assert code not in kgqa(f"info '{code}'", status=2).err
    terminal._Notices().emit(logging.makeLogRecord({"msg": code}))
    terminal.print_table([code, "[bold]b"], [])
    printed = capsys.readouterr()
    assert terminal.plain(code) in printed.err and terminal.plain(code) in printed.out and "[bold]b" in printed.out


def test_help_loads_no_library():
    script = "import sys, cli; print(*{'numpy', 'pyarrow', 'kgqa.api'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_a_query_imports_nothing_heavy(example):
    script = f"""import sys, kgqa
assert "numpy" not in sys.modules
kb = kgqa.KnowledgeBase.example()
kb.ask({ALIEN!r}), kb.rank({ALIEN!r}, ["Ridley Scott did."])
print(*{{"torch", "pykeen", "numba", "pandas"}} & set(sys.modules))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


KILLED = """import os, signal, sys, kgqa
from pathlib import Path
left, write = [int(sys.argv[2])], Path.write_bytes
def dying(path, data):
    write(path, data[: len(data) // 2] if not left[0] else data)
    left[0] -= 1
    if left[0] < 0:
        os.kill(os.getpid(), signal.SIGKILL)
Path.write_bytes = dying
kgqa.KnowledgeBase(sys.argv[1]).prepare()
"""


@pytest.mark.parametrize("files", [1, 11])
def test_a_kill_while_indexing_leaves_a_whole_knowledge_base(own_kb, files):
    own_kb.update(remove=[_one_fact(own_kb)])
    assert subprocess.run([sys.executable, "-c", KILLED, own_kb.folder, str(files)]).returncode == -signal.SIGKILL
    assert KnowledgeBase(own_kb.folder).ask(ALIEN).answers[0].text == "Ridley Scott"


def test_questions_are_answered_while_another_process_writes(own_kb):
    own_kb.update(remove=[_one_fact(own_kb)])
    with store.write(own_kb.folder):
        assert KnowledgeBase(own_kb.folder).ask(ALIEN).answers[0].text == "Ridley Scott"
    assert "names" not in own_kb.info().parts


def _one_fact(kb):
    path = kb.folder.with_name("fact.tsv")
    path.write_text("Kenya\tcapital\tNairobi\n")
    return path


def test_info_on_documents_alone_counts_their_passages(kgqa, tmp_path):
    (tmp_path / "a.txt").write_text("The kiln is fired on Fridays.")
    kgqa("build-candidates --documents a.txt")
    words = kgqa("info").out.split()
    assert words[-2:] == ["passages", "1"] and "None" not in words
