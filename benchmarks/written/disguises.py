"""Ways in which real graphs are harder than a tidy invented domain. Neither changes what a question means."""

import random
import re
from copy import deepcopy

from kg_embed.graph.words import STOP_WORDS, fold
from written.domains import Domain

_ADDED_ROWS = 60


def tersely(words: str, rng: random.Random) -> str:
    """A relation's name as a programmer might shorten it: "unit price" becomes "unt prc", "uprice" or "up"."""
    parts = [word for word in words.split() if word not in STOP_WORDS] or words.split()
    clipped = [word[: rng.choice((3, 3, 4))] for word in parts]
    consonants = [(word[0] + re.sub("[aeiou]", "", word[1:]))[:4] for word in parts]
    initials = "".join(word[0] for word in parts)
    forms = [" ".join(clipped), " ".join(consonants)]
    if len(parts) > 1:
        forms += ["".join(parts), "".join(clipped), initials[:-1] + parts[-1], initials]
    return rng.choice(forms)


def with_false_friends(domain: Domain, rng: random.Random) -> Domain:
    """More rows, named after the questions' ordinary words and categories, as a film may be called "Western"."""
    domain = deepcopy(domain)
    columns = [column for table in domain.tables.values() for column in table.columns.values()]
    values = [value for column in columns for cell in column.cells for value in cell]
    in_names = {word[:4] for value in values if not value.islower() for word in fold(value)}
    asked = re.findall(r"\b[a-z]{3,}\b", " ".join(text for _, text, _ in domain.questions))
    categories = sorted({value for value in values if value.islower() and value.isalpha()} - {"true", "false"})
    words = [
        word.capitalize() for word in asked + categories * 4 if word not in STOP_WORDS and word[:4] not in in_names
    ]
    tables = [table for table in domain.tables.values() if table.is_named]
    for _ in range(_ADDED_ROWS if tables and words else 0):
        table, name = rng.choice(tables), " ".join(rng.choices(words, k=rng.choice((1, 2))))
        if name not in table.keys:
            copied = rng.randrange(len(table.keys))
            for column in table.columns.values():
                column.cells.append([name] if column is table.key else column.cells[copied])
    return domain
