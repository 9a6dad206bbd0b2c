"""The schema as plain data, for people and programs to read."""

from dataclasses import dataclass

from kg_embed.graph.schema import Role
from kg_embed.graph.steps import backward, forward
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.values import ValueType

_KINDS_SHOWN = 3
_LEAST_SHARE = 0.05  # A kind is shown at one end of a relation if it has this share of the commonest kind's count.
_EXAMPLE_LENGTH = 200

Plain = str | int | float | bool


@dataclass(frozen=True)
class KindDescription:
    id: str
    name: str
    declared: bool
    count: int
    parents: list[str]  # Ids.
    example: str | None


@dataclass(frozen=True)
class RelationDescription:
    id: str
    name: str
    role: Role
    count: int
    head_kinds: list[str]  # The ids of the commonest kinds.
    tail_kinds: list[str]
    value_type: ValueType | None
    unit: str | None
    range: tuple[Plain, Plain] | None  # The lowest and the highest value.
    unfit: int  # Facts whose value does not fit the type.
    single_valued: bool
    example: tuple[str, Plain] | None  # A head and its tail.


@dataclass(frozen=True)
class SchemaDescription:
    """Kinds and relations are listed largest first."""

    entities: int
    facts: int
    kinds: list[KindDescription]
    relations: list[RelationDescription]


def describe_schema(typed: TypedGraph) -> SchemaDescription:
    graph = typed.graph
    kinds = [_describe_kind(typed, number) for number in range(len(typed.schema.kinds))]
    relations = [_describe_relation(typed, number) for number in range(len(graph.relations))]
    relations.sort(key=lambda relation: -relation.count)
    return SchemaDescription(int((~graph.is_literal()).sum()), graph.num_facts, kinds, relations)


def _describe_kind(typed: TypedGraph, number: int) -> KindDescription:
    kinds, members, offsets = typed.schema.kinds, typed.schema.members(number), typed.graph.offsets
    kind, example = kinds[number], None
    if len(members):
        best_connected = members[(offsets[members + 1] - offsets[members]).argmax()]
        example = typed.graph.text(best_connected)[:_EXAMPLE_LENGTH]
    parents = [kinds[parent].id for parent in kind.parents]
    return KindDescription(kind.id, kind.name, kind.declared, kind.count, parents, example)


def _describe_relation(typed: TypedGraph, relation: int) -> RelationDescription:
    schema, values = typed.schema, typed.values

    def commonest_kinds(step: int) -> list[str]:
        counts = list(schema.source_kind_counts(step).items())[:_KINDS_SHOWN]
        return [schema.kinds[kind].id for kind, count in counts if count >= _LEAST_SHARE * counts[0][1]]

    def plain(node: int) -> Plain:
        value = values.plain(relation, node)
        return value[:_EXAMPLE_LENGTH] if isinstance(value, str) else value

    ordered, _ = values.ordered(relation)
    fact = schema.example(relation)
    return RelationDescription(
        id=typed.graph.relations["id"][relation].as_py(),
        name=schema.words(relation),
        role=schema.role(relation),
        count=schema.fact_count(relation),
        head_kinds=commonest_kinds(forward(relation)),
        tail_kinds=commonest_kinds(backward(relation)),
        value_type=values.type_of(relation),
        unit=values.unit(relation),
        range=(plain(ordered[0]), plain(ordered[-1])) if len(ordered) else None,
        unfit=values.unfit_count(relation),
        single_valued=schema.is_single_valued(forward(relation)),
        example=(typed.graph.text(fact[0])[:_EXAMPLE_LENGTH], plain(fact[1])) if fact else None,
    )
