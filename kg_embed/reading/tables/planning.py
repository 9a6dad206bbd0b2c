"""Decide each table's mapping: by the user's corrections, else by what the source declares, else by inference."""

from dataclasses import replace

import numpy as np

from kg_embed.reading.summary import count
from kg_embed.reading.tables import lists, naming
from kg_embed.reading.tables.cells import Cells
from kg_embed.reading.tables.composite import infer_composite_links
from kg_embed.reading.tables.declared import settle_links
from kg_embed.reading.tables.keys import infer_key
from kg_embed.reading.tables.linking import infer_links
from kg_embed.reading.tables.literals import mixed_in, strays, typed
from kg_embed.reading.tables.mapping import Edges, Mapping, Relation, TableMapping, label
from kg_embed.reading.tables.mapping_file import Corrections, TableCorrections
from kg_embed.reading.tables.table import Link, Table
from kg_embed.reading.tables.words import kind_words


def plan(tables: dict[str, Table], corrections: Corrections) -> Mapping:
    """This also settles the tables' types, lists, keys and links, and drops the tables that are left out."""
    for name in corrections.leave_out:
        tables.pop(name, None)
    for name in corrections.tables:
        corrections.require(name, [*tables, *corrections.leave_out], "a table of the source")
    for table in tables.values():
        _check_columns(table, corrections)
        _settle_cells(table, corrections.about(table.name))
    settled: set[tuple[str, str]] = set()
    for table in tables.values():
        settle_links(table, tables, corrections)
        given = corrections.about(table.name)
        declared = [column for link in table.links for column in link.columns]
        corrected = [column for columns in given.links for column in table.split_label(columns)]
        settled.update((table.name, column) for column in (*declared, *corrected, *given.leave_out, *table.lists))
    infer_links(tables, settled)
    if not any(table.declares_links for table in tables.values()):
        infer_composite_links(tables, settled)
    mapped = {name: _plan_table(table, tables, corrections) for name, table in tables.items()}
    return Mapping(mapped, tuple(corrections.leave_out))


def _check_columns(table: Table, corrections: Corrections) -> None:
    given = corrections.about(table.name)
    named = [*(given.key or ()), *(given.name or ()), *(given.aliases or ()), *filter(None, [given.description])]
    for column in (*named, *given.leave_out, *given.types, *given.lists):
        corrections.require(column, table.columns, f"a column of {table.name}")
    for columns in (*given.wording, *given.links):
        for column in table.split_label(columns):
            corrections.require(column, table.columns, f"a column of {table.name}")


def _settle_cells(table: Table, given: TableCorrections) -> None:
    if given.key is not None:
        table.key = tuple(given.key)
    for column, cells in table.columns.items():
        separator = given.lists.get(column) or (lists.JSON if lists.holds_json_lists(cells) else None)
        is_name = cells.type is None and naming.is_name(column)
        if separator:
            rows, items = lists.split(cells, separator)
            table.columns[column], cells = replace(cells, type="text"), typed(items, given.types.get(column))
            table.lists[column] = separator, rows, cells
        else:
            cells = table.columns[column] = typed(cells, given.types.get(column, "text" if is_name else None))
        is_settled = bool(separator or is_name or column in given.types)
        if column not in given.leave_out and (note := _note_on(cells, is_settled)):
            table.notes.append(f"{column} {note}")


def _note_on(cells: Cells, is_settled: bool) -> str | None:
    """What is odd about a column. `is_settled` says that its text needs no second look."""

    def some(chosen: np.ndarray, noun: str) -> str:
        example = cells.texts[chosen.argmax()].as_py()[:40]
        return f"{count(int(cells.counts[chosen].sum()), noun)} kept as text, as {example!r}"

    if (odd := strays(cells)).any():
        return f"holds {cells.type}s, except for {some(odd, 'cell')}"
    if is_settled or cells.type != "text":
        return None
    if mark := lists.likely_separator(cells):
        return f"may hold lists: to split it at {mark!r}, put it under `lists` in a mapping"
    return None if (numbers := mixed_in(cells)) is None else f"holds words, and {some(numbers, 'number')}"


def _plan_table(table: Table, tables: dict[str, Table], corrections: Corrections) -> TableMapping:
    given = corrections.about(table.name)
    # Other tables' links may still need a column that is left out, so only this view of the table lacks it.
    kept = replace(table, columns={c: cells for c, cells in table.columns.items() if c not in given.leave_out})
    order = list(kept.columns)
    kept.links = [link for link in table.links if set(link.columns) <= set(order)]
    kept.links.sort(key=lambda link: order.index(link.columns[0]))
    mapped = TableMapping(
        table.name,
        table.num_rows,
        given.kind or kind_words(table.name),
        links=kept.links,
        lists={column: separator for column, (separator, _, _) in table.lists.items() if column in order},
        left_out=tuple(given.leave_out),
        unlinked=tuple(columns for columns, target in given.links.items() if target is False),
        kept_as_text=tuple(column for column, type in given.types.items() if type == "text"),
        kept_as_rows=given.edges_from == "",
        notes=table.notes,
    )
    if not mapped.kept_as_rows and _is_link_table(kept, tables):
        mapped.edges = _edges(kept, corrections)
    else:
        if given.edges_from:
            mapped.notes.append("read as rows, since edges need two foreign keys, always filled, and no row twice")
        _identify_rows(kept, tables, mapped, given)
        mapped.relations = _relations(kept, given)
    return mapped


def _is_link_table(table: Table, tables: dict[str, Table]) -> bool:
    """Whether the table is two foreign keys and nothing else, and one edge for each row would lose nothing."""
    if len(table.links) != 2 or sorted(c for link in table.links for c in link.columns) != sorted(table.columns):
        return False
    if table.lists or any(link.target == table.name for other in tables.values() for link in other.links):
        return False
    to_single_rows = all(tables[link.target].is_key(link.target_columns) for link in table.links)
    return to_single_rows and table.is_key(list(table.columns))


def _edges(table: Table, corrections: Corrections) -> Edges:
    given = corrections.about(table.name)
    head, tail = naming.edge_direction(table, *table.links)
    if given.edges_from:
        ends = [label(link.columns) for link in table.links]
        corrections.require(given.edges_from, ends, f"a foreign key of {table.name}")
        head, tail = table.links if given.edges_from == ends[0] else table.links[::-1]
    wording = given.wording.get(label(tail.columns)) or naming.edge_wording(table.name, head, tail)
    return Edges(f"{table.name}.{label(tail.columns)}", wording, head, tail)


def _identify_rows(table: Table, tables: dict[str, Table], mapped: TableMapping, given: TableCorrections) -> None:
    def kept(columns: list[str]) -> tuple[str, ...]:
        return tuple(column for column in columns if column in table.columns)

    if table.key or given.key is not None:
        mapped.key = table.key if set(table.key) <= set(table.columns) else ()
    elif table.columns:
        pointed_at = (link for other in tables.values() for link in other.links if link.target == table.name)
        composite = (link.target_columns for link in pointed_at if len(link.columns) > 1)
        usable = (key for key in composite if set(key) <= set(table.columns) and table.is_key(key))
        mapped.key = next(usable, ()) or infer_key(table)
        mapped.key_is_inferred = bool(mapped.key)
    taken = {link.columns[0] for link in table.links if len(link.columns) == 1} | set(table.lists)
    mapped.name = naming.name_columns(table, mapped.key, taken) if given.name is None else kept(given.name)
    taken.update(mapped.name)
    mapped.aliases = naming.alias_columns(table, mapped.key, taken) if given.aliases is None else kept(given.aliases)
    if given.description is None:
        mapped.description = naming.description_column(table, taken)
    elif given.description in table.columns:
        mapped.description = given.description


def _relations(table: Table, given: TableCorrections) -> dict[str, Relation]:
    links: dict[str, Link | None] = dict.fromkeys(table.columns)
    links |= {label(link.columns): link for link in table.links}
    relations = {}
    for column, link in links.items():
        type = table.values(column)[1].type if column in table.columns else None
        wording = given.wording.get(column) or naming.column_wording(table.name, column, link)
        relations[column] = Relation(f"{table.name}.{column}", wording, type or "text", link)
    return relations
