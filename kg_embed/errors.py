"""The errors that reach users as a message instead of a traceback."""


class KgqaError(Exception):
    """A mistake in what the user gave or asked for. The message names the cause and, if there is one, the fix."""


class DamagedError(KgqaError):
    """Stored files are missing, or are not as they were written."""
