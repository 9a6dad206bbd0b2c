"""The actions by which a query is written, one after another.

A program starts at something that the question names, or at a kind, and works towards the answer:

    [Oak Mill] supplies  AND [timber] ^category END  LOWEST price END  END

Each action is an `Op`, or a pointer to an item of the question's `Context`: a word, a link, a quantity, a kind, or a
relation in one of its two directions. docs/architecture.md has the grammar.
"""

from enum import IntEnum, auto


class Op(IntEnum):
    """Stored weights depend on this order."""

    END = 0  # Closes the operand in hand.
    NONE = auto()  # The schema cannot express the question.
    ABOUT = auto()
    RELATED = auto()
    IT = auto()  # The member in hand.
    MEMBERS = auto()
    REPEAT = auto()  # Makes the last step transitive.
    AND = auto()
    OR = auto()
    EXCEPT = auto()
    WHERE = auto()
    HAS = auto()
    LACKS = auto()
    HIGHEST = auto()
    LOWEST = auto()
    GROUP = auto()
    BY_YEAR = auto()
    BY_MONTH = auto()
    COUNT = auto()
    SUM = auto()
    MEAN = auto()
    MIN = auto()
    MAX = auto()
    AGE = auto()
    PLUS = auto()
    MINUS = auto()
    TIMES = auto()
    DIVIDE = auto()
    EQUAL = auto()
    UNEQUAL = auto()
    BELOW = auto()
    AT_MOST = auto()
    ABOVE = auto()
    AT_LEAST = auto()
    CONTAINS = auto()
    STARTS = auto()
    ENDS = auto()
    TRUE = auto()
    FALSE = auto()
    ZERO = auto()
    ONE = auto()
    EXISTS = auto()
    SHOW = auto()
    SUMMARY = auto()
    NEXT = auto()
    ASCENDING = auto()
    DESCENDING = auto()


OPS = len(Op)
Program = tuple[int, ...]

COMPARISONS = {Op.EQUAL: "=", Op.UNEQUAL: "!=", Op.BELOW: "<", Op.AT_MOST: "<=", Op.ABOVE: ">", Op.AT_LEAST: ">="}
AGGREGATES = {Op.SUM: "sum", Op.MEAN: "mean", Op.MIN: "min", Op.MAX: "max"}
ARITHMETIC = {Op.PLUS: "+", Op.MINUS: "-", Op.TIMES: "*", Op.DIVIDE: "/"}
TEXT_MATCHES = {Op.CONTAINS: "anywhere", Op.STARTS: "start", Op.ENDS: "end"}
PERIODS = {Op.END: None, Op.BY_YEAR: "year", Op.BY_MONTH: "month"}
UNSAID_CONSTANTS = {Op.TRUE: True, Op.FALSE: False, Op.ZERO: 0.0, Op.ONE: 1.0}


def pointer(item: int, inverse: bool = False) -> int:
    """The action that picks an item. Only a relation has an inverse."""
    return OPS + 2 * item + inverse


def pointed(action: int) -> tuple[int, bool]:
    """A pointer's item, and whether it is the inverse."""
    item, inverse = divmod(action - OPS, 2)
    return item, bool(inverse)


def pointed_items(program: Program) -> list[int]:
    return [pointed(action)[0] for action in program if action >= OPS]
