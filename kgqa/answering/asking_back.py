"""A text that asks is seldom an answer, though it shares many words with the question."""

import re

_SENTENCE = re.compile(r"[^.?!\n]+[.?!]*")
# In log-odds, for a text of nothing but questions. It was chosen on SemEval's dev set, where 2 to 6 do about as well.
_PENALTY = 4.0


def lowered_for_asking(text: str, logit: float) -> float:
    """Only an unlikely text is lowered, so a listed question that matches the query keeps its score."""
    asking = sum(len(sentence) for sentence in _SENTENCE.findall(text) if "?" in sentence)
    return logit - _PENALTY * asking / max(len(text), 1) * min(max(-logit, 0.0), 1.0)
