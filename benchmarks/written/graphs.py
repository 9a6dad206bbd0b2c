"""A domain as one of the many graphs that people might have made of it, with its questions in that graph's terms."""

import random
import re
from collections import Counter
from dataclasses import dataclass, replace

from labelled.sketch import Sketch

from candidates.proposing.meanings import Meaning, lacking_name, nodes_of, rewritten, unknown_name
from candidates.query import tree
from kg_embed.graph.steps import step_along
from kgqa.training.parsing.examples import Labelled
from written.disguises import tersely
from written.domains import Column, Domain, Mistake, Table
from written.notation import read_query

STYLES = ("tables", "typed triples", "untyped triples")
_XSD = {"number": "decimal", "date": "date", "boolean": "boolean"}
_HIDDEN_SHARE, _STRANGER_SHARE, _FACTLESS_SHARE = 0.07, 0.05, 0.5


@dataclass(frozen=True)
class _Relation:
    id: str
    words: str
    is_reversed: bool


class Rendering:
    """`plain` keeps the ids as names. Otherwise each table and column takes any one of its names.

    `terse` is the share of relations whose names are shortened.
    """

    def __init__(self, domain: Domain, style: str, seed: int, plain: bool = False, terse: float = 0) -> None:
        self.domain, self.style, self.plain = domain, style, plain
        self.rng = random.Random(f"{domain.name} {style} {seed}")
        self.sketch = Sketch()
        self.relations: dict[str, _Relation] = {}
        self._holds: dict[str, tuple] = {}
        self._has_literals = style == "tables" or (style == "typed triples" and self.rng.random() < 0.6)
        for table in domain.tables.values():
            self._add_table(table)
        for relation, words in self.sketch.words.items() if terse else ():
            if self.rng.random() < terse and (short := tersely(words, self.rng)) not in self.sketch.words.values():
                self.sketch.words[relation] = short
        self.typed = self.sketch.typed()
        self.graph, self.names = self.typed.graph, self.sketch.names
        self.kinds = {table.id: self._kind_of(table) for table in domain.tables.values()}

    def questions(self) -> list[Labelled]:
        found = []
        for _, text, query in self.domain.questions:
            try:
                meaning = rewritten(read_query(self.domain, query), self._in_own_terms)
            except Mistake:
                continue
            found.append(without_braces(text, meaning))
        return found

    def varied_questions(self, strangers: list[str]) -> list[Labelled]:
        """Typed carelessly at times, with more that the graph cannot answer. `strangers` are names from elsewhere."""
        found = []
        for question in self.questions():
            used = [node.relation for node in nodes_of(question.meaning) if isinstance(node, tree.Follow)]
            found.append(question)
            if used and self.rng.random() < _HIDDEN_SHARE:
                found.append(Labelled(question.text, None, hidden=(self.rng.choice(used),)))
            if self.rng.random() < _STRANGER_SHARE and (other := self._about_a_stranger(question, strangers)):
                found.append(other)
            if self.rng.random() < _FACTLESS_SHARE and (other := self.about_one_without_the_fact(question)):
                found.append(other)
        return [replace(question, text=carelessly(question.text, self.rng)) for question in found]

    def _about_a_stranger(self, question: Labelled, strangers: list[str]) -> Labelled | None:
        """The same question about a name that the graph lacks, and which often shares a word with one that it has."""
        things = [
            node for node in nodes_of(question.meaning) if isinstance(node, tree.Entity) and node.id in self.names
        ]
        thing = self.rng.choice(things) if things else None
        if not thing or (name := self.names[thing.id]) not in question.text:
            return None
        words, stranger = name.split(), self.rng.choice(strangers).split()
        near = [stranger[:1] + words[1:], words[:-1] + stranger[-1:], [*words, self.rng.choice(("II", "III", "Jr"))]]
        other = " ".join(self.rng.choice([stranger, *near]))
        if self.typed.named(other):
            return None
        meaning = rewritten(question.meaning, lambda node: unknown_name(other) if node == thing else node)
        return Labelled(question.text.replace(name, other), meaning)

    def about_one_without_the_fact(self, question: Labelled) -> Labelled | None:
        """The same question about another row, which lacks the first step. That must not change the query."""
        firsts = (node for node in nodes_of(question.meaning) if isinstance(node, tree.Follow))
        first = next((node for node in firsts if isinstance(node.of, tree.Entity) and node.of.id in self.names), None)
        relation = first and self.typed.relation_number(first.relation)
        if first is None or relation is None or (name := self.names[first.of.id]) not in question.text:
            return None
        having = {self.graph.id(node) for node in self.typed.sources(step_along(relation, first.inverse)).tolist()}
        table = self.domain.tables.get(first.of.id.partition("/")[0])
        rows = [row for row in map(table.node, table.keys) if row not in having] if table else []
        if not (rows := [row for row in rows if self.names[row] not in question.text]):
            return None
        other = tree.Entity(self.rng.choice(rows))
        meaning = rewritten(question.meaning, lambda node: other if node == first.of else node)
        return Labelled(question.text.replace(name, self.names[other.id]), meaning)

    def _choose(self, names: list[str]) -> str:
        return (names[0] if self.plain else self.rng.choice([names[0], *names])).replace("_", " ").lower()

    def _add_table(self, table: Table) -> None:
        kind, rows = self._choose(table.names), list(map(table.node, table.keys))
        called = kind if self.style == "tables" else table.id.replace("_", " ")
        for at, (row, key) in enumerate(zip(rows, table.keys, strict=True)):
            self.sketch.names[row] = key if table.is_named else table.person_name(at) or f"{called} {key}"
            if not (table.is_named or key.isdecimal()):
                self.sketch.aliases[row] = key
            if self.style != "untyped triples":
                self.sketch.declare(row, f"table:{table.id}", kind)
        if self.style == "tables" and table.is_named and not self.plain and self.rng.random() < 0.5:
            self.sketch.words[f"{table.id}#id"] = self.rng.choice(("id", f"{kind} id"))
            for number, row in enumerate(rows, 1):
                self.sketch.add(row, f"{table.id}#id", self._value(str(number), "number", True))
        for column in table.columns.values():
            if self.style == "tables" or not (column is table.key and table.is_named):
                self._add_column(column, rows, kind)

    def _add_column(self, column: Column, rows: list[str], kind: str) -> None:
        relation = self.relations[column.relation] = self._relation(column, kind)
        self.sketch.words[relation.id] = relation.words
        repeats = Counter(value for cell in column.cells for value in cell)
        is_literal = max(repeats.values(), default=0) == 1 if self.style == "tables" else self.rng.random() < 0.5
        for row, cell in zip(rows, column.cells, strict=True):
            for value in cell:
                tail = f"{column.target}/{value}" if column.target else self._value(value, column.holds, is_literal)
                self.sketch.add(row, relation.id, tail, relation.is_reversed)

    def _relation(self, column: Column, kind: str) -> _Relation:
        """In triples, columns of different tables that have one name and hold the same things are one relation."""
        may_reverse = column.target and column.reversed_names and (self.style != "tables" or column.several)
        is_reversed = bool(may_reverse and not self.plain and self.rng.random() < 0.35)
        words = self._choose(column.reversed_names if is_reversed else column.names)
        if not self.plain and " " not in words and not is_reversed and self.rng.random() < 0.12:
            words = f"{kind} {words}" if self.style == "tables" else f"has {words}" if words[-1] not in "sd" else words
        siblings = [r.words for id, r in self.relations.items() if id.startswith(f"{column.table}.")]
        if words in siblings:
            words, is_reversed = column.id.replace("_", " "), False
        shape = (column.holds, is_reversed)
        shared = self.style != "tables" and words not in siblings and self._holds.setdefault(words, shape) == shape
        return _Relation(words if shared else column.relation, words, is_reversed)

    def _value(self, text: str, holds: str, is_literal: bool) -> str:
        literal = self._has_literals and (holds != "text" or is_literal)
        datatype = f"^^<http://www.w3.org/2001/XMLSchema#{_XSD[holds]}>" if holds != "text" else ""
        datatype = datatype.replace("decimal", "integer") if text.isdecimal() else datatype
        id = f'"{text}"{datatype.replace("#date", "#dateTime") if ":" in text else datatype}' if literal else text
        self.sketch.names.setdefault(id, text)
        self.sketch.literals.update([id] * literal)
        return id

    def _kind_of(self, table: Table) -> str | None:
        """The kind, declared or induced, whose members are just the table's rows."""
        rows, schema = {self.graph.find(table.node(key)) for key in table.keys} - {None}, self.typed.schema
        return next((kind.id for at, kind in enumerate(schema.kinds) if set(schema.members(at).tolist()) == rows), None)

    def _in_own_terms(self, node: Meaning) -> Meaning:
        match node:
            case tree.Entity(id) if not lacking_name(node) and ("/" not in id or id not in self.names):
                return tree.Constant(id)
            case tree.All(table):
                return tree.All(self.kinds[table] or f"no kind for {table}")
            case tree.Follow(of, column, inverse, transitive):
                if (relation := self.relations.get(column)) is None:
                    return of  # Triples have no column for a thing's name.
                return tree.Follow(of, relation.id, inverse != relation.is_reversed, transitive)
            case tree.And((tree.Follow(relation=relation) as reached, tree.All())):
                is_shared = sum(other.id == relation for other in self.relations.values()) > 1
                return node if is_shared else reached
        return node


def without_braces(text: str, meaning: Meaning | None) -> Labelled:
    """A written question, whose braces mark the words that the schema has nothing for."""
    marks = enumerate(re.finditer(r"\{(.*?)\}", text))
    lacking = tuple((mark.start() - 2 * at, mark.end() - 2 * at - 2) for at, mark in marks)
    return Labelled(re.sub("[{}]", "", text), meaning, lacking)


def carelessly(text: str, rng: random.Random) -> str:
    """As it might be typed in a hurry. No character moves."""
    text = text.lower() if rng.random() < 0.15 and len(text.lower()) == len(text) else text
    return text.rstrip("?.") if rng.random() < 0.25 else text
