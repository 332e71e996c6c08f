"""Parquet as pandas, polars, DuckDB and others write it, read as pyarrow reads it."""

import csv
import datetime
import decimal
import io
import math
import uuid

import duckdb
import numpy
import pandas
import polars
import pyarrow
import pytest
from pyarrow import parquet

TRAIN = {"objective": "regression", "num_iterations": 5}


def mixed_frame(count):
    """Every usual column type, each with missing cells and a part in the label."""
    rng = numpy.random.default_rng(0)
    frame = pandas.DataFrame(
        {
            "double": rng.normal(size=count),
            "float": rng.random(count, dtype="float32"),
            "fee, EUR": pandas.array(rng.integers(-50, 50, count), dtype="Int16"),
            "flag": pandas.array(rng.random(count) < 0.5, dtype="boolean"),
            "text": rng.choice(["NA", 'say "hi"', "two\nlines", "Zürich"], count),
            "category": pandas.Categorical(rng.choice(["a", "b,c", "02134"], count)),
            "time": pandas.to_datetime(rng.integers(0, 10**9, count), unit="s"),
        }
    )
    label = sum(frame[name].rank(pct=True).astype(float) for name in frame)
    return frame.mask(rng.random(frame.shape) < 0.05).assign(y=label)


@pytest.fixture(scope="module")
def mixed(module_trainer):
    """A frame, and the model and predictions of its CSV file. A float32 is widened, so that has all its digits."""
    frame = mixed_frame(1200).sample(frac=1, random_state=0)  # shuffled, so pandas stores its index
    frame.astype({"float": float}).to_csv(module_trainer.folder / "train.csv", index=False)
    module_trainer.train(train=TRAIN)
    return frame, module_trainer.bytes(), module_trainer.run("predict", "model.bin", "train.csv").stdout


def in_parts(frame, path):
    path.mkdir()
    frame[:500].to_parquet(path / "part-0.parquet", compression="snappy", row_group_size=128)
    frame[500:500].to_parquet(path / "part-1.parquet")
    frame[500:].to_parquet(path / "part-2.parquet", compression="zstd")


WRITERS = {
    "pandas": lambda frame, path: frame.to_parquet(path, write_page_checksum=True, data_page_size=512),
    "named index": lambda frame, path: frame.rename_axis("row").to_parquet(path),
    "parts": in_parts,
    "polars": lambda frame, path: polars.from_pandas(frame).write_parquet(path),
    "duckdb": lambda frame, path: duckdb.from_arrow(pyarrow.table(frame.reset_index(drop=True))).write_parquet(
        str(path)
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_parquet_gives_the_model_and_predictions_of_its_csv(trainer, mixed, writer):
    frame, model, predictions = mixed
    WRITERS[writer](frame, trainer.folder / "it's [a].data")
    trainer.train(data={"train": "it's [a].data"}, train=TRAIN)
    assert trainer.bytes() == model
    assert trainer.run("predict", "model.bin", "it's [a].data").stdout == predictions


def test_parquet_comes_through_a_pipe(trainer, mixed):
    frame, model, predictions = mixed
    trainer.run("train", trainer.config(data={"train": "-"}, train=TRAIN), input=frame.to_parquet(), text=False)
    assert trainer.bytes() == model
    assert trainer.run("predict", "model.bin", "-", input=frame.to_parquet(), text=False).stdout.decode() == predictions


def test_partitions_and_many_row_groups_give_the_model_of_the_same_rows(trainer):
    rng = numpy.random.default_rng(1)
    count = 90000
    frame = pandas.DataFrame({"x": rng.integers(0, 99, count), "file_row_number": rng.integers(0, 9, count)})
    frame["y"] = frame["x"] / 7 + frame["file_row_number"] + numpy.arange(count) // 80000 * 9
    frame["city"] = numpy.repeat(["a b", "x=y/z"], [80000, count - 80000])
    frame.to_csv(trainer.folder / "train.csv", index=False)
    frame.to_parquet(trainer.folder / "lake", partition_cols=["city"], row_group_size=7001, use_threads=False)
    train = {**TRAIN, "bin_construct_sample_cnt": 3000}
    trainer.train(data={"valid_fraction": 0.1}, train=train)
    expected = trainer.bytes()
    trainer.train("--threads", 3, data={"train": "lake", "valid_fraction": 0.1}, train=train)
    assert trainer.bytes() == expected
    assert trainer.predict("lake", "--keep", "*") == trainer.predict("train.csv", "--keep", "*") | {
        "y": trainer.predict("lake", "--keep", "y")["y"]
    }


@pytest.fixture(scope="module")
def reader(tmp_path_factory, module_trainer):
    """Gives the cells of a file as `predict --keep` copies them, with a model that needs only a partition column."""
    trainer = type(module_trainer)(tmp_path_factory.mktemp("reader"))
    trainer.table("train.csv", {"part": [0, 1] * 50, "y": [0.5, 1.5] * 50})
    trainer.train(train=TRAIN)
    (trainer.folder / "part=1").mkdir()

    def read(content, *keep, code=0):
        path = trainer.write("part=1/t.parquet", content)
        flags = [f'--keep="{name}"' for name in keep] or ["--keep=*"]
        result = trainer.run("predict", "model.bin", path, "--verbatim", *flags, code=code, text=False)
        if code != 0:
            return result.stderr.decode()
        header, *rows = csv.reader(io.StringIO(result.stdout.decode(), newline=""))
        return {name: [row[place] for row in rows] for place, name in enumerate(header[:-1])}

    return read


def written(columns, **options):
    file = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), file, **options)
    return file.getvalue()


def test_each_type_gives_its_value(reader):
    noon = datetime.datetime(2024, 7, 1, 12, tzinfo=datetime.UTC)
    cells = {
        "zoned": (noon, pyarrow.timestamp("ms", "Europe/Berlin"), "2024-07-01 12:00:00"),
        "fine": (1, pyarrow.timestamp("ns"), "1970-01-01 00:00:00.000000001"),
        "day": (noon.date(), pyarrow.date32(), "2024-07-01"),
        "clock": (noon.time(), pyarrow.time64("us"), "12:00:00"),
        "wait": (datetime.timedelta(seconds=1.5), pyarrow.duration("us"), "1.5"),
        "Wait": (datetime.timedelta(seconds=2.5), pyarrow.duration("ms"), "2.5"),
        "price": (decimal.Decimal("-12.50"), pyarrow.decimal128(9, 2), "-12.50"),
        "half": (numpy.float16(0.5), pyarrow.float16(), "0.5"),
        "single": (0.1, pyarrow.float32(), "0.10000000149011612"),
        "least": (-(2**63), pyarrow.int64(), str(-(2**63))),
        "most": (2**64 - 1, pyarrow.uint64(), str(2**64 - 1)),
        "bare": ("Zürich".encode(), pyarrow.binary(), "Zürich"),
        "bytes": (b"\xff\x00", pyarrow.binary(), "0xFF00"),
        "id": (uuid.UUID(int=1).bytes, pyarrow.uuid(), str(uuid.UUID(int=1))),
        "nothing": (None, pyarrow.null(), ""),
    }
    found = reader(written({name: pyarrow.array([value, None], kind) for name, (value, kind, _) in cells.items()}))
    assert found == {name: [text, ""] for name, (_, _, text) in cells.items()}
    late = written({"until": [datetime.datetime(9999, 12, 31)]}, use_deprecated_int96_timestamps=True)
    assert reader(late)["until"] == ["9999-12-31 00:00:00"]


def test_stated_types_are_not_guessed_again(trainer):
    columns = {"code": ["1", "02", "30"] * 40, "n": [1, 2, 30] * 40, "day": ["2024-01-31", "2024-02-01"] * 60}
    trainer.write("train.parquet", written({**columns, "y": [0.5, 1.5, 9.0] * 40}))
    trainer.train(data={"train": "train.parquet"}, train=TRAIN)
    kinds = {feature["name"]: feature["type"] for feature in trainer.inspect()["features"]}
    assert (kinds["code"], kinds["n"], kinds["day.month"]) == ("categorical", "numeric", "numeric")


def test_a_nested_column_is_refused_only_if_it_is_used(trainer):
    columns = {"x": range(60), "y": numpy.arange(60) / 7, "tags": [["a"]] * 60, "home": [{"city": "Oslo"}] * 60}
    trainer.write("train.parquet", written(columns))
    config = trainer.config(data={"train": "train.parquet"}, train=TRAIN)
    assert 'the column "tags" is nested' in trainer.error("train", config, code=3)
    assert 'the column "home" is nested' in trainer.error("train", config, "--set", "data.ignore=tags", code=3)
    assert not (trainer.folder / "model.bin").exists()
    trainer.run("train", config, "--set", "data.ignore=tags,home")
    assert len(trainer.predictions("train.parquet")) == 60


def test_parts_must_agree_on_a_type(trainer):
    y = numpy.arange(60) / 7
    trainer.write("p0.parquet", written({"x": pyarrow.nulls(60), "y": y}))
    trainer.write("p1.parquet", written({"x": pyarrow.array(range(60), pyarrow.int8()), "y": y}))
    trainer.write("p2.parquet", written({"x": y, "y": y}))
    trainer.train(data={"train": "p?.parquet"}, train=TRAIN)
    trainer.write("p3.parquet", written({"x": ["1"] * 60, "y": y}))
    cause = 'p3.parquet: the column "x" holds text, but in p1.parquet it holds numbers'
    assert cause in trainer.error("train", "config.toml", code=3)
    assert cause in trainer.error("predict", "model.bin", "p?.parquet", "-o", "out.csv", code=3)
    assert not (trainer.folder / "out.csv").exists()


def test_damaged_file_is_refused(trainer):
    whole = mixed_frame(300).to_parquet(write_page_checksum=True, compression=None)
    config = trainer.config(data={"train": "train.parquet"}, train=TRAIN)
    for damaged, cause in (
        (whole[:-100], "cut short"),
        (whole[:3], "cut short"),
        (whole[:200] + bytes([whole[200] ^ 1]) + whole[201:], "checksum"),
        (whole[:-8] + bytes(4) + whole[-4:], ""),
    ):
        trainer.write("train.parquet", damaged)
        message = trainer.error("train", config, code=3)
        assert "train.parquet: cannot read as Parquet" in message and cause in message
    assert not (trainer.folder / "model.bin").exists()


def same_cell(text, value):
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return text == ""
    if isinstance(value, bool):
        return text == str(value).lower()
    if isinstance(value, bytes):
        return text in (value.decode(errors="replace"), "0x" + value.hex().upper())
    if isinstance(value, datetime.datetime):
        return datetime.datetime.fromisoformat(text) == value.replace(tzinfo=None)
    return type(value)(text) == value


# DuckDB has no decoder for these, and says so.
UNDECODED = {
    "byte_stream_split_extended.gzip": "BYTE_STREAM_SPLIT",
    "hadoop_lz4_compressed": "LZ4",
    "non_hadoop_lz4_compressed": "LZ4",
    "map_no_value": "MAP_KEY_VALUE",
}


def test_public_files_read_as_in_pyarrow(reader, shared):
    paths = sorted((shared / "files/parquet").glob("*.parquet"))
    assert paths
    for path in paths:
        content = path.read_bytes()
        if path.stem in UNDECODED:
            assert UNDECODED[path.stem] in reader(content, code=3)
            continue
        table = parquet.read_table(path, coerce_int96_timestamp_unit="us")
        flat = [field.name for field in table.schema if not pyarrow.types.is_nested(field.type)]
        if len(flat) < table.num_columns:
            assert "is nested" in reader(content, code=3), path.name
        for name, cells in reader(content, *flat).items() if flat else ():
            column = table[next(own for own in flat if own.strip() == name.strip())]
            assert len(cells) == len(column), path.name
            for text, cell in zip(cells, column, strict=True):
                if (
                    pyarrow.types.is_timestamp(cell.type)
                    and cell.is_valid
                    and not 0 < cell.value < 253402300800 * 10**6
                ):
                    continue  # Python has no such year
                assert same_cell(text, cell.as_py()), (path.name, name, text)
