"""The kgqa command: parse, call the library, print. Heavy imports happen inside the commands."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from kg_embed.errors import KgqaError
from kgqa import terminal

app = typer.Typer(
    help="Turn a file of triples into something that answers questions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

KB = Path("kb")
Kb = Annotated[Path, Option("--kb", metavar="DIR", help="The knowledge base's folder.")]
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
    kb: Kb = KB,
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
        summary = embed.embed_kb(graphs, kb, read, settings, overwrite, progress)
    if summary:
        terminal.print_summary(summary, as_json)


@app.command()
def evaluate(
    links: Annotated[Path, Option(help="Held-out facts whose ends are to be predicted.")],
    filter: Annotated[list[Path] | None, Option(help="More true facts, which do not count as wrong answers.")] = None,
    kb: Kb = KB,
    as_json: Json = False,
) -> None:
    """Measure quality on held-out data."""
    from kg_embed.evaluation import evaluate_links

    terminal.print_fields(evaluate_links(kb, links, filter or []).as_json(), as_json)


@app.command()
def info(kb: Kb = KB, as_json: Json = False) -> None:
    """Describe a knowledge base."""
    from kg_embed.info import describe_kb

    terminal.print_fields(vars(describe_kb(kb)), as_json)


@app.command()
def predict(
    relation: Annotated[str, Option(help="A relation's name or id.")],
    head: Annotated[str | None, Option(help="An entity's name or id: predict the tails.")] = None,
    tail: Annotated[str | None, Option(help="An entity's name or id: predict the heads.")] = None,
    top: Top = 10,
    kb: Kb = KB,
    as_json: Json = False,
) -> None:
    """Complete a fact from the vectors. Facts that the graph has are marked as known."""
    from kg_embed import explore

    terminal.print_matches(explore.predict(kb, head, relation, tail, top), as_json)


@app.command()
def similar(
    name: Annotated[str, Argument(help="An entity's name or id.")],
    relation: Annotated[bool, Option("--relation", help="NAME is a relation.")] = False,
    top: Top = 10,
    kb: Kb = KB,
    as_json: Json = False,
) -> None:
    """List the nearest entities or relations."""
    from kg_embed.explore import similar_entities, similar_relations

    terminal.print_matches((similar_relations if relation else similar_entities)(kb, name, top), as_json)


@app.command()
def update(
    graphs: Annotated[list[str] | None, Argument(metavar="[FILE]...", help="Facts to add, or - for stdin.")] = None,
    remove: Annotated[list[str] | None, Option(metavar="FILE", help="Facts to remove.")] = None,
    kb: Kb = KB,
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
    terminal.print_summary(update_kb(kb, graphs or [], remove or [], read), as_json)


@app.command()
def export(
    out: Annotated[Path, Option(help="The file to write. For pykeen, a folder.")],
    format: Annotated[str, Option(help="tsv, parquet, word2vec or pykeen.")] = "tsv",
    vectors: Annotated[str | None, Option(help="Write the vectors of `entities` or `relations`, not facts.")] = None,
    kb: Kb = KB,
) -> None:
    """Write the facts, the vectors or a PyKEEN model."""
    from kg_embed.export import export

    export(kb, out, format, vectors)
    terminal.notice(f"Wrote {out}.")


def main() -> None:
    try:
        app()
    except KgqaError as error:
        terminal.notice(f"Error: {error}")
        sys.exit(2)


if __name__ == "__main__":
    main()
