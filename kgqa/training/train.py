"""`kgqa train`: decide what the labels allow. Many train the ranker, a few become lessons, and none change nothing."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kg_embed.errors import KgqaError
from kg_embed.progress import Progress, silent
from kg_embed.storage import store
from kgqa import datasets
from kgqa.answering.index import Index
from kgqa.answering.lessons.answerer import TaughtAnswerer
from kgqa.answering.lessons.stored import Lesson, lessons_in
from kgqa.answering.lessons.teaching import of_found
from kgqa.ranker.stored import StoredRanker
from kgqa.training import labels as labelling
from kgqa.training.labels import Label
from kgqa.training.options import TrainOptions, TrainReport

_LESSONS = "lessons"
_NOTHING_TO_LEARN = (
    "There are no labelled questions to learn from, and generated ones do not make the ranker better. "
    "Give --facts or --sentences, or correct single questions with `kgqa teach`."
)


def train(
    options: TrainOptions,
    out: Path,
    index: Index | None,
    start: StoredRanker,
    lessons: Sequence[Lesson] = (),
    progress: Progress = silent,
) -> TrainReport | None:
    """Under torchrun, only the first worker writes and reports."""
    if options.task == "sentences" and not options.sentences:
        raise KgqaError("--task sentences needs a file given with --sentences.")
    if options.word_vectors and not options.from_scratch:
        raise KgqaError("--word-vectors goes with --preset paper.")
    labels = _read_labels(options, index, lessons)
    distinct = len({label.question.text for group in labels.values() for label in group})
    has_pools = bool(options.relations and options.facts) and options.task != "sentences"
    if options.from_scratch or has_pools or distinct >= labelling.LEAST_TO_TRAIN:
        return _fit(options, out, index, start, labels, progress)
    report: TrainReport | None = TrainReport(str(out), False, [])
    if options.sentences and options.task != "facts":
        report = _fit(replace(options, paraphrases=None) if labels else options, out, index, start, {}, progress)
    if not report or int(os.environ.get("RANK", 0)):
        return None
    if not (out / store.MANIFEST).is_file():  # So that --ranker can name it, as after any other run.
        with store.write(out) as transaction:
            start.save(transaction)
    if not (index and labels):
        return report if report.scores else replace(report, notes=[_NOTHING_TO_LEARN])
    few = f"Training on facts takes {labelling.LEAST_TO_TRAIN} different questions, and there are {distinct}."
    if not (given := [label for name, group in labels.items() if name != _LESSONS for label in group]):
        return replace(report, notes=[few, "The lessons are in effect as they are."])
    taught, note = _teach(TaughtAnswerer(index, lessons, predictions=False), given, out, progress)
    return replace(
        report, lessons=taught, notes=[few, note, *["The paraphrases were not used."] * bool(options.paraphrases)]
    )


def _fit(
    options: TrainOptions,
    out: Path,
    index: Index | None,
    start: StoredRanker,
    labels: dict[str, list[Label]],
    progress: Progress,
) -> TrainReport | None:
    from kgqa.training.fitting import fit_ranker  # It imports PyTorch.

    return fit_ranker(options, out, index, start, labels, progress)


def _read_labels(options: TrainOptions, index: Index | None, lessons: Sequence[Lesson]) -> dict[str, list[Label]]:
    """The questions about the graph, by the file that they come from."""
    is_about_sentences = options.task == "sentences" or (options.sentences and not options.facts)
    if options.task == "facts" and options.sentences and not options.facts:
        raise KgqaError("--task facts needs a file given with --facts.")
    if is_about_sentences or (options.relations and options.facts):
        return {}
    if index is None:
        raise KgqaError("Training on facts needs a knowledge base. Make one with `kgqa embed-kb GRAPH`, or give --kb.")
    labels = {
        str(path): list(map(Label, datasets.read_fact_questions(path, options.encoding))) for path in options.facts
    }
    taught = [] if options.from_scratch else labelling.of_lessons(lessons, index.typed)
    return labels | ({_LESSONS: taught} if taught else {})


def _teach(answerer: TaughtAnswerer, labels: list[Label], out: Path, progress: Progress) -> tuple[int, str]:
    """Keep the questions that are not answered rightly as lessons. Gives their number, and what became of the rest."""
    wrong = [label for label in labels if not labelling.is_right(answerer, label, surely=True)]
    found = labelling.with_queries(answerer, wrong, progress)
    if lessons := [of_found(answerer, label.question.text, label.query) for label in found if label.query]:
        with store.write(out) as transaction:
            kept = lessons_in(transaction)
            kept.add(lessons)
            kept.save(transaction)
    notes = [f"Answered rightly already: {len(labels) - len(wrong)}. Kept as lessons in {out}: {len(found)}."]
    kept_questions = {label.question for label in found}
    if missed := [label.question.text for label in wrong if label.question not in kept_questions]:
        notes.append(f"No query gives the answers of the other {len(missed)}, such as “{missed[0]}”.")
    notes += ["Check how they were understood with `kgqa teach --list`."] * bool(found)
    return len(found), " ".join(notes)
