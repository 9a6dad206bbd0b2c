"""Model-written wordings of everyday relations, in words unlike the relations' names.

`kinds.tsv` has a few names for each kind of thing. A row of `relations.tsv` joins two kinds. It gives the names that a
graph might have for the relation (`^` marks one that points the other way), and wordings for each direction, where X
stands for the topic. A wording that starts with "the" refers to the answer, and any other asks for it.
"""

import csv
from dataclasses import replace
from pathlib import Path

from candidates.generation.phrases import Phrases, X

# Nobody asks through one of these kinds.
VALUES = ("amount", "code", "date", "duration", "level", "number", "size", "temperature", "weight")


def read_table(name: str) -> list[dict]:
    with (Path(__file__).parent / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def with_wordings(own: Phrases, cell: str) -> Phrases:
    """A step's phrases, most of which are now the wordings in a cell of the table."""
    wordings = list(filter(None, cell.replace("X", X).split(";")))
    references = [wording for wording in wordings if wording.startswith("the ")]
    questions = [wording for wording in wordings if wording not in references]
    return replace(own, questions=questions * 12 + own.questions, references=references * 12 + own.references)
