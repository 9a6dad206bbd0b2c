"""The errors that reach users as a message instead of a traceback."""

import re

# A database's address may be mistyped, or given where a path belongs, and then comes back in a message as that path.
_CREDENTIALS = r"(?i)(?<=\w\w:/)(?<!http:/)(?<!https:/)[^\s:]{0,200}:\S{0,200}@|(?<=\bpassword=)\S+|(?<=\bpwd=)\S+"


class KgqaError(Exception):
    """A mistake in what the user gave or asked for. The message names the cause and, if there is one, the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(re.sub(_CREDENTIALS, "***", message))


class DamagedError(KgqaError):
    """Stored files are missing, or are not as they were written."""
