"""The command that teaches."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from kgqa.interfaces import terminal
from kgqa.interfaces.commands.options import Encoding, Example, Json, Kb, Overwrite, Ranker, open_kb, require

app = Typer()


@app.command()
def teach(
    alias: Annotated[str | None, Option(metavar="TEXT", help="Your own word or phrase for something.")] = None,
    means: Annotated[str | None, Option(metavar="NAME", help="A name, a description or a plainer question.")] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="A question that was misread.")] = None,
    answer: Annotated[list[str] | None, Option(metavar="NAME", help="A right answer. Give one for each.")] = None,
    query: Annotated[str | None, Option(metavar="JSON", help="What the question or the alias means.")] = None,
    listed: Annotated[bool, Option("--list", help="List the lessons.")] = False,
    forget: Annotated[int | None, Option(metavar="N", help="Remove the lesson with this number.")] = None,
    export: Annotated[Path | None, Option(metavar="FILE", help="Write the lessons as JSON Lines.")] = None,
    imported: Annotated[Path | None, Option("--import", metavar="FILE", help="Teach each line of a file.")] = None,
    overwrite: Overwrite = False,
    kb: Kb = None,
    example: Example = False,
    ranker: Ranker = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Teach an alias, or what a question means. It takes effect at once, without training."""
    said = [alias, means, question, answer or None, query]
    actions = [said.count(None) < len(said), listed, forget is not None, export is not None, imported is not None]
    require(sum(actions) == 1, "Give one of --alias, --question, --list, --forget, --export and --import.")
    opened = open_kb(kb, example, ranker)
    if export:
        opened.export_lessons(export, overwrite)
        terminal.notice(f"Wrote {export}.")
        return
    if listed:
        lessons = opened.listed_lessons()
    elif imported:
        lessons = [lesson.to_dict() for lesson in opened.import_lessons(imported, encoding)]
    elif forget is not None:
        lessons = [opened.forget(forget).to_dict()]
    else:
        lessons = [opened.teach(question, answers=answer or None, query=query, alias=alias, means=means).to_dict()]
    if as_json:
        for lesson in lessons:
            terminal.print_json(lesson)
    elif not lessons:
        terminal.notice("There are no lessons.")
    elif listed or imported:
        rows = [
            (str(lesson["number"] or "ranker"), lesson["kind"], _text(lesson), _meaning(lesson)) for lesson in lessons
        ]
        terminal.print_table(["lesson", "kind", "text", "means"], rows)
    else:
        lesson, said_first = lessons[0], "Lesson" if forget is None else "Forgot lesson"
        print(terminal.plain(f"{said_first} {lesson['number']}: “{_text(lesson)}” means {_meaning(lesson)}."))
        if "guessed_from" in lesson and forget is None:
            terminal.notice("Other questions that use it will be unsure. Give --means to confirm it or to correct it.")


def _text(lesson: dict[str, Any]) -> str:
    return lesson.get("question") or lesson["alias"]


def _meaning(lesson: dict[str, Any]) -> str:
    notes = {
        " (guessed from the answer)": "guessed_from" in lesson,
        " (no longer in the graph)": lesson.get("fits") is False,
    }
    return lesson["understood"] + "".join(note for note, holds in notes.items() if holds)
