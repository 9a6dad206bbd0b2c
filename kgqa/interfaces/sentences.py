"""Sentences of the documents, with their sources, for the terminal and for tables."""

from kgqa.interfaces.terminal import plain
from kgqa.results import Answer, Source


def place(source: Source) -> str:
    """Where to look, as in "Handbook › Leave (/docs/handbook.pdf, page 4)"."""
    page = f", page {source.page}" if source.page else ""
    return f"{' › '.join([source.title, *source.headings])} ({source.path}{page})"


def print_context(answer: Answer) -> None:
    """The chain that led to a sentence, and then the sentence between its neighbours."""
    if not answer.source:
        return
    for link in answer.chain:
        print(plain(f"From {place(link.source) if link.source else 'the graph'}:"))
        print(plain(f"  {link.text}"))
    print(plain(f"{f'Through “{answer.chain[-1].entity}”, to' if answer.chain else 'In'} {place(answer.source)}:"))
    print(plain("  " + " ".join(filter(None, [answer.before, f"» {answer.text} «", answer.after]))))
