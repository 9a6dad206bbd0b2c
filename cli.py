"""The kgqa command. Each subcommand parses, calls `kgqa.api` and prints, and lives in `kgqa/interfaces/commands`."""

import atexit
import gc
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from kgqa import KgqaError
from kgqa.interfaces import terminal
from kgqa.interfaces.commands import asking, building, exploring, learning, querying, teaching


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A usage error repeats the arguments, which may hold a database's password or a terminal's codes."""
        try:
            return super().invoke(ctx)
        except typer.BadParameter.__base__ as error:  # type: ignore[misc]  # Typer does not export UsageError.
            error.message = terminal.plain(str(KgqaError(error.message)))
            raise


app = typer.Typer(
    cls=Commands,
    help="Answer questions from your tables, graphs and documents. Start with embed-kb, then rank.",
    no_args_is_help=True,
    context_settings={"max_content_width": 120},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (building, asking, querying, exploring, teaching, learning):
    app.add_typer(commands.app)


def main() -> None:
    atexit.register(gc.freeze)  # Else Python's exit searches all that PyTorch has loaded for garbage, for seconds.
    terminal.set_up()
    try:
        app()
    except KgqaError as error:
        terminal.notice(f"Error: {error}")
        sys.exit(2)


if __name__ == "__main__":
    main()
