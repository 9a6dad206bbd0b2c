"""The query tree. It says what a question means, in the graph's own ids, and holds no scores and no text spans.

A node gives a set, a value, a yes or no, or a table. Some of a node's children are worked out once for each member of
a set: `Keep.where`, `Top.by`, `Group.by`, `Table.columns` and `Table.order`. Inside them `Each` is that member. It
always belongs to the nearest such node above it.
"""

from dataclasses import dataclass
from typing import Literal

Operator = Literal["=", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True, slots=True)
class Entity:
    """One node of the graph, which may be a literal."""

    id: str


@dataclass(frozen=True, slots=True)
class Constant:
    """A number, a boolean, or a text. A text equals any node with that name, in any case."""

    value: float | bool | str


@dataclass(frozen=True, slots=True)
class Date:
    """A year, a month or a day in ISO form. It stands for its whole period, so `> 1998-03` begins in April."""

    iso: str


@dataclass(frozen=True, slots=True)
class All:
    """Everything of a kind, or of any kind beneath it."""

    kind: str


@dataclass(frozen=True, slots=True)
class Each:
    """The member in hand. Over groups, it is the group's key."""


@dataclass(frozen=True, slots=True)
class Members:
    """The members of the group in hand, for a node whose `of` is a `Group`, or `Keep` and `Top` over one."""


@dataclass(frozen=True, slots=True)
class Follow:
    """Where a relation leads from a set, from head to tail unless `inverse`. `transitive` repeats it once or more."""

    of: "Set"
    relation: str
    inverse: bool = False
    transitive: bool = False


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Set", ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Set", ...]


@dataclass(frozen=True, slots=True)
class Except:
    of: "Set"
    without: "Set"


@dataclass(frozen=True, slots=True)
class Keep:
    """The members for which a condition holds."""

    of: "Set"
    where: "Condition"


@dataclass(frozen=True, slots=True)
class Top:
    """The `n` members with the highest or lowest value, and any that tie with the last. One with no value is out."""

    of: "Set"
    by: "Operand"
    n: int = 1
    lowest: bool = False


@dataclass(frozen=True, slots=True)
class Group:
    """The distinct things that `by` leads to from the members of a set. `period` groups dates by year or by month."""

    of: "Set"
    by: "Set"
    period: Literal["year", "month"] | None = None


@dataclass(frozen=True, slots=True)
class Count:
    """How many distinct things a set holds."""

    of: "Set"


@dataclass(frozen=True, slots=True)
class Aggregate:
    """A figure over the facts of a set's last step, so two things that cost 6 add up to 12. No facts give no value."""

    function: Literal["sum", "mean", "min", "max"]
    of: Follow


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """The difference of two dates is in days, and that of two years in years. Division by zero gives no value."""

    left: "Operand"
    operator: Literal["+", "-", "*", "/"]
    right: "Operand"


@dataclass(frozen=True, slots=True)
class Age:
    """The whole years from a date, or from a year, until the ISO day `on`."""

    of: "Operand"
    on: str


@dataclass(frozen=True, slots=True)
class Exists:
    of: "Set"


@dataclass(frozen=True, slots=True)
class Compare:
    """Whether some value on the left compares so with some value on the right.

    Numbers, dates and booleans compare by value. Anything else is only equal or unequal: the same node, or a node and
    a `Constant` text that is its name.
    """

    left: "Operand"
    operator: Operator
    right: "Operand"


@dataclass(frozen=True, slots=True)
class Contains:
    """Whether some member's name or text has this text in it, in any case."""

    of: "Set"
    text: str
    place: Literal["anywhere", "start", "end"] = "anywhere"


@dataclass(frozen=True, slots=True)
class Order:
    """Names sort as text. A row with no value comes last either way."""

    by: "Operand"
    descending: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    """Columns for each member of a set.

    A column with several values gives a row for each, and one with none gives null. Columns that begin with the same
    steps walk them together, so a course's title stays beside its own credits.
    """

    of: "Set"
    columns: tuple["Operand", ...]
    order: tuple[Order, ...] = ()
    limit: int | None = None


@dataclass(frozen=True, slots=True)
class Row:
    """Several values side by side, such as the least and the greatest price."""

    columns: tuple["Value", ...]


Set = Entity | All | Each | Members | Follow | And | Or | Except | Keep | Top | Group
Value = Constant | Date | Count | Aggregate | Arithmetic | Age
Operand = Set | Value  # A set that stands where a value is wanted gives each of its members' values.
Condition = Exists | Compare | Contains
Query = Set | Value | Condition | Table | Row
