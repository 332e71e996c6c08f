"""Cross-validation and parameter search."""

import csv
import json
import signal
import statistics
import subprocess

import numpy as np
import pytest
from loop_tables import noisy_columns, write_noisy

QUICK = {"num_iterations": 6, "num_leaves": 8}
RANGES = {
    "learning_rate": {"min": 0.005, "max": 0.5, "log": True},
    "num_leaves": {"min": 2, "max": 16},
    "grow_policy": ["lossguide", "depthwise"],
}


def read_rows(trainer, name):
    with open(trainer.folder / name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def cross_validate(trainer, *arguments, **sections):
    """The printed result, and the out-of-fold columns."""
    result = json.loads(trainer.run("cv", trainer.config(**sections), "-o", "folds.csv", *arguments).stdout)
    rows = read_rows(trainer, "folds.csv")
    return result, {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}


def coarse_columns(row_count):
    """Every fold has every value, so bin edges do not depend on which rows they come from."""
    columns = noisy_columns(row_count, 1)
    return {name: np.floor(columns[name] * 8) for name in "abc"} | {"y": columns["y"]}


def test_each_fold_is_the_model_of_the_other_rows(trainer, backend):
    columns = coarse_columns(900)
    trainer.table("train.csv", columns)
    result, out = cross_validate(trainer, "--folds", 3, "--backend", backend, train=QUICK)
    assert out["row"].tolist() == list(range(1, 901))
    assert np.bincount(out["fold"].astype(int)).tolist() == [0, 300, 300, 300]
    losses = [np.mean((out["prediction"] - columns["y"])[out["fold"] == fold] ** 2) for fold in (1, 2, 3)]
    assert result["metrics"]["l2"]["folds"] == pytest.approx(losses, rel=1e-12)
    assert result["metrics"]["l2"]["mean"] == pytest.approx(statistics.mean(losses), rel=1e-12)
    assert result["metrics"]["l2"]["std"] == pytest.approx(statistics.stdev(losses), rel=1e-9)

    trainer.table("others.csv", {name: values[out["fold"] != 2] for name, values in columns.items()})
    trainer.train(data={"train": "others.csv"}, train=QUICK)
    held_out = out["fold"] == 2
    assert np.array(trainer.predictions("train.csv"))[held_out].tolist() == out["prediction"][held_out].tolist()


def test_classes_are_stratified(trainer):
    columns = noisy_columns(600, 1)
    labels = np.digitize(np.argsort(np.argsort(columns["y"])), [20, 200])
    trainer.table("train.csv", columns | {"y": labels})
    result, out = cross_validate(trainer, train=QUICK | {"objective": "multiclass"})
    assert result["method"] == "stratified"
    for fold in range(1, 6):
        assert np.bincount(labels[out["fold"] == fold]).tolist() == [4, 36, 80]
    assert out["p_0"] + out["p_1"] + out["p_2"] == pytest.approx(np.ones(600))


def test_groups_stay_whole_and_rows_keep_their_order(trainer):
    columns = noisy_columns(600, 1)
    queries = np.arange(600) % 30
    relevance = np.digitize(columns["y"], [1, 2, 3])
    trainer.table("train.csv", columns | {"y": relevance, "query": queries})
    result, out = cross_validate(trainer, data={"group": "query"}, train=QUICK | {"metric": "ndcg@5"})
    assert result["method"] == "grouped"
    assert len(set(zip(queries, out["fold"], strict=True))) == 30
    assert np.corrcoef(out["prediction"], relevance)[0, 1] > 0.5
    assert "groups" in trainer.error("cv", "config.toml", "--folds", 31, code=2)
    assert "--folds" in trainer.error("cv", "config.toml", "--folds", 1, code=2)


def test_in_time_order_no_fold_sees_its_future(trainer):
    day = np.random.default_rng(0).permutation(800)
    trainer.table("train.csv", {"day": day, "x": day, "y": day + 0.5})
    result, out = cross_validate(trainer, "--folds", 3, data={"time": "day"}, train={"num_iterations": 30})
    assert result["method"] == "chronological"
    days = day[out["row"].astype(int) - 1]
    assert sorted(days) == list(range(200, 800))
    assert (out["fold"] == days // 200).all()
    assert (out["prediction"] < 200 * out["fold"]).all()


@pytest.mark.parametrize("command", [["cv"], ["train", "--set", "data.valid_fraction=0.2"]], ids=["cv", "train"])
def test_groups_that_all_overlap_in_time_cannot_be_split_by_it(trainer, command):
    day, shop = np.divmod(np.arange(400), 20)
    trainer.table("train.csv", {"time": day + shop / 24, "shop": shop, "x": day, "y": day + 0.5})
    config = trainer.config(data={"time": "time", "group": "shop"}, train={"objective": "regression"})
    error = trainer.error(*command, config, code=2)
    assert "data.group" in error and "data.time" in error


def test_a_group_that_spans_a_cut_in_time_is_left_out(trainer):
    visit, step = np.divmod(np.arange(800), 4)
    time = visit + 0.5 * step  # each visit begins before the last has ended
    trainer.table("train.csv", {"time": time, "visit": visit, "x": visit, "y": time})
    sections = {"data": {"time": "time", "group": "visit"}, "train": {"objective": "regression", **QUICK}}
    out = cross_validate(trainer, "--folds", 3, "--strict", **sections)[1]
    assert sorted(set(visit[out["row"].astype(int) - 1])) == [number for number in range(50, 200) if number % 50]
    sets = trainer.train("--set", "data.valid_fraction=0.25", **sections)["data"]
    assert (sets["train"]["rows"], sets["valid"]["rows"]) == (600, 196)


def test_cv_stops_early_on_the_mean_over_folds(trainer):
    write_noisy(trainer, 600)
    train = {"num_iterations": 500, "early_stopping_round": 3, "num_leaves": 8}
    result, out = cross_validate(trainer, train=train)
    best = result["best_iteration"]
    assert 9 < best == result["iterations"] - 3
    fixed = {
        count: cross_validate(trainer, train=QUICK | {"num_iterations": count}) for count in range(best - 1, best + 4)
    }
    assert min(fixed, key=lambda count: fixed[count][0]["metrics"]["l2"]["mean"]) == best
    assert fixed[best][0]["metrics"] == result["metrics"]
    assert fixed[best][1]["prediction"].tolist() == out["prediction"].tolist()


def tune(trainer, *arguments, **search):
    sections = {"data": {"valid": "valid.csv"}, "train": {"num_iterations": 40}, "output": {"dir": "out"}}
    run = trainer.run("tune", trainer.config(search=RANGES | search, **sections), *arguments)
    trials = read_rows(trainer, "out/trials.csv")
    return json.loads(run.stdout), [{key: cell for key, cell in trial.items() if key != "seconds"} for trial in trials]


def test_the_best_config_trains_the_best_trial(trainer):
    write_noisy(trainer)
    result, trials = tune(trainer, trials=24)
    assert len(trials) == 24
    assert all(
        0.005 <= float(trial["learning_rate"]) <= 0.5 and 2 <= int(trial["num_leaves"]) <= 16 for trial in trials
    )
    assert 6 <= sum(float(trial["learning_rate"]) < 0.05 for trial in trials) <= 18
    assert {trial["grow_policy"] for trial in trials} == {"lossguide", "depthwise"}
    assert {trial["iterations"] for trial in trials if trial["status"] == "pruned"} <= {"5", "10", "20"}
    assert {trial["status"] for trial in trials} == {"complete", "pruned"}
    assert result["value"] == min(float(trial["l2"]) for trial in trials if trial["status"] == "complete")
    trainer.run("train", "out/best.toml")
    assert trainer.json("out/metrics.json")["history"]["valid"]["l2"][-1] == result["value"]
    assert {trial["status"] for trial in tune(trainer, trials=12, prune=False)[1]} == {"complete"}


def test_a_search_depends_only_on_its_seed(trainer, backend):
    write_noisy(trainer, 300)
    short = "--set=train.num_iterations=5"
    _, trials = tune(trainer, short, trials=6)
    assert tune(trainer, short, "--backend", backend, trials=2)[1] == trials[:2]
    assert tune(trainer, short, trials=2, seed=1)[1] != trials[:2]


def test_a_search_ends_on_its_time_budget_or_a_signal(trainer):
    write_noisy(trainer)
    # The budget waits for the first result, and then stops the trials that began beside it.
    rows = tune(trainer, trials=1000000, max_seconds=1e-9)[1]
    assert rows[0]["status"] == "complete"
    assert len(rows) < 1000
    (trainer.folder / "out/best.toml").unlink()
    command = [trainer.program, "tune", "config.toml", "--unset", "search.max_seconds"]
    with subprocess.Popen(command, cwd=trainer.folder, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "trial 2 " in line)
        process.terminate()
        process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert len(read_rows(trainer, "out/trials.csv")) >= 2
    assert "num_leaves" in (trainer.folder / "out/best.toml").read_text()


def test_what_cannot_be_searched_is_refused_by_name(trainer):
    write_noisy(trainer, 300)
    result, trials = tune(trainer, trials=6, boosting=["gbdt", "rf"])
    assert {(trial["boosting"], trial["status"] == "refused") for trial in trials} == {("gbdt", False), ("rf", True)}
    assert result["parameters"]["boosting"] == "gbdt"
    config = trainer.config(data={"valid": "valid.csv"}, search={"max_bin": [15, 63]})
    assert "max_bin" in trainer.error("tune", config, code=2)
    assert "--folds" in trainer.error("tune", trainer.config(search=RANGES), "--folds", 1, code=2)
