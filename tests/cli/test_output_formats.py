"""An output's name chooses its format."""

import datetime
import decimal
import gzip
import io
import json

import pyarrow
import pytest
from pyarrow import parquet


@pytest.fixture(scope="module")
def job(module_trainer):
    count = 9000
    columns = {"x": [row % 9 for row in range(count)], "note": ["=1+1", 'a "b"\n', "007", None] * (count // 4)}
    module_trainer.table("train.csv", {**columns, "y": ["abc"[row % 9 // 3] for row in range(count)]})
    module_trainer.train(data={"ignore": "note"}, train={"num_iterations": 2})
    return module_trainer


ARGUMENTS = ["predict", "model.bin", "train.csv", "--keep", "note", "--raw", "--leaf"]


def expected_rows(job):
    plain = job.predict(*ARGUMENTS[2:], "--verbatim")
    typed = {
        name: [cell or None if name in ("note", "prediction") else float(cell) for cell in cells]
        for name, cells in plain.items()
    }
    return [dict(zip(typed, row, strict=True)) for row in zip(*typed.values(), strict=True)]


def test_packed_csv_unpacks_to_the_plain_one(job):
    plain = job.run(*ARGUMENTS, text=False).stdout
    job.run(*ARGUMENTS, "-o", "out.csv.gz")
    job.run(*ARGUMENTS, "-o", "out.CSV.zst")
    assert gzip.decompress(job.bytes("out.csv.gz")) == plain
    assert pyarrow.input_stream(job.folder / "out.CSV.zst", "zstd").read() == plain


def test_json_lines_and_parquet_hold_the_same_values(job):
    expected = expected_rows(job)
    job.run(*ARGUMENTS, "-o", "out.jsonl", "--strict")
    assert [json.loads(line) for line in job.bytes("out.jsonl").splitlines()] == expected
    job.run(*ARGUMENTS, "-o", "out.parquet", "--strict")
    assert parquet.read_table(job.folder / "out.parquet").to_pylist() == expected
    for name in ("jsonl", "parquet"):
        assert job.run(*ARGUMENTS, "--output-format", name, "--threads", 3, text=False).stdout == job.bytes(
            f"out.{name}"
        )


def test_kept_columns_keep_their_stated_types(job):
    at = datetime.datetime(2024, 7, 1, 12, 0, 0, 5, tzinfo=datetime.UTC)
    first = {"x": 2**62 + 1, "at": at, "day": at.date(), "fee": decimal.Decimal("1.50"), "ok": True, 'it\'s "a"': "1"}
    table = pyarrow.Table.from_pylist([first, {}])
    parquet.write_table(table, job.folder / "typed.parquet")
    arguments = ["predict", "model.bin", "typed.parquet", "--keep", "*", "--output-format"]
    copy = parquet.read_table(io.BytesIO(job.run(*arguments, "parquet", text=False).stdout))
    assert copy.select(table.column_names).equals(table)
    row = json.loads(job.run(*arguments, "jsonl").stdout.splitlines()[0])
    assert [row[name] for name in first] == [2**62 + 1, "2024-07-01 12:00:00.000005", "2024-07-01", 1.5, True, "1"]


def test_no_rows_give_a_whole_empty_file(job):
    job.write("none.csv", "x\n")
    for name in ("none.parquet", "none.jsonl.gz"):
        job.run("predict", "model.bin", "none.csv", "-o", name)
    assert parquet.read_table(job.folder / "none.parquet").shape == (0, 4)
    assert gzip.decompress(job.bytes("none.jsonl.gz")) == b"" != job.bytes("none.jsonl.gz")


def test_cv_follows_the_name_too(job):
    job.run("cv", "config.toml", "--folds", 2, "-o", "folds.parquet")
    assert parquet.read_table(job.folder / "folds.parquet")["row"].to_pylist() == list(range(1, 9001))


def test_what_cannot_be_written_is_refused(job):
    assert "cannot be written as its name says" in job.error(*ARGUMENTS, "-o", "out.xlsx", code=2)
    assert "two columns named" in job.error(*ARGUMENTS, "--keep", "x,x", "-o", "twice.jsonl", code=2)
    assert not (job.folder / "out.xlsx").exists() and not (job.folder / "twice.jsonl").exists()
