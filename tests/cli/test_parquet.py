"""Parquet, which trainer reads through the optional helper trainer-parquet."""

import csv
import datetime
import decimal
import os
import subprocess
import uuid

import pytest

numpy = pytest.importorskip("numpy")
pandas = pytest.importorskip("pandas")
pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

TRAIN = {"objective": "regression", "num_iterations": 5}


@pytest.fixture
def helper(trainer):
    path = trainer.program.with_name("trainer-parquet")
    if not os.access(path, os.X_OK):
        pytest.skip("trainer-parquet is not built; run scripts/build-parquet.sh")
    return path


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


@pytest.mark.usefixtures("helper")
def test_parquet_gives_the_model_and_predictions_of_its_csv(trainer):
    frame = mixed_frame(1200).sample(frac=1, random_state=0)  # shuffled, so pandas stores its index
    frame.to_csv(trainer.folder / "train.csv", index=False)
    trainer.train(train=TRAIN)
    model, predictions = trainer.bytes(), trainer.run("predict", "model.bin", "train.csv").stdout

    frame[:500].to_parquet(trainer.folder / "part-0.parquet", compression="snappy", row_group_size=128)
    frame[500:500].to_parquet(trainer.folder / "part-1.parquet")
    frame[500:].to_parquet(trainer.folder / "part-2.parquet", compression="zstd")
    trainer.train(data={"train": "part-*.parquet"}, train=TRAIN)
    assert trainer.bytes() == model
    assert trainer.run("predict", "model.bin", "-", input=frame.to_parquet(), text=False).stdout.decode() == predictions


def printed(trainer, helper, table, **options):
    parquet.write_table(table, trainer.folder / "table.parquet", **options)
    with open(trainer.folder / "table.parquet", "rb") as file:
        text = subprocess.run([helper], stdin=file, capture_output=True, text=True, check=True).stdout
    return list(csv.DictReader(text.splitlines()))


def test_types_that_csv_lacks_become_plain_cells(trainer, helper):
    noon = datetime.datetime(2024, 7, 1, 12, tzinfo=datetime.UTC)
    cells = {
        "zoned": (noon, pyarrow.timestamp("ms", "Europe/Berlin"), "2024-07-01 12:00:00.000"),
        "day": (noon.date(), pyarrow.date32(), "2024-07-01"),
        "wait": (datetime.timedelta(seconds=1.5), pyarrow.duration("us"), "1.5"),
        "price": (decimal.Decimal("-12.50"), pyarrow.decimal128(9, 2), "-12.50"),
        "half": (numpy.float16(0.5), pyarrow.float16(), "0.5"),
        "bare": ("Zürich".encode(), pyarrow.binary(), "Zürich"),
        "id": (uuid.UUID(int=2**128 - 1).bytes, pyarrow.uuid(), "0x" + "FF" * 16),
        "view": ("a", pyarrow.string_view(), "a"),
        "tags": (["a", "b"], pyarrow.list_(pyarrow.string()), "[a, b]"),
        "nothing": (None, pyarrow.null(), ""),
    }
    columns = {name: pyarrow.array([value, None], kind) for name, (value, kind, _) in cells.items()}
    columns["home"] = pyarrow.array([{"city": "Oslo", "at": {"x": 3}}, None])
    filled, empty = printed(trainer, helper, pyarrow.table(columns))
    assert filled == {**{name: text for name, (_, _, text) in cells.items()}, "home.city": "Oslo", "home.at.x": "3"}
    assert set(empty.values()) == {""}


def test_rows_keep_their_order_over_many_batches(trainer, helper):
    table = pyarrow.table({"row": numpy.arange(5000), **{f"x{place}": pyarrow.nulls(5000) for place in range(500)}})
    assert [int(row["row"]) for row in printed(trainer, helper, table)] == list(range(5000))


def test_legacy_timestamps_reach_the_year_9999(trainer, helper):
    table = pyarrow.table({"until": [datetime.datetime(9999, 12, 31)]})
    (row,) = printed(trainer, helper, table, use_deprecated_int96_timestamps=True)
    assert row["until"].startswith("9999-12-31 00:00:00")


@pytest.mark.usefixtures("helper")
def test_damaged_file_is_refused(trainer):
    whole = mixed_frame(300).to_parquet(write_page_checksum=True, compression=None)
    config = trainer.config(data={"train": "train.parquet"}, train=TRAIN)
    for damaged in (whole[:-100], whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]):
        (trainer.folder / "train.parquet").write_bytes(damaged)
        assert "train.parquet: cannot read as Parquet" in trainer.error("train", config, code=3)
    assert not (trainer.folder / "model.bin").exists()


def test_absent_helper_is_named_with_the_remedy(trainer):
    mixed_frame(10).to_parquet(trainer.folder / "train.parquet")
    config = trainer.config(data={"train": "train.parquet"})
    message = trainer.error("train", config, code=3, env={"TRAINER_PARQUET": "absent/trainer-parquet"})
    assert "trainer-parquet" in message and "scripts/build-parquet.sh" in message
