"""The foreign keys that a source declares, and those that the user gives."""

from dataclasses import replace

from kg_embed.reading.tables.keys import infer_key
from kg_embed.reading.tables.mapping import label, spelled_as
from kg_embed.reading.tables.mapping_file import Corrections
from kg_embed.reading.tables.table import Link, Matches, Table

_MAX_FAN_OUT = 20  # The most rows that a foreign key to columns that are not unique may match, on average.


def settle_links(table: Table, tables: dict[str, Table], corrections: Corrections) -> None:
    """Leave on the table the links that can be followed. Of two on the same columns, the better fit is kept."""
    given = corrections.about(table.name).links
    links = []
    for declared in table.links:
        link = _resolved(declared, table, tables)
        if label((link or declared).columns) in given or spelled_as(declared.target, corrections.leave_out):
            continue
        if link is None:
            table.notes.append(f"{label(declared.columns)} is declared to point at a missing key of {declared.target}")
        else:
            links.append(link)
    table.declares_links = bool(table.links)
    for columns, target in given.items():
        if isinstance(target, str) and (link := _given_link(table.split_label(columns), target, tables, corrections)):
            links.append(link)
    best: dict[tuple[str, ...], tuple[int, Link]] = {}
    for link in links:
        matches = Matches(table, link, tables[link.target])
        if matches.counts.sum() > _MAX_FAN_OUT * len(matches.counts):
            table.notes.append(f"{label(link.columns)} is read as values, as each matches many rows of {link.target}")
        elif link.columns not in best or len(matches.dangling) < best[link.columns][0]:
            best[link.columns] = len(matches.dangling), link
    table.links = [link for _, link in best.values()]


def _resolved(link: Link, table: Table, tables: dict[str, Table]) -> Link | None:
    """The link, spelled as the tables spell their names. None if it points at nothing, or each row at itself."""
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


def _given_link(columns: tuple[str, ...], text: str, tables: dict[str, Table], corrections: Corrections) -> Link | None:
    """`text` is "table.column", or "table" for its key. None if that table is left out."""
    known = [*tables, *corrections.leave_out]
    name = max((name for name in known if f"{text}.".startswith(f"{name}.")), key=len, default=text.split(".")[0])
    if corrections.is_inherited and name not in known:
        raise corrections.error(f"{label(columns)} points at {text}, which was not found here. Give that table too.")
    corrections.require(name, known, "a table of the source")
    if name not in tables:
        return None
    target = tables[name]
    target_columns = target.key or infer_key(target) if text == name else target.split_label(text[len(name) + 1 :])
    for column in target_columns:
        corrections.require(column, target.columns, f"a column of {name}")
    if len(target_columns) != len(columns):
        example = f"{name}.{label(list(target.columns)[: len(columns)])}"
        raise corrections.error(f'name one column of {name} for each of {label(columns)}, as in "{example}".')
    return Link(columns, name, target_columns)
