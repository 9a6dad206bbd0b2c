"""Recognise blank nodes that a graph already has. They have no lasting ids, so they are known by their facts."""

import numpy as np
import pyarrow.compute as pc

from kg_embed.reading.numbering import Numbered

_ROUNDS = 8  # How many facts away a difference still tells two blank nodes of one group apart.


def match_blank_nodes(old: Numbered, read: Numbered, nodes: np.ndarray, relations: np.ndarray) -> None:
    """`nodes` and `relations` give each of `read`'s its number in `old`, or -1. Fill in the blank nodes' numbers.

    Blank nodes that are linked to each other form a group. A group is the old one if all its facts are the same.
    """
    is_new = np.asarray(pc.match_substring_regex(read.nodes, r"^_:.*\.[0-9a-f]{8}\)?$")) & (nodes < 0)
    if not is_new.any():
        return
    is_old = np.array(pc.starts_with(old.nodes, "_:"))
    is_old[nodes[nodes >= 0]] = False  # These were recognised by their ids.
    old_blanks, old_keys = _keys(old.facts, is_old, np.arange(len(old.nodes)), np.arange(len(old.relations)))
    new_blanks, new_keys = _keys(np.unique(read.facts, axis=0), is_new, nodes, relations)
    _, in_old, in_new = np.intersect1d(old_keys, new_keys, return_indices=True)
    nodes[new_blanks[in_new]] = old_blanks[in_old]


def _keys(facts: np.ndarray, is_blank: np.ndarray, nodes: np.ndarray, relations: np.ndarray) -> tuple[np.ndarray, ...]:
    """The blank nodes, and for each a hash of its surroundings, of its whole group, and of its turn among equals."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    facts = facts[is_blank[facts[:, 0]] | is_blank[facts[:, 2]]]
    blanks = np.flatnonzero(is_blank)
    heads, tails, relation = facts[:, 0], facts[:, 2], _mixed(relations[facts[:, 1]])
    colours = np.where(is_blank, np.uint64(0), _mixed(nodes))
    for _ in range(_ROUNDS):
        sums = np.zeros_like(colours)
        np.add.at(sums, heads, _mixed(colours[tails] + relation))
        np.add.at(sums, tails, _mixed(colours[heads] - relation))
        colours[blanks] = _mixed(sums[blanks])
    ends = blanks.searchsorted(facts[is_blank[heads] & is_blank[tails]][:, ::2])
    links = coo_array((np.ones(len(ends), bool), tuple(ends.T)), shape=(len(blanks), len(blanks)))
    size, group = connected_components(links, directed=False) if len(blanks) else (0, blanks)
    group_keys = np.zeros(size, np.uint64)
    np.add.at(group_keys, group, colours[blanks])
    return blanks, _numbered(_mixed(_numbered(group_keys)[group]) + colours[blanks])


def _numbered(keys: np.ndarray) -> np.ndarray:
    """Equal keys made different by their turn: first, second and so on."""
    order = keys.argsort(kind="stable")
    turns = np.empty(len(keys), np.uint64)
    turns[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return _mixed(keys) + turns


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64's hash of each number."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)
