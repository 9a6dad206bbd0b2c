"""The kgqa command: parse, call the library, print. Heavy imports happen inside the commands."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from kg_embed.errors import KgqaError
from kgqa.interfaces import terminal

app = typer.Typer(
    help="Turn a file of triples into something that answers questions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Kb = Annotated[Path | None, Option("--kb", metavar="DIR", help="The knowledge base's folder. By default, ./kb.")]
Example = Annotated[bool, Option("--example", help="Use the bundled example graph.")]
Ranker = Annotated[Path | None, Option(metavar="DIR", help="Use this ranker, not the knowledge base's own.")]
Questions = Annotated[Path | None, Option(metavar="FILE", help="Text lines, a table, or JSON Lines. - is stdin.")]
Relations = Annotated[Path | None, Option(metavar="FILE", help="The relation list, if --facts are relation pools.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Top = Annotated[int, Option("--top", min=1, help="How many results to list.")]
Names = Annotated[Path | None, Option(help="A table of id, name. An id's later rows are its aliases.")]
Descriptions = Annotated[Path | None, Option(help="A table of id, description.")]
Format = Annotated[str | None, Option(help="The graph files' format, if their names and contents do not show it.")]
Columns = Annotated[str | None, Option(help="The head, relation and tail columns, by name or position: 1,3,2.")]
Encoding = Annotated[str | None, Option(help="The text files' encoding, if it is not detected.")]
Language = Annotated[str, Option(help="The language of the RDF labels to prefer.")]


@app.command()
def embed_kb(
    graphs: Annotated[list[str], Argument(metavar="GRAPH...", help="Files of facts, or - for stdin.")],
    kb: Kb = None,
    names: Names = None,
    descriptions: Descriptions = None,
    format: Format = None,
    columns: Columns = None,
    encoding: Encoding = None,
    language: Language = "en",
    valid: Annotated[Path | None, Option(help="Held-out facts: stop early, and keep the best epoch.")] = None,
    model: Annotated[str, Option(help="TransE, or (far slower) RotatE, DistMult or ComplEx.")] = "TransE",
    dim: Annotated[int | None, Option(help="Numbers in a vector.")] = None,
    epochs: Annotated[int | None, Option(help="Passes over the facts.")] = None,
    negatives: Annotated[int | None, Option(help="Wrong answers that each fact is compared with.")] = None,
    margin: Annotated[float | None, Option(help="The distance that parts true facts from false ones.")] = None,
    learning_rate: Annotated[float | None, Option(help="The first epoch's learning rate.")] = None,
    seed: Annotated[int, Option(help="With --threads 1 on the CPU, runs repeat exactly.")] = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    threads: Annotated[int | None, Option(help="Threads that train. By default, one a core.")] = None,
    max_memory: Annotated[
        str | None, Option(metavar="SIZE", help="Hold at most this much of the vectors while training: 4GB.")
    ] = None,
    checkpoint_seconds: Annotated[float | None, Option(min=0, help="The least time between checkpoints.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a different graph and its ranker.")] = False,
    as_json: Json = False,
) -> None:
    """Read a graph, learn its vectors and index them. Settings left out are chosen to suit the graph.

    If it is interrupted, the same command resumes.
    """
    from kg_embed import embed
    from kg_embed.reading import ReadOptions
    from kg_embed.settings import EmbedSettings, parse_size

    read = ReadOptions(names, descriptions, format, columns, encoding, language)
    settings = EmbedSettings(
        model=model,
        dim=dim,
        epochs=epochs,
        negatives=negatives,
        margin=margin,
        learning_rate=learning_rate,
        seed=seed,
        valid=valid,
        device=device,
        threads=threads,
        max_memory=parse_size(max_memory) if max_memory else None,
        checkpoint_seconds=checkpoint_seconds,
    )
    with terminal.progress() as progress:
        summary = embed.embed_kb(graphs, _folder(kb), read, settings, overwrite, progress)
    if summary:
        terminal.print_summary(summary, as_json)


@app.command()
def build_candidates(
    questions: Questions = None,
    out: Annotated[Path | None, Option(metavar="FILE.jsonl", help="Where to write their candidates.")] = None,
    kb: Kb = None,
    example: Example = False,
    ranker: Ranker = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Index the graph's names and paths, and write the candidate facts of some questions if asked."""
    from kgqa.api import KnowledgeBase
    from kgqa.datasets import read_questions
    from kgqa.interfaces.output import write_candidates

    _require((questions is None) == (out is None), "--questions and --out go together.")
    asked = read_questions(questions, encoding) if questions else []
    opened = KnowledgeBase(_folder(kb, example), ranker)
    opened.prepare(sentences=False)
    if out:
        write_candidates(opened, asked, out)
    terminal.print_fields({"kb": str(opened.folder), "indexed": True, "questions": len(asked)}, as_json)


@app.command()
def rank(
    question: Annotated[str | None, Option(metavar="TEXT", help="One question.")] = None,
    questions: Questions = None,
    answers: Annotated[Path | None, Option(metavar="FILE", help="Rank these sentences, one a line, not facts.")] = None,
    with_facts: Annotated[bool, Option("--with-facts", help="Rank the graph's facts with the sentences.")] = False,
    top: Annotated[int | None, Option(min=1, help="List at most this many answers.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show each view's attention over the words.")] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write the explained results as a page.")] = None,
    kb: Kb = None,
    example: Example = False,
    ranker: Ranker = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Answer from the graph, with the evidence, or pick the best of some sentences."""
    from kgqa.api import open_ranker
    from kgqa.datasets import gather_questions
    from kgqa.interfaces import display, output

    _require((question is None) != (questions is None), "Give either --question or --questions.")
    asked = gather_questions(question, questions, answers, encoding)
    opened, results = open_ranker(_named(kb, example), ranker), []
    for result in opened.ask_many(asked, top, with_facts=with_facts, explain=explain or bool(html)):
        display.print_result(result, as_json, explain)
        results += [result] if html else []
    if html:
        output.write_html(results, html)


@app.command()
def train(
    facts: Annotated[list[Path] | None, Option(metavar="FILE", help="Questions with their answers.")] = None,
    sentences: Annotated[list[Path] | None, Option(metavar="FILE", help="A table: question, answer, label.")] = None,
    paraphrases: Annotated[Path | None, Option(metavar="FILE", help="Pairs of equivalent questions.")] = None,
    relations: Relations = None,
    feature: Annotated[list[str] | None, Option(metavar="COLUMN", help="A numeric column of --sentences.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the ranker here, not in the knowledge base.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Start from the shipped weights, not a trained ranker.")] = False,
    epochs: Annotated[float | None, Option(min=0.01, help="Passes over the questions.")] = None,
    generated: Annotated[int, Option(min=10, help="How many questions to generate, with no labelled file.")] = 6000,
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
    """Adapt the ranker to labelled files or, with none, to questions generated from the graph.

    If it is interrupted, the same command resumes.
    """
    from kgqa.api import TrainOptions, open_ranker
    from kgqa.interfaces import display
    from kgqa.ranker.config import VIEWS

    options = TrainOptions(
        facts=facts or (),
        sentences=sentences or (),
        paraphrases=paraphrases,
        relations=relations,
        features=feature or (),
        encoding=encoding,
        preset=preset,
        word_vectors=word_vectors,
        task=task,
        without_views=VIEWS if no_attention else without_view or (),
        fresh=fresh,
        epochs=epochs,
        generated=generated,
        device=device,
        seed=seed,
    )
    with terminal.progress() as progress:
        report = open_ranker(kb, ranker).train(options, out, progress)
    if report:
        display.print_training(report, as_json)


@app.command()
def evaluate(
    links: Annotated[Path | None, Option(metavar="FILE", help="Held-out facts whose ends are to be predicted.")] = None,
    filter: Annotated[list[Path] | None, Option(help="More true facts, which do not count as wrong answers.")] = None,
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
    _require([links, facts, sentences].count(None) == 2, "Give one of --links, --facts and --sentences.")
    _require(
        bool(links or not filter) and bool(facts or not relations),
        "--filter goes with --links, and --relations with --facts.",
    )
    if links:
        from kg_embed.prediction.evaluation import evaluate_links
        from kg_embed.reading import ReadOptions

        figures = evaluate_links(_folder(kb, example), links, filter or [], ReadOptions(encoding=encoding)).as_json()
    else:
        from kgqa.api import open_ranker
        from kgqa.evaluation import reports as evaluation

        opened = open_ranker(_named(kb, example), ranker)
        figures = evaluation.evaluate(opened, facts, relations, sentences, encoding).to_dict()
    terminal.print_fields(figures, as_json)


@app.command()
def guess(
    clues: Annotated[str | None, Argument(help="Sentences that describe one entity.")] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="The same as CLUES.")] = None,
    questions: Questions = None,
    kb: Kb = None,
    example: Example = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Name the entity that the clues describe, after each sentence."""
    from kgqa.api import KnowledgeBase
    from kgqa.datasets import gather_questions
    from kgqa.interfaces import display

    _require([clues, question, questions].count(None) == 2, "Give either the clues or --questions.")
    asked = gather_questions(clues or question, questions, None, encoding)
    opened = KnowledgeBase(_folder(kb, example))
    for each in asked:
        display.print_guesses(opened.guess(each.text), as_json)


@app.command()
def info(kb: Kb = None, example: Example = False, as_json: Json = False) -> None:
    """Describe a knowledge base."""
    from kg_embed.info import describe_kb

    terminal.print_fields(vars(describe_kb(_folder(kb, example))), as_json)


@app.command()
def predict(
    relation: Annotated[str, Option(help="A relation's name or id.")],
    head: Annotated[str | None, Option(help="An entity's name or id: predict the tails.")] = None,
    tail: Annotated[str | None, Option(help="An entity's name or id: predict the heads.")] = None,
    top: Top = 10,
    kb: Kb = None,
    example: Example = False,
    as_json: Json = False,
) -> None:
    """Complete a fact from the vectors. Facts that the graph has are marked as known."""
    from kg_embed.prediction import explore

    terminal.print_matches(explore.predict(_folder(kb, example), head, relation, tail, top), as_json)


@app.command()
def similar(
    name: Annotated[str, Argument(help="An entity's name or id.")],
    relation: Annotated[bool, Option("--relation", help="NAME is a relation.")] = False,
    top: Top = 10,
    kb: Kb = None,
    example: Example = False,
    as_json: Json = False,
) -> None:
    """List the nearest entities or relations."""
    from kg_embed.prediction.explore import similar_entities, similar_relations

    terminal.print_matches(
        (similar_relations if relation else similar_entities)(_folder(kb, example), name, top), as_json
    )


@app.command()
def update(
    graphs: Annotated[list[str] | None, Argument(metavar="[FILE]...", help="Facts to add, or - for stdin.")] = None,
    remove: Annotated[list[str] | None, Option(metavar="FILE", help="Facts to remove.")] = None,
    kb: Kb = None,
    names: Names = None,
    descriptions: Descriptions = None,
    format: Format = None,
    columns: Columns = None,
    encoding: Encoding = None,
    language: Language = "en",
    as_json: Json = False,
) -> None:
    """Add or remove facts without retraining. New entities get vectors, and the trained ranker is kept."""
    from kg_embed.reading import ReadOptions
    from kg_embed.update import update_kb

    read = ReadOptions(names, descriptions, format, columns, encoding, language)
    terminal.print_summary(update_kb(_folder(kb), graphs or [], remove or [], read), as_json)


@app.command()
def export(
    out: Annotated[Path, Option(help="The file to write. For pykeen, a folder.")],
    format: Annotated[str, Option(help="tsv, parquet, word2vec or pykeen.")] = "tsv",
    vectors: Annotated[str | None, Option(help="Write the vectors of `entities` or `relations`, not facts.")] = None,
    kb: Kb = None,
    example: Example = False,
) -> None:
    """Write the facts, the vectors or a PyKEEN model."""
    from kg_embed.export import export

    export(_folder(kb, example), out, format, vectors)
    terminal.notice(f"Wrote {out}.")


@app.command()
def serve(
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    token: Annotated[str | None, Option(envvar="KGQA_TOKEN", help="What clients send as a bearer token.")] = None,
    allow_host: Annotated[list[str] | None, Option(metavar="NAME", help="A host name that clients may use.")] = None,
    kb: Kb = None,
    example: Example = False,
    ranker: Ranker = None,
) -> None:
    """Serve the HTTP API and its page."""
    try:
        from kgqa.interfaces.web import server
    except ModuleNotFoundError as error:
        raise KgqaError(f'The server needs {error.name}. In kgqa\'s folder, run: pip install ".[serve]"') from error
    from kgqa.api import open_ranker

    access = server.Access(host, token, tuple(allow_host or ()))
    server.serve(open_ranker(_named(kb, example), ranker), access, port)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise KgqaError(message)


def _named(kb: Path | None, example: bool) -> Path | None:
    if not example:
        return kb
    from kgqa.api import example_folder

    _require(kb is None, "Give either --kb or --example.")
    return example_folder()


def _folder(kb: Path | None, example: bool = False) -> Path:
    return _named(kb, example) or Path("kb")


def main() -> None:
    terminal.show_notices()
    try:
        app()
    except KgqaError as error:
        terminal.notice(f"Error: {error}")
        sys.exit(2)


if __name__ == "__main__":
    main()
