"""What a release wrote opens whole. tests/stored/2 has a job for each optional part of the formats."""

import csv
import hashlib
import shutil
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[1] / "stored" / "2"
JOBS = sorted(config.stem for config in FOLDER.glob("*.toml"))


def numbers(columns):
    return {name: pytest.approx([float(cell) for cell in cells], rel=1e-12) for name, cells in columns.items()}


def assert_predicts_as_stored(trainer, name):
    with open(FOLDER / f"{name}.csv", newline="") as file:
        stored = {column: cells for column, *cells in zip(*csv.reader(file), strict=True)}
    found = trainer.predict("rows.csv", model=f"{name}.bin")
    assert {column: [float(cell) for cell in cells] for column, cells in found.items()} == numbers(stored)


@pytest.fixture
def stored(trainer):
    shutil.copytree(FOLDER, trainer.folder, dirs_exist_ok=True)
    return trainer


@pytest.mark.parametrize("name", JOBS)
def test_a_stored_model_predicts_the_same(stored, name):
    assert_predicts_as_stored(stored, name)


@pytest.mark.parametrize("name", JOBS)
def test_a_stored_checkpoint_gives_its_model(stored, name):
    (stored.folder / f"{name}.bin").unlink()
    stored.run("train", f"{name}.toml", "--resume", "--backend=cpu", f"--set=output.model={name}.bin")
    assert stored.json("metrics.json")["resumed_from"] >= 3
    assert_predicts_as_stored(stored, name)


def test_a_stored_dataset_trains_as_its_table(stored):
    (stored.folder / "table.csv").unlink()
    (stored.folder / "rates.bin").unlink()
    stored.run("train", "rates.toml", "--backend=cpu", "--set=data.train=rates.dataset", "--set=output.model=rates.bin")
    assert_predicts_as_stored(stored, "rates")


@pytest.mark.parametrize(
    ("label", "objective", "digest"),
    [("price", "regression", "4eee10ba487bd241"), ("cut", "multiclass", "dbc67d8028e5b87f")],
)
def test_a_config_of_the_first_release_gives_its_predictions(trainer, root, label, objective, digest):
    """The digests are of what commit 18b47d7 printed."""
    diamonds = root / "data" / "diamonds"
    sampling = {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction_bynode": 0.6}
    trainer.train(
        data={"train": diamonds / "train.csv.gz", "label": label},
        train={"objective": objective, "num_iterations": 20, **sampling},
    )
    printed = trainer.run("predict", "model.bin", diamonds / "valid.csv.gz", "--raw", text=False).stdout
    assert hashlib.sha256(printed).hexdigest().startswith(digest)
