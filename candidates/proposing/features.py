"""What is known about a context's items, and about each pair of them, before any network has read the question."""

from collections import defaultdict
from enum import IntEnum, auto
from functools import reduce
from itertools import chain

import numpy as np

from candidates.linking.quantities import Quantity
from candidates.linking.question import Link
from candidates.proposing.context import Context
from candidates.proposing.outline import Outline, stem
from candidates.query.tree import Date
from kg_embed.graph.steps import backward, forward, is_backward, relation_of
from kg_embed.graph.words import STOP_WORDS


class Trait(IntEnum):
    """A bit of an item's traits. Stored weights depend on this order."""

    QUESTION = 0
    WORD = auto()
    FUNCTION_WORD = auto()
    CAPITALISED = auto()
    QUOTED = auto()
    LINK = auto()
    VERBATIM = auto()
    CATEGORY = auto()
    SEVERAL = auto()
    INSIDE_A_LONGER_NAME = auto()
    BESIDE_A_CAPITAL = auto()  # The name in the question may go on, as "Joan Smith" does beyond "Smith".
    BEST_OF_ITS_SPAN = auto()
    ALONE_IN_ITS_SPAN = auto()
    NUMBER_VARIED = auto()
    DERIVED = auto()
    CODE = auto()
    TYPO = auto()
    QUANTITY = auto()
    STRETCH = auto()
    SMALL_WHOLE_NUMBER = auto()
    KIND = auto()
    DECLARED = auto()
    ALL_SAID = auto()
    PARTLY_SAID = auto()
    RELATION = auto()
    ONE_TAIL = auto()
    ONE_HEAD = auto()
    JOINS_ITSELF = auto()
    ROLE_KIND = auto()
    ROLE_NAME = auto()
    ROLE_TEXT = auto()
    ROLE_VALUE = auto()
    ROLE_LINK = auto()
    NUMBER = auto()
    YEAR = auto()
    DATE = auto()
    BOOLEAN = auto()
    SPELLING = auto()  # The first of eight: one for each `Spelling`.


class Tie(IntEnum):
    """A bit of what ties one item to another. Stored weights depend on this order."""

    SELF = 0
    NEXT_WORD = auto()
    SOON_AFTER = auto()
    LATER = auto()
    OVERLAPS = auto()
    SAYS = auto()  # The word has the stem of a word of the name.
    SAYS_ALL = auto()  # And the rest of the name stands beside it.
    ABBREVIATES = auto()
    HINTS = auto()
    IS_A_VALUE_OF = auto()
    HAS_AS_HEAD = auto()
    HAS_AS_TAIL = auto()
    IS_OF_KIND = auto()
    COMPARABLE = auto()
    WITHIN_RANGE = auto()
    FROM_KIND = auto()
    TO_KIND = auto()
    LEADS_INTO = auto()
    SAME_HEADS = auto()
    SAME_TAILS = auto()
    ONE_STEP_AWAY = auto()
    TWO_STEPS_AWAY = auto()
    BENEATH = auto()
    SAME_NAME = auto()


TRAITS, TIES = Trait.SPELLING + 8, len(Tie)
_SHORTEST_ABBREVIATION = 3
_VARIATIONS = (None, Trait.NUMBER_VARIED, Trait.DERIVED, Trait.CODE, Trait.TYPO)


def item_traits(context: Context) -> np.ndarray:
    """(items,) uint64."""
    words, outline = context.words, context.outline
    said = context.stems
    rows: list[dict] = [{Trait.QUESTION: True}]
    for at in range(len(context.word_items)):
        rows.append({
            Trait.WORD: True,
            Trait.FUNCTION_WORD: words.keys[at] in STOP_WORDS,
            Trait.CAPITALISED: words.is_capitalised(at),
            Trait.QUOTED: any(span.first <= at < span.end for span in words.quoted),
        })  # fmt: skip
    rows += [_link_traits(context, link) for link in context.links]
    rows += map(_quantity_traits, context.quantities)
    traits = list(map(_as_bits, rows))
    kind, declared = 1 << Trait.KIND, 1 << Trait.DECLARED
    traits += [kind | declared * outline.schema.kinds[each].declared for each in context.kinds]
    traits += map(outline.remembering(_relation_bits), context.relations)
    all_said, partly_said = 1 << Trait.ALL_SAID, 1 << Trait.PARTLY_SAID
    for item, name in enumerate(context.names, context.kind_items.start):
        traits[item] |= all_said * (name.stems <= said) | partly_said * (not name.stems.isdisjoint(said))
    return np.array(traits, np.uint64)


def item_ties(context: Context) -> np.ndarray:
    """(items, items) uint32."""
    ties = np.eye(len(context), dtype=np.uint32)
    schema = context.kind_items.start
    ties[schema:, schema:] |= context.outline.remembering(_schema_ties, 8)(
        tuple(context.kinds), tuple(context.relations)
    )
    first, end = np.array([(span.first, span.end) for span in context.spans[1:]], int).reshape(-1, 2).T
    gap = first[None] - end[:, None]
    ties[1:schema, 1:schema] |= _pack({
        Tie.NEXT_WORD: gap == 0,
        Tie.SOON_AFTER: (gap > 0) & (gap < 3),
        Tie.LATER: gap >= 3,
        Tie.OVERLAPS: (gap < 0) & (gap.T < 0),
    })  # fmt: skip
    _tie_words_to_names(context, ties)
    _tie_links(context, ties)
    _tie_quantities(context, ties)
    return ties


def _as_bits(traits: dict) -> int:
    return sum(1 << trait for trait, holds in traits.items() if holds)


def _relation_bits(outline: Outline, relation: int) -> int:
    return _as_bits(_relation_traits(outline, relation))


def _link_traits(context: Context, link: Link) -> dict:
    words, span = context.words, link.span
    rivals = [other for other in context.links if other.span == span]
    longer = (other for other in context.links if other.is_whole and len(other.span) > len(span))
    return {
        Trait.LINK: True,
        Trait.CAPITALISED: any(map(words.is_capitalised, range(span.first, span.end))),
        Trait.QUOTED: span in words.quoted,
        Trait.VERBATIM: context.outline.typed.graph.text(link.nodes[0]) in words.text,
        Trait.CATEGORY: link.is_category,
        Trait.SEVERAL: len(link.nodes) > 1,
        Trait.INSIDE_A_LONGER_NAME: any(other.span.contains(span) for other in longer),
        Trait.BESIDE_A_CAPITAL: words.is_capitalised(span.first - 1) or words.is_capitalised(span.end),
        Trait.BEST_OF_ITS_SPAN: link is rivals[0],
        Trait.ALONE_IN_ITS_SPAN: len(rivals) == 1,
        Trait.SPELLING + link.spelling: True,
        _VARIATIONS[link.variation] or Trait.LINK: True,
    }


def _quantity_traits(quantity: Quantity) -> dict:
    whole, is_date = quantity.whole_number, isinstance(quantity.low, Date)
    return {
        Trait.QUANTITY: True,
        Trait.DATE: is_date,
        Trait.NUMBER: not is_date,
        Trait.YEAR: whole is not None and 1000 <= whole <= 2200,
        Trait.SMALL_WHOLE_NUMBER: whole is not None and 0 <= whole <= 20,
        Trait.STRETCH: quantity.low != quantity.high,
    }


def _relation_traits(outline: Outline, relation: int) -> dict:
    value = outline.target(forward(relation)).value
    return {
        Trait.RELATION: True,
        Trait.ONE_TAIL: outline.schema.is_single_valued(forward(relation)),
        Trait.ONE_HEAD: outline.schema.is_single_valued(backward(relation)),
        Trait.JOINS_ITSELF: outline.joins_itself(relation),
        Trait.DECLARED: outline.target(forward(relation)).bits & outline.declared,
        Trait[f"ROLE_{outline.schema.role(relation).upper()}"]: True,
        Trait[value.upper()] if value else Trait.RELATION: True,
    }


def _pack(ties: dict[Tie, np.ndarray]) -> np.ndarray:
    return reduce(np.bitwise_or, (holds.astype(np.uint32) << np.uint32(tie) for tie, holds in ties.items()))


def _schema_ties(outline: Outline, kinds: tuple[int, ...], relations: tuple[int, ...]) -> np.ndarray:
    """Among the kinds and then the relations."""
    ends = [outline.target_kinds(step(r)) for step in (backward, forward) for r in relations]
    columns = {kind: at for at, kind in enumerate(dict.fromkeys(chain(kinds, *ends)))}
    joined = np.zeros((len(ends), len(columns)), np.float32)
    joined[np.arange(len(ends)).repeat([*map(len, ends)]), [columns[kind] for kind in chain(*ends)]] = 1
    heads, tails = np.split(joined, 2)
    near = heads.T @ tails + tails.T @ heads
    count, size = len(kinds), len(kinds) + len(relations)
    names = [name.stems for name in (*map(outline.kind_name, kinds), *map(outline.relation_name, relations))]
    numbers = {name: at for at, name in enumerate(names)}
    same = np.array([numbers[name] for name in names], int)
    beneath = np.array([other in above for above in map(outline.ancestors, kinds) for other in kinds], bool)
    ties = _pack({Tie.SAME_NAME: same[:, None] == same}).reshape(size, size)
    ties[:count, :count] |= _pack({
        Tie.ONE_STEP_AWAY: near[:count, :count] > 0,
        Tie.TWO_STEPS_AWAY: near[:count] @ near[:, :count] > 0,
        Tie.BENEATH: beneath.reshape(count, count),
    })  # fmt: skip
    ties[count:, :count] |= _pack({
        Tie.FROM_KIND: heads[:, :count] > 0,
        Tie.TO_KIND: tails[:, :count] > 0,
        Tie.ONE_STEP_AWAY: heads @ near[:, :count] > 0,
        Tie.TWO_STEPS_AWAY: tails @ near[:, :count] > 0,
    })  # fmt: skip
    ties[count:, count:] |= _pack({
        Tie.LEADS_INTO: tails @ heads.T > 0,
        Tie.SAME_HEADS: heads @ heads.T > 0,
        Tie.SAME_TAILS: tails @ tails.T > 0,
    })  # fmt: skip
    return ties


def _tie_words_to_names(context: Context, ties: np.ndarray) -> None:
    keys = context.words.keys[: len(context.word_items)]
    stems, initials = list(map(stem, keys)), "".join(key[:1] or " " for key in keys)
    said, items_with = set(stems), defaultdict(list)
    for item, name in enumerate(context.names, context.kind_items.start):
        for word in name.words:
            items_with[word].append(item)
        if said.isdisjoint(name.stems) and said.isdisjoint(name.hints):
            continue
        for at, word in enumerate(stems):
            if word in name.stems:
                around = stems[max(0, at - len(name.words)) : at + len(name.words) + 1]
                ties[1 + at, item] |= 1 << Tie.SAYS | name.stems.issubset(around) << Tie.SAYS_ALL
            elif word in name.hints:
                ties[1 + at, item] |= 1 << Tie.HINTS
    content = [(at, key) for at, key in enumerate(keys) if key not in STOP_WORDS and len(key) >= _SHORTEST_ABBREVIATION]
    for word, items in items_with.items():
        places = [at for at, key in content if _abbreviates(word, key)] if len(word) >= _SHORTEST_ABBREVIATION else []
        if 2 < len(word) < 5 and (start := initials.find(word)) >= 0:
            places += range(start, start + len(word))
        for at in places:
            ties[1 + at, items] |= 1 << Tie.ABBREVIATES


def _abbreviates(named: str, asked: str) -> bool:
    """Whether a word of a name is like `qty` for quantity, `fname` for name, or `director` for directed."""
    if named == asked:
        return False
    if named[0] == asked[0]:
        letters = iter(asked)
        if named[:5] == asked[:5] or all(letter in letters for letter in named):
            return True
    return len(asked) > 3 and asked.removesuffix("s") in named


def _tie_links(context: Context, ties: np.ndarray) -> None:
    outline, graph = context.outline, context.outline.typed.graph
    kind_items = dict(zip(context.kinds, context.kind_items, strict=True))
    relation_items = dict(zip(context.relations, context.relation_items, strict=True))
    for item, link, steps in zip(context.link_items, context.links, context.steps_in_sight, strict=True):
        for kind in kind_items.keys() & outline.kinds_in(outline.link_sort(link)):
            ties[item, kind_items[kind]] |= 1 << Tie.IS_OF_KIND
        as_head = [relation_items[relation_of(step)] for step in steps if not is_backward(step)]
        as_tail = [relation_items[relation_of(step)] for step in steps if is_backward(step)]
        if as_head:
            ties[item, as_head] |= 1 << Tie.HAS_AS_HEAD
        if as_tail:
            ties[item, as_tail] |= 1 << Tie.HAS_AS_TAIL
            ties[1 + link.span.first : 1 + link.span.end, as_tail] |= link.is_whole << Tie.IS_A_VALUE_OF
        start = graph.offsets[link.nodes[0]]
        neighbours = set(graph.targets[start : min(start + 200, graph.offsets[link.nodes[0] + 1])].tolist())
        for other, rival in zip(context.link_items, context.links, strict=True):
            if rival.nodes[0] in neighbours:
                ties[item, other] |= 1 << Tie.ONE_STEP_AWAY


def _tie_quantities(context: Context, ties: np.ndarray) -> None:
    outline = context.outline
    for item, quantity in zip(context.quantity_items, context.quantities, strict=True):
        is_date = isinstance(quantity.low, Date)
        number = float(quantity.low.iso[:4] if isinstance(quantity.low, Date) else quantity.low.value)
        for other, relation in zip(context.relation_items, context.relations, strict=True):
            value = outline.target(forward(relation)).value
            if value in ("date", "year") or (value == "number" and not is_date):
                low, high = outline.value_range(relation)
                comparable = value == "number" or 500 < number < 2500
                ties[item, other] |= comparable << Tie.COMPARABLE | (low <= number <= high) << Tie.WITHIN_RANGE
