import io
import json

import pytest


class Keyboard(io.StringIO):
    def isatty(self):
        return True

    def readline(self, *size):
        if (line := super().readline(*size)) == "\x03\n":
            raise KeyboardInterrupt
        return line


@pytest.fixture
def typing(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", Keyboard("".join(f"{line}\n" for line in lines)))


def test_the_prompt_outlasts_mistakes_and_interruptions(kgqa, example, typing):
    typing("Who directed Alien?", "", "x" * 6000, "\x03", "What is the capital of Kenya?")
    printed = kgqa("rank --example --json")
    assert [json.loads(line)["answers"][0]["text"] for line in printed.out.splitlines()] == ["Ridley Scott", "Nairobi"]
    assert "Error: The question has 6,000 characters" in printed.err


def test_it_ranks_sentences_until_told_to_exit(kgqa, tmp_path, typing):
    (tmp_path / "answers.txt").write_text("It rains.\nAusten wrote Emma.\n")
    typing("Who wrote Emma?", "exit", "Is it wet?")
    assert json.loads(kgqa("rank --answers answers.txt --json").out)["answers"][0]["id"] == 1


def test_there_is_no_prompt_for_a_pipe_or_a_file(kgqa, typing):
    assert "Give either --question" in kgqa("rank --example", status=2).err
    typing()
    assert "need --question" in kgqa("rank --example --out a.csv", status=2).err


def test_a_question_follows_on_from_the_last(kgqa, example, typing):
    typing("What is the capital of Kenya?", "what about France?")
    assert [json.loads(line)["rows"] for line in kgqa("rank --example --json").out.splitlines()] == [
        [["Nairobi"]],
        [["Paris"]],
    ]
