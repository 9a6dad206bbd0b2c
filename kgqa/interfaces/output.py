"""Files that commands write beside their printed results."""

import json
from pathlib import Path

from kg_embed.storage.files import replacing
from kgqa.api import KnowledgeBase
from kgqa.datasets import Question
from kgqa.interfaces.web.page import render_page
from kgqa.ranker.runtime import in_parallel
from kgqa.results import Result


def write_candidates(kb: KnowledgeBase, questions: list[Question], out: Path) -> None:
    def line(question: Question) -> str:
        sentences = {} if question.answers is None else {"answers": question.answers}
        record = {"question": question.text, **sentences, "candidates": kb.candidates(question.text)}
        return json.dumps(record) + "\n"

    batches = (questions[at : at + 256] for at in range(0, len(questions), 256))
    kb.prepare(sentences=False)
    with replacing(out) as path, path.open("w", encoding="utf-8") as file:
        file.writelines(text for batch in batches for text in in_parallel(line, batch))


def write_html(results: list[Result], out: Path) -> None:
    with replacing(out) as path:
        path.write_text(render_page(results), encoding="utf-8")
