"""Fitting the judge, on the dev suites. Neither the parser nor the network has learned from their questions."""

import logging
import zlib
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from suites import SUITES, Case, Suites
from written.domains import TODAY

from candidates.linking.spans import Words
from candidates.proposing.context import MAX_WORDS
from candidates.proposing.grammar import Grammar
from candidates.proposing.meanings import About, Related, lacking_names
from candidates.proposing.writing import Inexpressible, write_program
from candidates.query.limits import OverBudget
from candidates.query.run import run
from kgqa.answering.doubts import objection, unused_words
from kgqa.answering.judge import Judge, by_result, result_groups
from kgqa.answering.readings import QuestionReader, Reading, Readings
from kgqa.answering.signs import Signs, signs_of
from kgqa.evaluation.metrics import f1
from kgqa.evaluation.rows import row_set

HIDDEN, PENALTY, FOLDS = 12, 6e-3, 4
MEMBERS, ITERATIONS = 6, 60  # The judge is the mean of several networks, since a single fit depends on its start.
# What a question of each suite counts for.
WEIGHTS = {"synonyms": 0.5, "counts": 2.0, "constraints": 2.0, "mediators": 2.0}
# `answered` must be right this often on each of these suites.
PRECISION, PRECISE_ON = 0.92, ("spider", "domains", "real")
OF_MANY_GRAPHS = (*PRECISE_ON, "synonyms")
log = logging.getLogger("kgqa")


@dataclass(frozen=True)
class Shortlist:
    """The signs end with those of "none of these"."""

    suite: str
    fold: int
    case: Case
    signs: list[Signs]
    right: list[bool]
    groups: list[int]
    may_answer: list[bool]  # Whether a reading has rows and uses every word.


def shortlists(suites: Suites, name: str) -> list[Shortlist]:
    found = []
    for graph, (kb, cases) in enumerate(suites[name]):
        reader = QuestionReader(kb.require_index())
        for case in (case for case in cases if len(Words(case.text)) <= MAX_WORDS):
            readings = reader.read(Words(case.text), TODAY)
            if not readings.found:
                continue
            # Graphs are kept apart between folds, where a suite has enough of them.
            fold = (graph if name in OF_MANY_GRAPHS else zlib.crc32(case.text.encode())) % FOLDS
            right = [is_right(readings, reading, case) for reading in readings.found]
            may_answer = [_may_answer(readings, reading) for reading in readings.found]
            found.append(
                Shortlist(name, fold, case, signs_of(readings), right, result_groups(readings.found), may_answer)
            )
    return found


def _may_answer(readings: Readings, reading: Reading) -> bool:
    is_barred = lacking_names(reading.meaning) or objection(readings, reading) or unused_words(readings, reading)
    return reading.trial.total != 0 and not is_barred


def is_right(readings: Readings, reading: Reading, case: Case) -> bool:
    """By its rows. Where there are none, it must be the very query, since so many wrong ones find nothing too."""
    if case.rows is None:
        return case.meaning is not None and bool(lacking_names(reading.meaning))
    if isinstance(case.meaning, About | Related) or not reading.is_query:
        named = {readings.context.outline.typed.graph.text(link.nodes[0]) for link in reading.links}
        is_of_the_form = type(case.meaning) is type(reading.meaning) and not lacking_names(reading.meaning)
        return is_of_the_form and named >= set(case.subjects)
    if not case.rows:
        with suppress(Inexpressible):
            state = Grammar(readings.context).read(write_program(case.meaning, readings.context))
            return bool(state) and state.meaning == reading.meaning
        return False
    rows = reading.trial.rows
    if rows is None and (reading.trial.total or 0) >= len(row_set(case.rows)) / 2 > 0:
        with suppress(OverBudget):
            rows = run(reading.meaning, readings.context.outline.typed, 5000).rows
    given, gold = row_set(rows or ()), row_set(case.rows)
    return f1(given, gold) > 0.6 if case.is_loose else given == gold


def fit_judge(lists: list[Shortlist]) -> dict:
    """The weights, with the threshold that held-out folds ask for."""
    judges = [Judge(_fit([each for each in lists if each.fold != fold])) for fold in range(FOLDS)]
    outcomes = [_outcome(each, judges[each.fold]) for each in lists]
    suite, (chance, right, may_answer) = np.array([each.suite for each in lists]), np.array(outcomes).T

    def answered(name: str, sure: float) -> np.ndarray:
        return (suite == name) & (chance >= sure) & (may_answer > 0)

    thresholds = np.arange(0.5, 0.96, 0.01).round(2).tolist()
    precise = (
        sure for sure in thresholds if all(right[answered(name, sure)].mean() >= PRECISION for name in PRECISE_ON)
    )
    sure = next(precise, thresholds[-1])
    log.info("Threshold %.2f. Squared error of the first probability: %.4f", sure, np.mean((chance - right) ** 2))
    for name in dict.fromkeys(suite.tolist()):
        own, said = suite == name, answered(name, sure)
        possible = [any(each.right) for each in lists if each.suite == name and each.case.rows is not None]
        has_rows = own & [each.case.rows is not None for each in lists]
        figures = (
            np.mean(possible),
            right[has_rows].mean(),
            said.sum() / own.sum(),
            right[said].sum() / max(1, said.sum()),
        )
        log.info("%s, held-out folds: listed %.3f, first %.3f, answered %.3f, right among those %.3f", name, *figures)
    return _fit(lists) | {"sure": sure}


def judge_for(suites: Suites) -> dict:
    return fit_judge([each for name in SUITES["dev"] for each in shortlists(suites, name)])


def _outcome(each: Shortlist, judge: Judge) -> tuple[float, bool, bool]:
    best, chance = by_result(each.groups, judge.scores(each.signs))[0]
    return chance, each.right[best], each.may_answer[best]


def _fit(lists: list[Shortlist]) -> dict:
    names, longest = list(lists[0].signs[0]), max(len(each.signs) for each in lists)
    x, present, right = (np.zeros((len(lists), longest, *more), np.float32) for more in ((len(names),), (), ()))
    for at, each in enumerate(lists):
        x[at, : len(each.signs)] = [[row[name] for name in names] for row in each.signs]
        present[at, : len(each.signs)], right[at, : len(each.signs)] = 1, [*each.right, not any(each.right)]
    rows = torch.from_numpy(x[present > 0])
    mean, spread = rows.mean(0), rows.std(0).clamp(min=0.3)
    scaled, places = (rows - mean) / spread, torch.from_numpy(present > 0)
    weights = torch.tensor([WEIGHTS.get(each.suite, 1.0) for each in lists])
    torch.manual_seed(0)
    shapes = (len(names), 1), (len(names), HIDDEN), (1, HIDDEN), (HIDDEN, 1)
    parameters = [(0.1 * torch.randn(MEMBERS, *shape)).requires_grad_() for shape in shapes]
    direct, hidden, bias, output = parameters
    optimiser = torch.optim.LBFGS(parameters, max_iter=ITERATIONS, history_size=20, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        scores = torch.full((MEMBERS, *places.shape), -1e4)
        scores[:, places] = (scaled @ direct + torch.tanh(scaled @ hidden + bias) @ output)[..., 0]
        losses = scores.logsumexp(2) - scores.masked_fill(torch.from_numpy(right) == 0, -1e4).logsumexp(2)
        penalty = 0.1 * direct.square().sum() + hidden.square().sum() + output.square().sum()
        loss = losses.sum(0) @ weights / weights.sum() + PENALTY * penalty
        loss.backward()
        return loss.detach()

    optimiser.step(step)
    side_by_side = torch.cat(list(hidden), dim=1)  # The mean of the members is one wider network.
    unscaled = {
        "direct": direct.mean(0)[:, 0] / spread,
        "hidden": side_by_side / spread[:, None],
        "bias": bias.flatten() - mean / spread @ side_by_side,
        "output": output.flatten() / MEMBERS,
    }
    return {"signs": names, "sure": 1.0} | {
        name: w.detach().double().numpy().round(5).tolist() for name, w in unscaled.items()
    }
