"""Refits, bags, the held-out test share, and the parts of dates."""

import json

import numpy as np
import pytest
from loop_tables import noisy_columns, write_noisy

STOPPED = {"num_iterations": 300, "early_stopping_round": 5, "num_leaves": 6, "learning_rate": 0.3}


def rmse(predictions, labels):
    return float(np.sqrt(np.mean((np.array(predictions) - np.array(labels, float)) ** 2)))


def test_a_refit_is_the_model_of_all_the_rows(trainer):
    write_noisy(trainer, 800)
    data = {"valid_fraction": 0.2, "test": "valid.csv"}
    run = trainer.run("train", trainer.config(data=data, train=STOPPED | {"refit": True}, output={"summary": "s.md"}))
    metrics = trainer.json("metrics.json")
    rounds = metrics["recipe"]["members"][0]["rounds"]
    assert rounds == round(1.15 * metrics["best_iteration"])
    assert metrics["recipe"]["measured_before_refit"] == ["valid"]
    assert "before the refit" in run.stderr
    assert b"before the refit" in trainer.bytes("s.md")
    assert metrics["metrics"]["valid"]["l2"] == pytest.approx(min(metrics["history"]["valid"]["l2"]), rel=1e-4)
    refitted = trainer.predictions("valid.csv")

    plain = trainer.train(
        data={"test": "valid.csv"}, train=STOPPED | {"num_iterations": rounds, "early_stopping_round": 0}
    )
    assert trainer.predictions("valid.csv") == refitted
    assert plain["metrics"]["test"] == metrics["metrics"]["test"]


def test_a_refit_takes_validation_tables_whose_rows_break_a_bundle(trainer):
    def columns(row_count, seed, overlap):
        table = noisy_columns(row_count, seed)
        hot = np.arange(row_count) % 20
        flags = {f"hot{flag}": ((hot == flag) | (overlap & (hot == 9))).astype(int) for flag in range(4)}
        return table | flags | {"y": table["y"] + 9 * flags["hot1"] * flags["hot2"] + 3 * flags["hot3"]}

    trainer.table("train.csv", columns(600, 1, False))
    trainer.table("valid.csv", valid := columns(400, 2, True))
    models = []
    for bundles in (True, False):
        train = {
            "num_iterations": 30,
            "learning_rate": 0.3,
            "min_data_in_leaf": 5,
            "refit": True,
            "enable_bundle": bundles,
        }
        metrics = trainer.train(data={"valid": "valid.csv"}, train=train)
        models.append(trainer.predictions("valid.csv"))
    assert models[0] == models[1]
    assert metrics["recipe"]["refit_rows"] == 1000
    assert rmse(models[0], valid["y"]) ** 2 < metrics["metrics"]["valid"]["l2"] / 2


def test_bags_are_one_model_and_are_measured_out_of_fold(trainer):
    write_noisy(trainer, 800)
    gates = [{"metric": "rmse", "max": 100}]
    metrics = trainer.train(data={"test": "valid.csv"}, train=STOPPED | {"bags": 4}, gates=gates)
    members = metrics["recipe"]["members"]
    assert [member["weight"] for member in members] == [0.25] * 4
    assert len({member["rounds"] for member in members}) > 1
    assert metrics["data"]["valid"]["rows"] == 800
    assert {gate["on"] for gate in metrics["gates"]} == {"valid", "test"}
    on = {name: json.loads(trainer.run("eval", "model.bin", f"{name}.csv").stdout) for name in ("train", "valid")}
    values = {name: next(iter(result["metrics"].values()))["l2"] for name, result in on.items()}
    assert values["valid"] == pytest.approx(metrics["metrics"]["test"]["l2"], rel=1e-12)
    assert values["train"] < 0.9 * metrics["metrics"]["valid"]["l2"]
    assert "too few rows" in trainer.error(
        "train", trainer.table("few.csv", {"a": [1, 2, 3], "y": [1.5, 2, 4]}), "--label", "y", code=3
    )


@pytest.mark.parametrize("refit", [False, True])
def test_the_test_share_is_the_newest_and_never_trains(trainer, refit):
    day = np.random.default_rng(0).permutation(1000)
    data = {"time": "day", "time_features": True, "valid_fraction": 0.2, "test_fraction": 0.1}
    models = []
    for late in (0.5, 5000):
        trainer.table("train.csv", {"day": day, "y": day + np.where(day >= 900, late, 0.5)})
        metrics = trainer.train(data=data, train={"num_iterations": 40, "learning_rate": 0.3, "refit": refit})
        models.append(trainer.bytes())
    assert models[0] == models[1]
    assert {name: entry["rows"] for name, entry in metrics["data"].items()} == {"train": 700, "valid": 200, "test": 100}
    assert max(trainer.predictions("train.csv")) == pytest.approx(890 if refit else 690, abs=12)


def monthly_sales(years, seed):
    draw = np.random.default_rng(seed)
    months = np.repeat(np.array(list(years))[:, None] * 12 + np.arange(12), 8)
    y = 1000 * (months - 2010 * 12) + 60000 * np.sin(months % 12 / 12 * 2 * np.pi) + draw.normal(0, 3000, len(months))
    return {
        "date": [f"{month // 12}-{month % 12 + 1:02}-01" for month in months],
        "shop": draw.integers(0, 8, len(months)),
        "y": y,
    }


def test_a_draft_in_time_order_keeps_the_calendar_and_the_newest_rows(trainer):
    trainer.table("sales.csv", monthly_sales(range(2010, 2020), 1))
    trainer.table("next.csv", later := monthly_sales([2020], 2))
    trainer.write("config.toml", trainer.run("init", "sales.csv", "--label", "y", "--time", "date").stdout)
    errors = []
    for unset in ([], ["--unset=train.refit"], ["--unset=data.time_features"]):
        trainer.run("train", "config.toml", *unset)
        errors.append(rmse(trainer.predictions("next.csv"), later["y"]))
    assert errors[0] < 16000
    assert 2 * errors[0] < errors[1] < errors[2]


def test_the_parts_of_a_date_go_by_name(trainer):
    trainer.table("train.csv", monthly_sales(range(2010, 2013), 1))

    def features(**data):
        trainer.train(data=data, train={"num_iterations": 2})
        return [feature["name"] for feature in trainer.inspect()["features"]]

    assert features(features=["shop", "date.month"]) == ["date.month", "shop"]
    assert features(ignore=["date.instant", "date.hour", "date.day"]) == ["date.month", "date.weekday", "shop"]
    assert features(time="date", features=["date.month"]) == ["date.month"]
    assert "does not hold dates" in trainer.error("train", trainer.config(data={"ignore": ["shop.month"]}), code=2)
