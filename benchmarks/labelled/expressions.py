"""S-expressions, in which Overnight and GrailQA write their queries."""

import re
from typing import Any


def read_expression(text: str) -> Any:
    """As nested lists of words."""
    open_lists: list[list] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            open_lists.append([])
        else:
            finished = open_lists.pop() if token == ")" else token
            open_lists[-1].append(finished)
    return open_lists[0][0]
