"""Commands that make, change, check and write out a knowledge base."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from kgqa.interfaces import terminal
from kgqa.interfaces.commands.options import (
    Columns,
    Descriptions,
    Encoding,
    Example,
    Format,
    Json,
    Kb,
    Language,
    MappingFile,
    Names,
    Overwrite,
    Questions,
    Ranker,
    Relation,
    folder,
    open_kb,
    require,
)

app = Typer()


@app.command()
def embed_kb(
    graphs: Annotated[
        list[str] | None,
        Argument(metavar="GRAPH...", help="Files, folders, SQLite files or database URLs, or - for stdin."),
    ] = None,
    kb: Kb = None,
    names: Names = None,
    descriptions: Descriptions = None,
    format: Format = None,
    columns: Columns = None,
    relation: Relation = None,
    mapping: MappingFile = None,
    encoding: Encoding = None,
    language: Language = "en",
    write_mapping: Annotated[
        Path | None, Option(metavar="FILE", help="Write how the tables were read, to correct it.")
    ] = None,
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
    retrain: Annotated[
        bool, Option("--retrain", help="With no GRAPH: learn the stored graph's vectors afresh, and keep the rest.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Read a graph, learn its vectors and index them. Settings left out are chosen to suit the graph.

    If it is interrupted, the same command resumes.
    """
    from kgqa import api

    require(bool(graphs) != retrain, "Give either files of facts, or --retrain to use the stored ones.")
    require(not (retrain and (names or descriptions)), "--retrain keeps the stored names and descriptions.")
    read = api.ReadOptions(names, descriptions, format, columns, encoding, language, relation, mapping, write_mapping)
    settings = api.EmbedSettings(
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
        max_memory=api.parse_size(max_memory) if max_memory else None,
        checkpoint_seconds=checkpoint_seconds,
    )
    with terminal.progress() as progress:
        if retrain:
            summary = api.retrain_vectors(folder(kb), read, settings, progress)
        else:
            summary = api.embed(graphs, folder(kb), read, settings, overwrite, progress)
    if summary:
        terminal.print_summary(summary, as_json)


@app.command()
def build_candidates(
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="Files and folders of documents.")] = None,
    documents: Annotated[
        bool, Option("--documents", help="Index the PATHs, those indexed before, and the graph's long texts.")
    ] = False,
    forget: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Drop a path, or leave out a part of one.")
    ] = None,
    questions: Questions = None,
    out: Annotated[Path | None, Option(metavar="FILE.jsonl", help="Where to write their candidates.")] = None,
    overwrite: Overwrite = False,
    kb: Kb = None,
    example: Example = False,
    ranker: Ranker = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Index the graph and the documents, and write the candidate facts of some questions if asked.

    Run again, it indexes only the documents that changed. If it is interrupted, the same command resumes.
    """
    from kgqa import api

    require(documents or not paths, "Put --documents before the files and folders to index.")
    require(not (example and (documents or forget)), "The example cannot be changed. Give --kb DIR instead.")
    require((questions is None) == (out is None), "--questions and --out go together.")
    output = api.Output(out, overwrite, inputs=[questions]) if out else None
    require(not out or out.suffix.lower() not in api.TABLE_FORMATS, "Candidates are JSON Lines. End --out in .jsonl.")
    asked = api.gather_questions(None, questions, None, encoding) if questions else []
    summary = None
    if documents or forget or (not example and api.has_documents(open_kb(kb, example, ranker))):
        of_documents = encoding if paths or not questions else None  # Otherwise it is that of the questions.
        with terminal.progress() as progress:
            summary = api.index_documents(paths or [], folder(kb), forget or [], of_documents, ranker, progress)
    opened = open_kb(kb, example, ranker)
    opened.merge_updates()
    opened.prepare(sentences=False, documents=False)
    opened.prepare_predictions()
    if output:
        api.write_candidates(opened, asked, output)
    fields = {"kb": str(opened.folder), "indexed": True, "questions": len(asked)}
    if summary and not as_json:
        terminal.print_text(summary.describe())
    else:
        terminal.print_fields(fields | (vars(summary) if summary else {}), as_json)


@app.command()
def update(
    graphs: Annotated[list[str] | None, Argument(metavar="[FILE]...", help="Facts to add, or - for stdin.")] = None,
    remove: Annotated[list[str] | None, Option(metavar="FILE", help="Facts to remove.")] = None,
    kb: Kb = None,
    names: Names = None,
    descriptions: Descriptions = None,
    format: Format = None,
    columns: Columns = None,
    relation: Relation = None,
    mapping: MappingFile = None,
    encoding: Encoding = None,
    language: Language = "en",
    as_json: Json = False,
) -> None:
    """Add or remove facts without retraining. New entities get vectors, and the trained ranker is kept."""
    from kgqa import api

    read = api.ReadOptions(names, descriptions, format, columns, encoding, language, relation, mapping)
    terminal.print_summary(open_kb(kb).update(graphs or [], remove or [], read), as_json)


@app.command()
def verify(
    drop: Annotated[list[str] | None, Option(metavar="PART", help="Remove this part if it is damaged.")] = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Check every stored file against its checksum. Damaged indexes are dropped, to be rebuilt when next needed."""
    from kgqa import api

    terminal.print_fields(vars(api.verify(folder(kb), drop or ())), as_json)


@app.command()
def export(
    out: Annotated[Path, Option(help="The file to write. For pykeen, a folder.")],
    format: Annotated[
        str | None, Option(help="tsv, parquet, csv, xlsx, ntriples, word2vec or pykeen. By default, by extension.")
    ] = None,
    vectors: Annotated[str | None, Option(help="Write the vectors of `entities` or `relations`, not facts.")] = None,
    overwrite: Overwrite = False,
    kb: Kb = None,
    example: Example = False,
) -> None:
    """Write the facts, the vectors or a PyKEEN model."""
    open_kb(kb, example).export(out, format, vectors, overwrite)
    terminal.notice(f"Wrote {out}.")
