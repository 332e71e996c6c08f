"""Derived features: what they are, that prediction gives what training saw, and that no label leaks through them."""

import csv
import json
import math

import numpy as np
import pytest
from preset_tables import noise_columns, shop_columns, write_shops

DERIVED = {"text": ["note"], "target_statistics": ["shop", ["day", "town"]]}
QUICK = {"num_iterations": 40, "learning_rate": 0.25, "num_leaves": 8}


def measured(trainer, data):
    return next(iter(json.loads(trainer.run("eval", "model.bin", data).stdout)["metrics"].values()))


def test_predict_derives_from_the_raw_file_what_training_saw(trainer):
    write_shops(trainer)
    plain = trainer.train(data={"test": "test.csv", "ignore": ["note"]}, train=QUICK)["metrics"]["test"]["l2"]
    metrics = trainer.train(data=DERIVED | {"test": "test.csv"}, train=QUICK, output={"report": "report.html"})
    assert metrics["metrics"]["test"]["l2"] < 0.6 * plain
    assert measured(trainer, "test.csv")["l2"] == pytest.approx(metrics["metrics"]["test"]["l2"], rel=1e-12)
    names = {"note.words", "shop.effect", "day*town.effect"}
    assert names <= {feature["name"] for feature in trainer.inspect()["features"]}
    assert "derived from day, town" in trainer.run("inspect", "model.bin").stdout
    assert b"day*town.effect" in trainer.bytes("report.html")
    assert shop_columns(1500, 1)["note"][0].encode() not in trainer.bytes()

    trainer.table(
        "new.csv",
        {
            "note": ["", "unheard of"],
            "town": ["t1", "new"],
            "b": [0, 0],
            "a": [0, None],
            "day": [None, 77],
            "shop": [None, "new"],
        },
    )
    assert all(abs(value) < 2 for value in trainer.predictions("new.csv"))
    reasons = trainer.predict("test.csv", "--reasons", 2)
    assert {"note", "shop", "town"} <= {*reasons["reason_1"], *reasons["reason_2"]} <= set(shop_columns(1, 1))
    assert "shop.effect" in trainer.run("export", "model.bin", "--format", "lightgbm", "-o", "model.txt").stderr
    assert "derived" in trainer.error("train", trainer.config(train={"input_model": "model.bin"}), code=2)

    metrics = trainer.train(data=DERIVED | {"ignore": ["day*town.effect"]}, train=QUICK)
    assert set(metrics["recipe"]["features"]) & names == names - {"day*town.effect"}


def test_the_statistics_of_a_column_share_its_levels(trainer):
    write_shops(trainer, 3000)
    copies = []
    for statistics in (["shop"], ["shop", ["town", "day"], ["shop", "day"], ["shop", "town"]]):
        data = {"ignore": ["note"], "target_statistics": statistics, "test": "test.csv"}
        metrics = trainer.train(data=data, train=QUICK)
        assert measured(trainer, "test.csv")["l2"] == pytest.approx(metrics["metrics"]["test"]["l2"], rel=1e-12)
        copies.append(trainer.bytes().count(b"s149"))
    assert {"shop.effect", "shop*day.effect", "shop*town.effect"} <= set(metrics["recipe"]["features"])
    assert copies[0] == copies[1] > 0


def test_a_baseline_with_derived_features_scores_as_it_did(trainer):
    write_shops(trainer, 600)
    first = trainer.train(data=DERIVED | {"test": "test.csv"}, train=QUICK)["metrics"]["test"]["l2"]
    gates = [{"metric": "l2", "baseline": "model.bin", "max_regression": 100}]
    metrics = trainer.train(data={"test": "test.csv", "ignore": ["note"]}, train=QUICK | {"bags": 2}, gates=gates)
    assert [gate["on"] for gate in metrics["gates"]] == ["valid", "test"]
    assert metrics["gates"][1]["baseline_value"] == pytest.approx(first, rel=1e-12)


def test_a_nearly_unique_column_gets_no_statistic(trainer):
    trainer.table("train.csv", noise_columns(300))
    data = {"categorical": ["id"], "features": ["id", "small"], "target_statistics": ["id"]}
    metrics = trainer.train(data=data, train=QUICK)
    assert any("no target statistic" in warning for warning in metrics["warnings"])
    assert b"row-77" not in trainer.bytes()


@pytest.fixture(scope="module")
def noise(module_trainer):
    module_trainer.table("train.csv", noise_columns(20000))
    return module_trainer


NOISE = {"categorical": ["id", "level"], "text": ["note"], "target_statistics": ["level", "small"]}
# With no rule to stop it, a model that can see labels in its features learns them.
GREEDY = {"objective": "binary", "metric": "auc", "num_iterations": 8, "learning_rate": 0.5, "num_leaves": 6}


def assert_chance(auc, row_count):
    assert abs(auc - 0.5) < 4 / math.sqrt(3 * row_count)


@pytest.mark.parametrize(
    ("data", "train"),
    [
        ({"valid_fraction": 0.3}, {"refit": True}),
        ({}, {"bags": 2}),
        ({"target_statistics": "auto"}, {"preset": "best"}),
    ],
)
def test_train_finds_nothing_in_a_shuffled_label(noise, data, train):
    metrics = noise.train(data=NOISE | data | {"test_fraction": 0.1}, train=GREEDY | train)
    for name in ("valid", "test"):
        assert_chance(metrics["metrics"][name]["auc"], metrics["data"][name]["rows"])
    # Nor did a training row's own label reach its features: the model would then know its rows at prediction.
    gains = {feature["name"]: feature["gain"] for feature in noise.inspect()["features"]}
    assert sum(gains.values()) < 1000


def test_cv_and_tune_find_nothing_in_a_shuffled_label(noise):
    config = noise.config(data=NOISE, train=GREEDY, search={"trials": 2, "lambda_l2": [0, 1]})
    assert_chance(json.loads(noise.run("cv", config, "--folds", 2).stdout)["metrics"]["auc"]["mean"], 20000)
    assert_chance(json.loads(noise.run("tune", config, "--folds", 2).stdout)["value"], 20000)


@pytest.mark.parametrize("train", [QUICK, QUICK | {"preset": "good", "num_iterations": 5}])
def test_a_fold_is_predicted_without_its_own_labels(trainer, train):
    def out_of_fold(columns):
        trainer.table("train.csv", columns)
        trainer.run("cv", trainer.config(data=DERIVED, train=train), "--folds", 2, "-o", "folds.csv")
        with open(trainer.folder / "folds.csv", newline="") as file:
            rows = list(csv.DictReader(file))
        return np.array([row["fold"] == "1" for row in rows]), np.array([float(row["prediction"]) for row in rows])

    columns = shop_columns(600, 1)
    first, before = out_of_fold(columns)
    _, after = out_of_fold(columns | {"y": np.where(first, -columns["y"], columns["y"])})
    assert before[first].tolist() == after[first].tolist()
    assert before[~first].tolist() != after[~first].tolist()


def test_in_time_order_a_statistic_sees_earlier_rows_only(trainer):
    """Each level has one day and one label, so it tells all about its own day, and nothing about a later one."""
    level = np.repeat(np.arange(200), 10)
    labels = np.random.default_rng(0).normal(size=200)[level].round(3)
    trainer.table("train.csv", {"day": level, "level": [f"l{value}" for value in level], "y": labels})
    data = {"features": ["level"], "target_statistics": ["level"]}
    assert trainer.train(data=data, train=QUICK)["recipe"]["features"][0] == "level.effect"
    assert trainer.train(data=data | {"time": "day"}, train=QUICK)["recipe"]["features"] == []
