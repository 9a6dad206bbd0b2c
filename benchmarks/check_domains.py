"""Check domain files' tables, and their queries' names and types: python benchmarks/check_domains.py FILE..."""

import sys
from collections.abc import Iterator
from pathlib import Path

from written.domains import Mistake, read_domain
from written.notation import read_query


def mistakes(path: Path) -> Iterator[str]:
    try:
        domain = read_domain(path)
    except Mistake as error:
        yield f"{path.name}: {error}"
        return
    for number, question, query in domain.questions:
        try:
            if (read_query(domain, query) is None) != ("{" in question):
                raise Mistake("a question has braces exactly when its query is none")
        except Mistake as error:
            yield f"{path.name}:{number}: {query}: {error}"


if __name__ == "__main__":
    found = [mistake for name in sys.argv[1:] for mistake in mistakes(Path(name))]
    print(*found, f"{len(found)} mistakes", sep="\n")
    sys.exit(bool(found))
