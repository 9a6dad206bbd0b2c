import gzip
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kg_embed.errors import KgqaError
from kg_embed.reading import read_graph

REFUSAL = "expands past the limit"


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr("kg_embed.reading.source.ALWAYS_EXPANDED", 1_000_000)


@pytest.mark.parametrize(("name", "line"), [("facts.tsv.gz", b"a\tr\tb\n"), ("facts.nt.gz", b"<a> <r> <b> .\n")])
def test_a_compressed_file_may_expand_only_so_far(name, line, save):
    assert read_graph(save(gzip.compress(line * 1000), name))[1].facts == 1
    with pytest.raises(KgqaError, match=REFUSAL):
        read_graph(save(gzip.compress(line * 200_000), name))


@pytest.mark.parametrize("name", ["table.parquet", "parts/part-0.parquet"])
@pytest.mark.parametrize("cells", [[7] * 500_000, ["word " * 1000] * 1000, [["word " * 1000]] * 1000], ids=len)
def test_parquet_may_expand_only_so_far(cells, name, tmp_path):
    (tmp_path / "parts").mkdir()
    pq.write_table(pa.table({"name": cells, "note": cells}), tmp_path / name, compression="zstd")
    with pytest.raises(KgqaError, match=REFUSAL):
        read_graph(tmp_path / name.split("/")[0])


def test_a_workbook_may_expand_only_so_far(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 2_000_000)
    with pytest.raises(KgqaError, match=REFUSAL):
        read_graph(tmp_path / "book.xlsx")
