"""Writing a collection: the rows that stay, and then the new ones."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from candidates.passages.collection import Collection
from candidates.passages.lexical import write_lexicon
from candidates.passages.passage import Passage
from candidates.passages.vectors import content_key, signs_of
from kg_embed.graph.names import Spelling, hashed_spellings
from kg_embed.storage.parts import NewPart

# Tantivy's word counts include deleted passages. Once those pass this share, its index is made afresh.
_MOST_DELETED = 0.1
_SCHEMA = pa.schema(
    {
        "path": pa.large_string(),
        "document": pa.int32(),
        "title": pa.large_string(),
        "headings": pa.list_(pa.large_string()),
        "page": pa.int32(),
        "sentences": pa.list_(pa.large_string()),
        "starts": pa.list_(pa.int32()),
        "ends": pa.list_(pa.int32()),
    }
)


def write_collection(
    part: NewPart,
    earlier: Collection | None,
    kept: np.ndarray,
    added: list[Passage],
    codes: Mapping[int, bytes],
) -> None:
    """`kept` flags the rows of `earlier` that stay. `codes` has the bytes for each new content key."""
    first_id = earlier.part.info["next_id"] if earlier else 0
    ids = np.arange(first_id, first_id + len(added))
    keys = [content_key(passage) for passage in added]
    opens = np.array([not at or not passage.same_document(added[at - 1]) for at, passage in enumerate(added)], bool)

    def put(name: str, new: np.ndarray, stays: np.ndarray = kept) -> None:
        if earlier and kept.any():
            old = earlier.part.array(name)
            new = np.concatenate([*(old[start:end] for start, end in _runs(stays)), new.reshape(-1, *old.shape[1:])])
        part.put_array(name, new)

    put("ids", ids)
    put("keys", np.array(keys, np.int64))
    put("documents", np.maximum.accumulate(ids * opens))
    put("lengths", lengths := np.array([len(passage.sentences) for passage in added], np.int32))
    new_codes = np.frombuffer(b"".join(codes[key] for key in keys), np.uint8)
    new_codes = new_codes.reshape(lengths.sum(), -1 if added else 0)
    kept_sentences = kept.repeat(earlier.part.array("lengths")) if earlier else kept
    put("codes", new_codes, kept_sentences)
    put("signs", signs_of(new_codes), kept_sentences)
    table = pa.Table.from_pylist(list(map(vars, added)), _SCHEMA)
    if earlier:
        table = pa.concat_tables([*(earlier.table.slice(start, end - start) for start, end in _runs(kept)), table])
    part.put_table("passages", table)
    _write_titles(part, earlier, kept, {int(ids[at]): added[at].title for at in np.flatnonzero(opens)})

    new = dict(zip(ids.tolist(), added, strict=True))
    deleted = earlier.part.info["deleted"] + int((~kept).sum()) if earlier else 0
    if earlier and deleted <= _MOST_DELETED * len(table):
        write_lexicon(part, earlier.part, earlier.ids[~kept].tolist(), new)
    else:
        staying = (
            {int(earlier.ids[row]): earlier.passage(row) for row in np.flatnonzero(kept).tolist()} if earlier else {}
        )
        write_lexicon(part, None, [], staying | new)
        deleted = 0
    part.info.update(next_id=first_id + len(added), deleted=deleted, passages=len(table))


def _runs(flags: np.ndarray) -> np.ndarray:
    """The start and end of each run of set flags."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _write_titles(part: NewPart, earlier: Collection | None, kept: np.ndarray, titles: dict[int, str]) -> None:
    """The arrays of a `NameIndex`. A title is known by its whole or shortened spelling, never by one of its words."""
    layout = np.dtype([("hashes", np.uint64), ("nodes", np.int64), ("spellings", np.uint8)])
    spelled = ((hash, id, spelling) for id, title in titles.items() for hash, spelling in hashed_spellings(title))
    new = np.array([row for row in spelled if row[2] <= Spelling.SHORTENED], layout)
    columns = {name: new[name] for name in ("hashes", "nodes", "spellings")}
    if earlier:
        stays = np.isin(earlier.part.array("nodes"), earlier.ids[kept])
        columns = {name: np.concatenate([earlier.part.array(name)[stays], new[name]]) for name in columns}
    order = np.lexsort((columns["spellings"], columns["hashes"]))
    for name, column in columns.items():
        part.put_array(name, column[order])
    part.info["alphabet"] = ""  # Titles are not looked up with typos.
