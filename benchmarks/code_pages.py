"""How often small tables in legacy encodings are read rightly, refused or misread. The names come from Faker.

python benchmarks/code_pages.py [--seed N]
"""

import argparse
import random
from collections import Counter
from functools import cache

from faker import Faker

from kg_embed.errors import KgqaError
from kg_embed.reading.encodings import detect_encoding

WESTERN = ["de_DE", "fr_FR", "es_ES", "pt_BR"]
LOCALES = {
    "cp1252": [*WESTERN, "sv_SE", "da_DK", "fi_FI", "it_IT"],
    "cp1250": ["pl_PL", "cs_CZ", "hu_HU", "hr_HR"],
    "cp1251": ["ru_RU", "uk_UA"],
    "cp850": WESTERN,
    "mac_roman": WESTERN,
    "cp932": ["ja_JP"],
    "gbk": ["zh_CN"],
}
SIGNS = ["{0}’s", "“{0}”", "{0} – {1}", "{0}…", "{0}®", "{0}™", "£{1}", "{1} €", "{1} °C", "{1} m²", "{0}\xa0{1}"]
TABLES = {4: 100, 20: 80, 300: 20}  # How many there are of each number of rows.
faker = cache(Faker)


def table(encoding: str, size: int, signs: list[str]) -> str:
    """Half of the tables are in one language. The others are mostly English, with rows in several languages."""
    locales = ["en_US"] if signs else LOCALES[encoding]
    locales = random.choice([[random.choice(locales)], locales + ["en_US"] * 2 * len(locales)])
    separator, rows = random.choice(",;\t"), []
    while len(rows) < size or "".join(rows).isascii():
        fake = faker(random.choice(locales))
        relation, tail = random.choice([("born in", fake.city), ("knows", fake.name), ("works at", fake.company)])
        wording = random.choice(signs) if signs and random.random() < 0.3 else "{0}"
        cells = fake.name(), relation, wording.format(tail(), random.randrange(100))
        row = separator.join(cell.replace(separator, "") for cell in cells)
        if row.encode(encoding, "replace").decode(encoding) == row:
            rows = [*rows, row][-size:]
    return "\r\n".join([separator.join(["subject", "relation", "object"]), *rows, ""])


def outcome(text: str, encoding: str) -> str:
    data = text.encode(encoding)
    try:
        return "right" if data.decode(detect_encoding("table", data), "replace") == text else "misread"
    except KgqaError:
        return "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    random.seed(seed)
    Faker.seed(seed)
    sizes = [size for size, number in TABLES.items() for _ in range(number)]
    for encoding, has_signs in [("cp1252", True), *((encoding, False) for encoding in LOCALES)]:
        texts = [table(encoding, size, random.sample(SIGNS, random.randint(1, 6) * has_signs)) for size in sizes]
        counts = Counter(outcome(text, encoding) for text in texts)
        label = f"{encoding}, English with signs" if has_signs else encoding
        print(f"{label:26}", *(f"{counts[kind]:4} {kind}" for kind in ("right", "refused", "misread")), flush=True)


if __name__ == "__main__":
    main()
