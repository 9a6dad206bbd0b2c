"""The one error that reaches users as a message instead of a traceback."""


class KgqaError(Exception):
    """A mistake in what the user gave or asked for. The message names the cause and, if there is one, the fix."""
