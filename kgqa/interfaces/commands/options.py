"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from kgqa import KgqaError

if TYPE_CHECKING:
    from kgqa import api

Kb = Annotated[Path | None, Option("--kb", metavar="DIR", help="The knowledge base's folder. By default, ./kb.")]
Example = Annotated[bool, Option("--example", help="Use the bundled example graph.")]
Ranker = Annotated[Path | None, Option(metavar="DIR", help="Use this ranker, not the knowledge base's own.")]
Questions = Annotated[Path | None, Option(metavar="FILE", help="Text lines, a table, or JSON Lines. - is stdin.")]
Relations = Annotated[Path | None, Option(metavar="FILE", help="The relation list, if --facts are relation pools.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Top = Annotated[int, Option("--top", min=1, help="How many results to list.")]
Names = Annotated[Path | None, Option(help="A table of id, name. An id's later rows are its aliases.")]
Descriptions = Annotated[Path | None, Option(help="A table of id, description.")]
Format = Annotated[str | None, Option(help="The graph files' format, if not evident. rows: each row is an entity.")]
Columns = Annotated[
    str | None,
    Option(help="The head, relation and tail columns, by name or position: 1,3,2. With --relation, head and tail."),
]
Relation = Annotated[
    str | None, Option(metavar="NAME", help="The relation of edges that name none, as in a list of pairs.")
]
MappingFile = Annotated[Path | None, Option(metavar="FILE", help="Your corrections to how tables are read, as TOML.")]
Encoding = Annotated[str | None, Option(help="The text files' encoding, if it is not detected.")]
Language = Annotated[str, Option(help="The language of the RDF labels to prefer.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="Also write the rows as .csv, .tsv, .xlsx or .parquet.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output file that exists.")]


def require(condition: bool, message: str) -> None:
    if not condition:
        raise KgqaError(message)


def folder(kb: Path | None, example: bool = False) -> Path:
    """The folder that --kb or --example stands for."""
    if not example:
        return kb or Path("kb")
    from kgqa import api

    require(kb is None, "Give either --kb or --example.")
    return api.example_folder()


def open_kb(kb: Path | None, example: bool = False, ranker: Path | None = None) -> "api.KnowledgeBase":
    from kgqa import api

    return api.KnowledgeBase(folder(kb, example), ranker)


def open_kb_or_ranker(kb: Path | None, example: bool, ranker: Path | None) -> "api.KnowledgeBase | api.Ranker":
    """For the commands that also work with no knowledge base."""
    from kgqa import api

    return open_kb(kb, example, ranker) if example else api.open_ranker(kb, ranker)
