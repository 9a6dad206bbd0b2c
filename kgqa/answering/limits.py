"""Limits on what is asked."""

from kg_embed.errors import KgqaError

MAX_QUESTION = 5_000  # Characters.
MAX_SENTENCE = 100_000
MAX_SENTENCES = 100_000
MAX_LISTED = 1_000  # Answers, unless `top` asks for more.


def check(question: str, sentences: list[str] | None = None, top: int | None = None) -> None:
    if not question.strip():
        raise KgqaError("The question is empty.")
    if len(question) > MAX_QUESTION:
        raise KgqaError(f"The question has {len(question):,} characters, and the limit is {MAX_QUESTION:,}.")
    check_top(top)
    if len(sentences or ()) > MAX_SENTENCES:
        raise KgqaError(f"There are more than {MAX_SENTENCES:,} candidate sentences, which is the limit.")
    for at, text in enumerate([question, *(sentences or ())]):
        if len(text) > MAX_SENTENCE:
            raise KgqaError(f"Sentence {at} has {len(text):,} characters, and the limit is {MAX_SENTENCE:,}.")
        if text.encode(errors="replace").decode() != text:
            raise KgqaError(f"{f'Sentence {at}' if at else 'The question'} is not valid Unicode text.")


def check_top(top: int | None) -> None:
    if top is not None and top < 1:
        raise KgqaError("Ask for at least one answer.")
