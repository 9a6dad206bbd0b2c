import csv
import os
import stat

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest

from kg_embed.errors import KgqaError
from kg_embed.storage import store
from kg_embed.storage.output import Output
from kg_embed.storage.sheets import write_table

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "{=1+1}"]


def write(path, text="new", **options):
    with Output(path, **options).writing() as staging:
        staging.write_text(text)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old.txt").write_text("old")
    return tmp_path / "old.txt"


def test_an_existing_file_needs_overwrite_and_keeps_its_mode(old):
    old.chmod(0o640)
    with pytest.raises(KgqaError, match="--overwrite"):
        write(old)
    assert old.read_text() == "old"
    write(old, overwrite=True)
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o640)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_replaced_under_any_name(old, link):
    link(old, old.with_name("other.txt"))
    with pytest.raises(KgqaError, match="also an input"):
        write(old.with_name("other.txt"), overwrite=True, inputs=[None, "-", old])


def test_a_failure_leaves_the_old_file_and_no_litter(old):
    with pytest.raises(KeyboardInterrupt), Output(old, overwrite=True).writing() as staging:
        staging.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(KgqaError, match="exists"), Output(tmp_path / "a").writing() as staging:
        staging.write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert (tmp_path / "a").read_text() == "theirs"


def test_nothing_is_written_into_a_store(tmp_path, monkeypatch):
    with store.write(tmp_path) as transaction:
        transaction.new_part("graph").put_array("values", np.ones(3))
    own = [tmp_path / store.MANIFEST, next(tmp_path.glob("graph-*/values.npy"))]
    for path in [*own, tmp_path / "facts.tsv"]:
        with pytest.raises(KgqaError, match="inside a knowledge base"):
            write(path, overwrite=True)
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "facts.tsv")
    for path in own:
        with pytest.raises(KgqaError, match="inside a knowledge base"):
            write(path, overwrite=True)


def test_a_folder_keeps_the_files_that_are_not_replaced(old):
    with pytest.raises(KgqaError, match="--overwrite"):
        Output(old.parent, folder=True)
    with Output(old.parent, overwrite=True, folder=True).writing() as staging:
        (staging / "inner").mkdir()
        (staging / "inner" / "model").write_text("new")
    assert (old.read_text(), (old.parent / "inner" / "model").read_text()) == ("old", "new")


def test_csv_has_no_formulas_and_keeps_numbers(tmp_path):
    write_table(Output(tmp_path / "a.CSV"), ["=head", "n"], [*([text, -2.5] for text in FORMULAS), ["-5", "Łódź\n"]])
    with (tmp_path / "a.CSV").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=head", "n"]
    assert rows == [*([f"'{text}", "-2.5"] for text in FORMULAS[:-1]), ["{=1+1}", "-2.5"], ["-5", "Łódź\n"]]


def test_xlsx_keeps_text_as_text(tmp_path):
    cells = [*FORMULAS, "007", 3, 1.5, True, None, "http://example.org"]
    write_table(Output(tmp_path / "a.xlsx"), ["cell"], [[cell] for cell in [*cells, 2**60]])
    _, *column = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [cell.value for cell in column] == [*cells, str(2**60)]
    assert "f" not in {cell.data_type for cell in column}
    with pytest.raises(KgqaError, match="32,767 characters"):
        write_table(Output(tmp_path / "b.xlsx"), ["cell"], [["x" * 40_000]])
    assert not (tmp_path / "b.xlsx").exists()


def test_parquet_is_exact_and_typed(tmp_path):
    write_table(Output(tmp_path / "a.parquet"), ["name", "n", "n"], [["=1+1", 1, 1], [None, 2.5, "unknown"]])
    wanted = {"name": ["=1+1", None], "n": [1, 2.5], "n_": ["1", "unknown"]}
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == wanted


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(KgqaError, match=r"\.csv, \.tsv, \.xlsx, \.parquet"):
        write_table(Output(tmp_path / "a.xls"), ["a"], [])
