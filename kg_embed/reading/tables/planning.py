"""Decide each table's mapping: by what the source declares, and else by inference."""

from dataclasses import replace

from kg_embed.reading.summary import count
from kg_embed.reading.tables import naming
from kg_embed.reading.tables.literals import strays, typed
from kg_embed.reading.tables.mapping import Edges, Mapping, Relation, TableMapping, label, spelled_as
from kg_embed.reading.tables.table import Link, Matches, Table
from kg_embed.reading.tables.words import kind_words

_MAX_FAN_OUT = 20  # The most rows that a foreign key to columns that are not unique may match, on average.


def plan(tables: dict[str, Table]) -> Mapping:
    """This also settles the types of the tables' cells, and leaves only usable links on them."""
    for table in tables.values():
        _settle_types(table)
    for table in tables.values():
        table.links = _usable_links(table, tables)
    return Mapping({name: _plan_table(table, tables) for name, table in tables.items()})


def _settle_types(table: Table) -> None:
    for column in table.columns:
        cells = table.columns[column] = typed(table.columns[column])
        if (odd := strays(cells)).any():
            amount, example = count(int(cells.counts[odd].sum()), "cell"), cells.texts[odd.argmax()].as_py()
            table.notes.append(f"{column} holds {cells.type}s, but for {amount} kept as text, as {example[:40]!r}")


def _usable_links(table: Table, tables: dict[str, Table]) -> list[Link]:
    """The declared links, spelled as the tables spell their names. Of two on the same columns, the better is kept."""
    best: dict[tuple[str, ...], tuple[int, Link]] = {}
    for declared in table.links:
        link, what = _resolved(declared, table, tables), f"the foreign key {label(declared.columns)}"
        if link is None:
            table.notes.append(f"{what} is read as values, since what it points at in {declared.target} is not there")
            continue
        matches = Matches(table, link, tables[link.target])
        if matches.counts.sum() > _MAX_FAN_OUT * table.num_rows:
            table.notes.append(f"{what} is read as values, since each matches many rows of {link.target}")
        elif link.columns not in best or len(matches.dangling) < best[link.columns][0]:
            best[link.columns] = len(matches.dangling), link
    return [link for _, link in best.values()]


def _resolved(link: Link, table: Table, tables: dict[str, Table]) -> Link | None:
    target = tables.get(spelled_as(link.target, tables) or "")
    if target is None:
        return None
    wanted = link.target_columns or target.key
    columns = tuple(filter(None, (spelled_as(column, table.columns) for column in link.columns)))
    target_columns = tuple(filter(None, (spelled_as(column, target.columns) for column in wanted)))
    if not len(columns) == len(target_columns) == len(link.columns) == len(wanted):
        return None
    if target is table and columns == target_columns:
        return None
    return replace(link, columns=columns, target=target.name, target_columns=target_columns)


def _plan_table(table: Table, tables: dict[str, Table]) -> TableMapping:
    order = list(table.columns)
    links = sorted(table.links, key=lambda link: order.index(link.columns[0]))
    mapped = TableMapping(table.name, table.num_rows, kind_words(table.name), table.key, links=links, notes=table.notes)
    if _is_link_table(table, tables):
        head, tail = naming.edge_direction(table, *links)
        wording = naming.edge_wording(table.name, head, tail)
        mapped.edges = Edges(f"{table.name}.{label(tail.columns)}", wording, head, tail)
        return mapped
    linked = {link.columns[0] for link in links if len(link.columns) == 1}
    mapped.name = naming.name_columns(table, table.key, linked)
    mapped.aliases = naming.alias_columns(table, table.key, {*linked, *mapped.name})
    mapped.description = naming.description_column(table, {*linked, *mapped.name})
    by_label: dict[str, Link | None] = {**dict.fromkeys(table.columns), **{label(link.columns): link for link in links}}
    for column, link in by_label.items():
        type = table.columns[column].type if column in table.columns else None
        wording = naming.column_wording(table.name, column, link)
        mapped.relations[column] = Relation(f"{table.name}.{column}", wording, type or "text", link)
    return mapped


def _is_link_table(table: Table, tables: dict[str, Table]) -> bool:
    """Whether the table is two foreign keys and nothing else, and one edge for each row would lose nothing."""
    if len(table.links) != 2 or sorted(c for link in table.links for c in link.columns) != sorted(table.columns):
        return False
    if any(link.target == table.name for other in tables.values() for link in other.links):
        return False
    to_single_rows = all(tables[link.target].is_key(link.target_columns) for link in table.links)
    return to_single_rows and table.is_key(list(table.columns))
