"""The user's files as training tasks, each with its dev part and its share of the work."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kg_embed.errors import KgqaError
from kgqa import datasets as files
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.index import Index
from kgqa.answering.sentences import graph_votes
from kgqa.ranker.presets import PRESETS
from kgqa.ranker.runtime import TextEmbedder, in_parallel
from kgqa.ranker.stored import StoredRanker
from kgqa.training import data
from kgqa.training.examples import DEV_SHARE, MOST_DEV, FactSet, Paraphrase, ParaphraseSet, SentenceExample, SentenceSet
from kgqa.training.loop import Source
from kgqa.training.options import TrainOptions

CANDIDATES = 5  # Scored by the whole network for each training question.
GENERATED = "generated questions"
_LEAST_PATHS = 20
_SENTENCE_WORDS = 220_000  # Training reads about this many words for each thousand questions, at most.


@dataclass(frozen=True)
class LabelledTask:
    name: str
    source: Source
    dev: FactSet | SentenceSet
    left_out: int


def read_tasks(
    options: TrainOptions,
    index: Index | None,
    ranker: StoredRanker,
    width: int,
    questions: dict[str, list[files.FactQuestion]],
) -> list[LabelledTask]:
    """`questions` are those about the graph, by file."""
    tasks = []
    for path in map(Path, options.facts if options.relations and options.task != "sentences" else ()):
        pools = files.read_relation_pools(path, Path(options.relations or ""))
        tasks.append(_task(str(path), data.pool_set(pools), len(pools), options))
    for name, asked in questions.items():
        paths = index and data.labelled_set(index, asked)
        # The parser may still learn from a file whose answers no path leads to.
        if paths and (options.from_scratch or len({example.original for example in paths.examples}) >= _LEAST_PATHS):
            tasks.append(_task(name, paths, len(asked), options))
    for path in map(Path, options.sentences if options.task != "facts" else ()):
        rows = files.read_sentence_questions(path, options.features, options.encoding)
        sentences = data.sentence_set(
            [row for row in rows if len(set(row.labels)) > 1], index, width, TextEmbedder(ranker)
        )
        task = _task(str(path), sentences, len(rows), options)
        if index and isinstance(task.dev, SentenceSet):
            task = replace(task, dev=_with_votes(task.dev, FactAnswerer(index)))
        tasks.append(task)
    if index and options.from_scratch and not tasks:
        generated = data.generated_set(index, options.generated, options.seed)
        tasks.append(_task(GENERATED, generated, len(generated.examples), options))
    return tasks


def read_paraphrases(options: TrainOptions, tasks: list[LabelledTask]) -> list[Source]:
    if not options.paraphrases:
        return []
    if not any(isinstance(task.dev, FactSet) for task in tasks):
        raise KgqaError("Paraphrases teach the fact task, which is not being trained. Give --facts, or leave them out.")
    pairs = [Paraphrase(*pair) for pair in files.read_paraphrases(Path(options.paraphrases), options.encoding)]
    if not pairs:
        raise KgqaError(f"{options.paraphrases} has no pair that is marked as a paraphrase.")
    return [Source(ParaphraseSet(pairs), min(2, 4000 / len(pairs)), 16)]


def _task(name: str, examples: FactSet | SentenceSet, given: int, options: TrainOptions) -> LabelledTask:
    train, dev = examples.split(DEV_SHARE, MOST_DEV)
    if not (train.examples and dev.examples):
        raise KgqaError(
            f"{name}: {len(examples.examples)} of {given} questions can be learned from, and at least 2 different ones "
            "are needed. Each needs a right and a wrong sentence, or a name and an answer that the graph connects."
        )
    if fixed := PRESETS[options.preset].epochs_and_batch_pairs:
        epochs, batch = fixed[0], fixed[1] // CANDIDATES
    elif isinstance(train, FactSet):
        epochs, batch = float(np.clip(6000 / len(train.examples), 1, 5)), 16
    else:
        pairs = [(e.question, answer) for e in train.examples for answer in e.answers[:CANDIDATES]]
        words = sum(len(question.split()) + len(answer.split()) for question, answer in pairs)
        epochs, batch = min(3, _SENTENCE_WORDS * max(1, len(train.examples) / 1000) / words), 4
    return LabelledTask(name, Source(train, options.epochs or epochs, batch), dev, given - len(examples.examples))


def _with_votes(dev: SentenceSet, answerer: FactAnswerer) -> SentenceSet:
    """The graph's votes serve only to fit their weight for `with_facts`, which is done on dev."""

    def voted(example: SentenceExample) -> SentenceExample:
        return replace(example, votes=np.array(graph_votes(answerer, example.question, example.answers), np.float32))

    return replace(dev, examples=in_parallel(voted, dev.examples))


def with_columns(task: LabelledTask, columns: list[str], encoding: str | None) -> LabelledTask:
    """A sentence task whose dev part has other feature columns of its file."""
    if isinstance(task.dev, FactSet):
        return task
    rows = {(row.text, *row.answers): row for row in files.read_sentence_questions(task.name, columns, encoding)}
    examples = [replace(e, features=rows[(e.question, *e.answers)].features) for e in task.dev.examples]
    return replace(task, dev=replace(task.dev, examples=examples))


def with_sample(task: LabelledTask, count: int) -> FactSet | None:
    """Some of a fact task's training examples."""
    train = task.source.data
    return replace(train, examples=train.examples[:count]) if isinstance(train, FactSet) else None
