"""The manual's examples: every Python block, and every `console` block's `$ kgqa` lines, in each page's order."""

import re
import shutil
from pathlib import Path

import pytest

from kgqa.api import EXAMPLE_GRAPH

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_they_show(page, kgqa, tmp_path, capsys):
    shutil.copytree(EXAMPLE_GRAPH.parent, tmp_path / "kgqa/example")
    names = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(block, names)
            printed = capsys.readouterr().out
            assert all(shown in printed for shown in re.findall(r"print\(.*\)  # (.*)", block))
            continue
        for command, shown in re.findall(r"^\$ kgqa (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            printed = _words(kgqa(command).out)
            assert [line for line in shown.splitlines() if line != "..." and _words(line) not in printed] == [], printed


def _words(text):
    """Scores may differ a little between machines."""
    return " ".join(re.sub(r"\d\.\d+", "", text).split())
