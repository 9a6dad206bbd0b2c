"""Commands that show what a knowledge base holds."""

from typing import Annotated

from typer import Argument, Option, Typer

from kgqa.interfaces import terminal
from kgqa.interfaces.commands.options import Example, Json, Kb, Top, open_kb

app = Typer()


@app.command()
def info(kb: Kb = None, example: Example = False, as_json: Json = False) -> None:
    """Describe a knowledge base."""
    fields = vars(open_kb(kb, example).info())
    terminal.print_fields(fields if as_json else {name: value for name, value in fields.items() if value}, as_json)


@app.command()
def schema(kb: Kb = None, example: Example = False, as_json: Json = False) -> None:
    """List the graph's kinds and relations, with their counts and an example each."""
    from kgqa.interfaces import display

    display.print_schema(open_kb(kb, example).schema(), as_json)


@app.command()
def predict(
    relation: Annotated[str | None, Option(help="A relation's name or id.")] = None,
    head: Annotated[str | None, Option(help="An entity's name or id: predict the tails.")] = None,
    tail: Annotated[str | None, Option(help="An entity's name or id: predict the heads.")] = None,
    unlikely: Annotated[bool, Option("--unlikely", help="List the stored facts that look least likely.")] = False,
    top: Top = 10,
    kb: Kb = None,
    example: Example = False,
    as_json: Json = False,
) -> None:
    """Predict missing facts, with probabilities and reasons.

    Give one end to complete a fact, both to ask how likely it is, or neither for the likeliest missing facts.
    """
    predictions = open_kb(kb, example).predict(head, relation, tail, top, unlikely=unlikely)
    terminal.print_predictions(predictions, as_json, whole_facts=(head is None) == (tail is None))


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
    terminal.print_matches(open_kb(kb, example).similar(name, top, relation=relation), as_json)
