"""Freebase's several spellings of one id. The patterns suit both Python's `re` and Arrow's RE2."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kg_embed.graph import Graph

# What comes before `m`, and what parts it from the rest.
SPELLINGS = (
    ("www.freebase.com/", "/"),
    ("http://www.freebase.com/", "/"),
    ("https://www.freebase.com/", "/"),
    ("http://rdf.freebase.com/ns/", "."),
    ("/", "/"),
    ("fb:", "."),
    ("ns:", "."),
    ("", "."),
)
_PREFIX = "|".join(re.escape(prefix) for prefix, _ in SPELLINGS)
_HOST = "|".join(re.escape(prefix) for prefix, _ in SPELLINGS if "freebase" in prefix)
# Without the host, only a real machine id counts: `m.obama` or `/m/docs` may be anything.
ID = rf"(?:(?:{_HOST})[mg][./][0-9a-z_]+|(?:{_PREFIX})(?:m[./]0|g[./]1)[0-9a-z_]+)"
GROUPED_IDS = f"^{ID}( +{ID})+$"  # A cell in FB5M's layout.
KEY = rf"^(?:{_PREFIX})([mg])[./]"  # Replaced by `\1.`, it turns any spelling of an ID into `m.0x`.


def find_node(graph: "Graph", id: str) -> int | None:
    """The node with this id, in any of Freebase's spellings."""
    spellings = [id]
    if re.fullmatch(ID, id):
        key = re.sub(KEY, r"\1.", id)
        spellings += [prefix + key.replace(".", separator) for prefix, separator in SPELLINGS]
    return next((node for node in map(graph.find, spellings) if node is not None), None)


def relation_key(id: str) -> str:
    """One spelling for `www.freebase.com/film/film/genre`, `/film/film/genre` and `film.film.genre`."""
    return re.sub(f"^(?:{_PREFIX})", "", id).replace("/", ".")


def find_relation(graph: "Graph", id: str) -> int | None:
    """The relation with this id, in any of Freebase's spellings. It scans all the relations."""
    return match_relations([id], graph.relations["id"].to_pylist())[0]


def match_relations(ids: list[str], known: list[str]) -> list[int | None]:
    """Each id's position in `known`."""
    exact = {id: number for number, id in enumerate(known)}
    if exact.keys() >= set(ids):
        return [exact[id] for id in ids]
    respelled = {key: number for number, key in enumerate(map(relation_key, known)) if key.count(".") >= 2}
    return [exact.get(id, respelled.get(relation_key(id))) for id in ids]
