"""Commands that read the graph exactly, with no model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from kgqa.interfaces.commands.options import Encoding, Example, Json, Kb, Out, Overwrite, open_kb, require

app = Typer()
Name = Annotated[str, Argument(metavar="NAME", help="An entity's name or id.")]


@app.command()
def query(
    tree: Annotated[str, Argument(metavar="JSON|FILE", help="A query tree, or a file that holds one. - is stdin.")],
    top: Annotated[int | None, Option(min=1, help="List at most this many rows.")] = None,
    sparql: Annotated[bool, Option("--sparql", help="Print the query as SPARQL, not its result.")] = False,
    out: Out = None,
    overwrite: Overwrite = False,
    kb: Kb = None,
    example: Example = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Run a query tree, such as the `query` of `rank --json`."""
    from kgqa import api
    from kgqa.interfaces import display, output, terminal

    file = None if tree.lstrip().startswith(("{", "[", '"')) else Path(tree)
    table = output.table_file(out, overwrite, inputs=[file]) if out else None
    parsed = api.parse_json(api.read_json_text(file, encoding) if file else tree)
    opened = open_kb(kb, example)
    result = opened.query(parsed, top)
    if sparql and not as_json:
        require(result.sparql is not None, "SPARQL cannot say this query. docs/queries.md lists the limits.")
        terminal.print_text(result.sparql or "")
    else:
        display.print_result(result, as_json)
    if table:
        output.write_result(result if top else output.with_every_row(result, opened), table)


@app.command()
def describe(
    name: Name,
    top: Annotated[int | None, Option(min=1, help="List at most this many facts for each relation.")] = None,
    kb: Kb = None,
    example: Example = False,
    as_json: Json = False,
) -> None:
    """List the facts about one entity."""
    from kgqa.interfaces import display

    display.print_result(open_kb(kb, example).describe(name, top), as_json)


@app.command()
def connect(
    first: Name,
    second: Name,
    top: Annotated[int | None, Option(min=1, help="List at most this many chains.")] = None,
    kb: Kb = None,
    example: Example = False,
    as_json: Json = False,
) -> None:
    """List the shortest chains of facts between two entities."""
    from kgqa.interfaces import display

    display.print_result(open_kb(kb, example).connect(first, second, top), as_json)
