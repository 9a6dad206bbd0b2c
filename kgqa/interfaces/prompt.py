"""Asking one question after another on a terminal, with the models kept loaded."""

import sys
from collections.abc import Callable
from contextlib import suppress

from kgqa.api import KgqaError, KnowledgeBase, Ranker, Result
from kgqa.interfaces import terminal
from kgqa.interfaces.served import Served

_PROMPT = "? "
_HELP = "Type a question. It may follow on from the last, as “and its price?” does. Ctrl-D or “exit” leaves."


def converse(
    opened: Ranker | KnowledgeBase, answer: Callable[[Ranker | KnowledgeBase, str, Result | None], Result]
) -> None:
    """`answer` prints a question's result, given the last one. A mistake or Ctrl-C ends only that question."""
    with suppress(ImportError):  # Windows has no readline, and its console edits lines itself.
        import readline  # noqa: F401
    served, last = Served(opened), None
    served.ranker().prepare()
    terminal.notice(_HELP)
    while True:
        try:
            question = _read_line().strip()
            if question.lower() in ("exit", "quit"):
                return
            if question.lower() in ("help", "?"):
                terminal.notice(_HELP)
            elif question:
                last = answer(served.ranker(), question, last)
        except KgqaError as error:
            terminal.notice(f"Error: {error}")
        except KeyboardInterrupt:
            terminal.notice("")
        except EOFError:
            terminal.notice("")
            return


def _read_line() -> str:
    """Results that are sent to a file stay free of prompts."""
    if sys.stdout.isatty():
        return input(_PROMPT)
    print(_PROMPT, end="", file=sys.stderr, flush=True)
    return input()
