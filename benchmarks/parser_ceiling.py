"""How much of Spider a perfect parser could answer: python benchmarks/parser_ceiling.py --data DIR --split dev.

Each SQL query is turned into a tree, written as a program, read back by the grammar and run.
"""

import argparse
from collections import Counter
from pathlib import Path

from labelled.spider import Conversion, agreement, convert_all, databases
from written.domains import TODAY

from candidates.linking.question import QuestionLinker
from candidates.proposing.grammar import MAX_ACTIONS, Grammar
from candidates.proposing.meanings import lacking_name, nodes_of
from candidates.proposing.outline import Outline
from candidates.proposing.writing import Inexpressible, write_program
from candidates.query import tree
from candidates.query.limits import BadQuery, OverBudget
from kgqa.ranker.parser.stored import ParserConfig
from kgqa.ranker.tokens import backbone_tokens
from kgqa.training.parsing.examples import Labelled, labelled_context


def verdict(outline: Outline, linker: QuestionLinker, question: str, conversion: Conversion) -> str:
    if conversion.query is None:
        return f"not converted: {conversion.verdict}"
    context = labelled_context(outline, linker, Labelled(question, conversion.query), TODAY)
    try:
        program = write_program(conversion.query, context)
    except Inexpressible as cause:
        return f"no program: {cause}"
    if len(program) > MAX_ACTIONS or not (state := Grammar(context).read(program)):
        return "no program: the grammar forbids it"
    if any(isinstance(node, tree.Entity) and lacking_name(node) for node in nodes_of(state.meaning)):
        return "program: a name that the database lacks"
    try:
        return f"program: {agreement(state.meaning, outline.typed, conversion.gold) or 'other rows'}"
    except (BadQuery, OverBudget):
        return "program: does not run"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("train", "dev"), default="dev")
    given = parser.parse_args()
    tokens = backbone_tokens(ParserConfig.backbone)
    verdicts: Counter[str] = Counter()
    for database, cases in databases(given.data, given.split):
        typed, conversions = convert_all(database, cases)
        outline, linker = Outline(typed), QuestionLinker(typed, tokens)
        for case, conversion in zip(cases, conversions, strict=True):
            verdicts[verdict(outline, linker, case["question"], conversion)] += 1
    for name, count in verdicts.most_common():
        print(f"{count / verdicts.total():.3f} {count:5} {name}")
