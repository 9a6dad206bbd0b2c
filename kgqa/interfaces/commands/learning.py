"""Commands that train and measure."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from kgqa.interfaces import terminal
from kgqa.interfaces.commands.options import (
    Encoding,
    Example,
    Json,
    Kb,
    Ranker,
    Relations,
    folder,
    open_kb_or_ranker,
    require,
)

app = Typer()


@app.command()
def train(
    facts: Annotated[list[Path] | None, Option(metavar="FILE", help="Questions with answers or rows.")] = None,
    sentences: Annotated[list[Path] | None, Option(metavar="FILE", help="A table: question, answer, label.")] = None,
    paraphrases: Annotated[Path | None, Option(metavar="FILE", help="Pairs of equivalent questions.")] = None,
    relations: Relations = None,
    feature: Annotated[list[str] | None, Option(metavar="COLUMN", help="A numeric column of --sentences.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the ranker here, not in the knowledge base.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Start from the shipped weights, not a trained ranker.")] = False,
    epochs: Annotated[float | None, Option(min=0.01, help="Passes over the questions.")] = None,
    generated: Annotated[int, Option(min=10, help="Questions to generate for the paper, with no labels.")] = 6000,
    preset: Annotated[Literal["default", "paper"], Option(help="paper: the model of Deng et al. 2019.")] = "default",
    word_vectors: Annotated[Path | None, Option(metavar="FILE", help="GloVe's text format, for the paper.")] = None,
    task: Annotated[Literal["facts", "sentences"] | None, Option(help="Train this task alone.")] = None,
    without_view: Annotated[list[str] | None, Option(metavar="NAME", help="Leave out an attention view.")] = None,
    no_attention: Annotated[bool, Option("--no-attention", help="Leave out every view: MTQA-net.")] = False,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option()] = "auto",
    seed: Annotated[int, Option(min=0)] = 0,
    kb: Kb = None,
    ranker: Ranker = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Adapt the ranker to labelled files and to the lessons. A few labels are kept as lessons instead.

    If it is interrupted, the same command resumes.
    """
    from kgqa import api
    from kgqa.interfaces import display

    options = api.TrainOptions(
        facts=facts or (),
        sentences=sentences or (),
        paraphrases=paraphrases,
        relations=relations,
        features=feature or (),
        encoding=encoding,
        preset=preset,
        word_vectors=word_vectors,
        task=task,
        without_views=api.VIEWS if no_attention else without_view or (),
        fresh=fresh,
        epochs=epochs,
        generated=generated,
        device=device,
        seed=seed,
    )
    with terminal.progress() as progress:
        report = api.open_ranker(kb, ranker).train(options, out, progress)
    if report:
        display.print_training(report, as_json)


@app.command()
def evaluate(
    links: Annotated[Path | None, Option(metavar="FILE", help="Held-out facts whose ends are to be predicted.")] = None,
    filter: Annotated[list[Path] | None, Option(help="More true facts, which do not count as wrong answers.")] = None,
    predictions: Annotated[bool, Option("--predictions", help="Measure predict, not the vectors alone.")] = False,
    facts: Annotated[Path | None, Option(metavar="FILE", help="Questions with their answers.")] = None,
    relations: Relations = None,
    sentences: Annotated[Path | None, Option(metavar="FILE", help="A table: question, answer, label.")] = None,
    kb: Kb = None,
    example: Example = False,
    ranker: Ranker = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Measure quality on held-out data."""
    from kgqa import api

    require([links, facts, sentences].count(None) == 2, "Give one of --links, --facts and --sentences.")
    require(
        bool(links or not (filter or predictions)) and bool(facts or not relations),
        "--filter and --predictions go with --links, and --relations with --facts.",
    )
    if links:
        read = api.ReadOptions(encoding=encoding)
        figures = api.evaluate_links(folder(kb, example), links, filter or [], read, predictions)
    else:
        figures = api.evaluate_questions(open_kb_or_ranker(kb, example, ranker), facts, relations, sentences, encoding)
    terminal.print_fields(figures, as_json)
