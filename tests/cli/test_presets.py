"""One command to a model: the presets, their bytes, their checkpoint, and the search without ranges."""

import csv
import json
import signal
import subprocess
import time

import numpy as np
import pytest
from loop_tables import noisy_columns, write_noisy
from preset_tables import shop_columns, write_shops

SHORT = ["--set=train.num_iterations=12", "--set=train.learning_rate=0.4"]
ONE_COMMAND = ["train", "train.csv", "--label", "y", "--backend", "cpu"]


def test_one_command_beats_the_plain_draft_and_init_gives_its_bytes(trainer):
    write_shops(trainer)
    trainer.write("plain.toml", trainer.run("init", "train.csv", "--label", "y").stdout)
    trainer.run("train", "plain.toml", "--test", "test.csv")
    plain = trainer.json("metrics.json")["metrics"]["test"]["rmse"]

    said = trainer.run(*ONE_COMMAND, "--test", "test.csv", "--strict").stderr
    metrics, model = trainer.json("metrics.json"), trainer.bytes()
    assert metrics["metrics"]["test"]["rmse"] < 0.6 * plain
    assert {"shop.effect", "note.words", "day*town.effect"} <= set(metrics["recipe"]["features"])
    assert all(word in said for word in ("chose", "constant", "before the refit"))
    assert len(said.splitlines()) < 20 and said.count("train.csv: UTF-8") == 1
    evaluated = json.loads(trainer.run("eval", "model.bin", "test.csv").stdout)["metrics"]
    assert next(iter(evaluated.values()))["l2"] ** 0.5 == pytest.approx(metrics["metrics"]["test"]["rmse"], rel=1e-9)

    trainer.write("config.toml", trainer.run("init", "train.csv", "--label", "y", "--preset", "good").stdout)
    trainer.run("train", "config.toml", "--threads", 1, "--backend", "cpu")
    assert trainer.bytes() == model


def test_best_is_one_model_with_the_same_bytes_everywhere(trainer, vulkan):
    columns = shop_columns(400, 1)
    trainer.table("train.csv", columns | {"y": np.array(["low", "mid", "top"])[np.digitize(columns["y"], [-1, 1])]})
    command = [*ONE_COMMAND[:4], "--preset", "best", "--set=train.num_iterations=3", "--set=data.valid_fraction=0.3"]
    models = set()
    for flags in (["--backend=cpu", "--threads=1"], ["--backend=cpu", "--threads=3"], ["--backend=vulkan"]):
        trainer.run(*command, *flags)
        models.add(trainer.bytes())
    assert len(models) == 1
    members = trainer.json("metrics.json")["recipe"]["members"]
    assert sum(member["weight"] for member in members) == pytest.approx(1)


def test_best_blends_every_sound_finalist_within_its_trees(trainer):
    """With no noise to stop them, the candidates take more rounds than a model may have."""
    x = np.random.default_rng(3).uniform(-3, 3, (2, 1200)).round(3)
    trainer.table("train.csv", {"a": x[0], "b": x[1], "y": (np.sin(3 * x[0]) * np.cos(3 * x[1])).round(4)})
    keys = ["--set=data.valid_fraction=0.3", "--set=train.early_stopping_round=200", "--set=train.max_bin=31"]
    trainer.run(*ONE_COMMAND, "--preset", "best", *keys)
    recipe = trainer.json("metrics.json")["recipe"]
    least = min(trial["value"] for trial in recipe["tried"])
    assert all(trial["weight"] > 0 for trial in recipe["tried"] if trial["value"] < 1.1 * least)
    assert max(member["learning_rate"] for member in recipe["members"]) > 0.15
    for member in recipe["members"]:
        assert member["learning_rate"] <= 0.3
        assert member["rounds"] <= round(5000 * member["weight"]) or member["learning_rate"] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("key", "tried"),
    [("seed=1", True), ("data_sample_strategy=goss", False), ("multi_strategy=one_output_per_tree", False)],
)
def test_best_tries_shared_trees_for_several_classes_where_the_keys_allow(trainer, key, tried):
    columns = noisy_columns(300, 1)
    trainer.table("train.csv", columns | {"y": np.array(["low", "mid", "top"])[np.digitize(columns["y"], [1, 2])]})
    trainer.run(*ONE_COMMAND, "--preset", "best", *SHORT, f"--set=train.{key}")
    names = [trial["name"] for trial in trainer.json("metrics.json")["recipe"]["tried"]]
    assert any(name.endswith("shared") for name in names) == tried


def test_a_tiny_table_gets_a_larger_penalty_and_no_pairs_on_a_few_rare_rows(trainer):
    """The rare rows do share their levels here, and a table with more of them shows that they would be found."""
    names = {}
    for rows in (250, 2500):
        a, b = np.random.default_rng(0).integers(0, 6, (2, rows))
        trainer.table("train.csv", {"a": a, "b": b, "y": ((a + b) % 6 == 0).astype(int)})
        trainer.run(*ONE_COMMAND, "--set=train.num_iterations=1")
        names[rows] = [trial["name"] for trial in trainer.json("metrics.json")["recipe"]["tried"]]
        assert trainer.inspect()["parameters"]["lambda_l2"] == max(1, 1000 / rows)
    assert "columns + pairs" in names[2500]
    assert "columns + pairs" not in names[250] and "columns, extra trees" in names[250]


def test_a_short_fit_is_refitted_in_smaller_steps(trainer):
    write_noisy(trainer, 300)
    trainer.run(*ONE_COMMAND, "--set=data.valid_fraction=0.2")
    metrics = trainer.json("metrics.json")
    (member,) = metrics["recipe"]["members"]
    assert member["learning_rate"] == pytest.approx(0.15 / 3)
    assert member["rounds"] == pytest.approx(3 * 1.15 * metrics["best_iteration"], abs=1)


def test_the_scores_of_several_classes_are_softened_by_what_held_out_rows_show(trainer):
    for name, seed in (("train.csv", 1), ("held.csv", 2)):
        columns = noisy_columns(400, seed)
        trainer.table(name, columns | {"y": np.array(["low", "mid", "top"])[np.digitize(columns["y"], [1, 2])]})
    overfit = ["data.valid=held.csv", "train.refit=false", "train.early_stopping_round=0", "train.num_iterations=30"]
    trainer.run(*ONE_COMMAND, "--set=train.learning_rate=0.5", *(f"--set={key}" for key in overfit))
    metrics = trainer.json("metrics.json")
    assert 0.69 < metrics["recipe"]["sharpness"] < 1
    (reported,) = (values["multi_logloss"] for values in metrics["metrics"].values())
    assert reported < min(trial["value"] for trial in metrics["recipe"]["tried"])
    (evaluated,) = json.loads(trainer.run("eval", "model.bin", "held.csv").stdout)["metrics"].values()
    assert evaluated["multi_logloss"] == pytest.approx(reported, rel=1e-9)


def test_a_key_that_is_set_wins_and_constraints_hold(trainer):
    write_shops(trainer, 600)
    keys = [
        "train.num_leaves=3",
        "train.refit=false",
        "train.monotone_constraints={b=1}",
        "data.target_statistics=false",
    ]
    trainer.run(*ONE_COMMAND, "--preset", "best", *SHORT, *(f"--set={key}" for key in keys))
    recipe = trainer.json("metrics.json")["recipe"]
    assert {(member["num_leaves"], member["learning_rate"]) for member in recipe["members"]} == {(3, 0.4)}
    assert not recipe["refit"]
    assert not any(name.endswith((".effect", ".count")) for name in recipe["features"])
    row = {name: [values[1]] * 20 for name, values in shop_columns(2, 1).items()}
    trainer.table("sweep.csv", row | {"b": np.linspace(-3, 3, 20)})
    assert (np.diff(trainer.predictions("sweep.csv")) >= 0).all()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_preset_resumes_to_the_same_bytes(trainer, stop):
    write_shops(trainer, 600)
    command = [*ONE_COMMAND, "--preset", "best", "--set=train.num_iterations=40", "--set=output.checkpoint_every=5"]
    checkpoint = trainer.folder / "model.bin.checkpoint"
    with subprocess.Popen([trainer.program, *command], cwd=trainer.folder, stderr=subprocess.PIPE) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(stop)
        process.communicate()
    assert not (trainer.folder / "model.bin").exists()
    assert "num_leaves" in trainer.error(*command, "--resume", "--set=train.num_leaves=5", code=2)
    trainer.run(*command, "--resume")
    assert trainer.json("metrics.json")["resumed_from"] > 0
    resumed = trainer.bytes()
    trainer.run(*command)
    assert trainer.bytes() == resumed


def test_out_of_time_there_is_a_model_and_resume_finishes_it(trainer):
    write_shops(trainer, 400)
    trainer.run(*ONE_COMMAND, *SHORT)
    whole = trainer.bytes()
    trainer.run(*ONE_COMMAND, *SHORT, "--test", "test.csv", "--set=train.max_seconds=1e-9")
    metrics = trainer.json("metrics.json")
    assert not metrics["recipe"]["refit"]
    assert metrics["metrics"]["test"]["rmse"] < metrics["constant"]["test"]["rmse"]
    trainer.run(*ONE_COMMAND, *SHORT, "--resume")
    assert trainer.bytes() == whole


def test_ranking_has_presets(trainer):
    columns = noisy_columns(900, 1)
    trainer.table("train.csv", columns | {"y": np.digitize(columns["y"], [1, 2, 3]), "query": np.arange(900) % 60})
    trainer.run(*ONE_COMMAND, "--group", "query", "--preset", "best", *SHORT)
    metrics = trainer.json("metrics.json")
    assert metrics["objective"] == "lambdarank"
    assert metrics["metrics"]["valid"]["ndcg@10"] > metrics["constant"]["valid"]["ndcg@10"] + 0.1


def test_tables_at_the_edge_get_a_model_or_a_clear_error(trainer):
    x = list(range(30))
    trainer.table("train.csv", {"x": x, "y": ["one"] * 30})
    assert "--label" in trainer.error("train", "train.csv", code=2)
    assert "one value" in trainer.error(*ONE_COMMAND, code=3)
    trainer.table("train.csv", {"x": x, "y": ["low"] * 15 + ["high"] * 14 + ["alone"]})
    trainer.run(*ONE_COMMAND, *SHORT)
    assert trainer.predict("train.csv")["prediction"][:28:9] == ["low", "low", "high", "high"]
    trainer.table("train.csv", {"x": x, "y": ["no"] * 29 + ["yes"]})
    assert 'all of the class "no"' in trainer.error(*ONE_COMMAND, "--strict", code=3)
    trainer.table("train.csv", {"x": x[:6], "y": list("abcdef")})
    assert "too few rows" in trainer.error(*ONE_COMMAND, code=3)


def trials_of(trainer):
    with open(trainer.folder / "trials.csv", newline="") as file:
        return [{key: cell for key, cell in row.items() if key != "seconds"} for row in csv.DictReader(file)]


def test_tune_needs_no_ranges_resumes_and_writes_the_best_model(trainer):
    write_noisy(trainer, 300)
    config = trainer.config(train={"learning_rate": 0.3, "num_iterations": 80, "early_stopping_round": 12})
    command = ["tune", config, "--folds", 2, "--set=search.trials=8"]
    result = json.loads(trainer.run(*command).stdout)
    trials, model = trials_of(trainer), trainer.bytes()
    assert (result["folds"], result["model"], len(trials)) == (2, "model.bin", 8)
    assert [trial["num_leaves"] for trial in trials[:3]] == ["40", "6", "64"]
    trainer.run("train", "best.toml", "--strict")
    assert trainer.bytes() == model

    trainer.run(*command, "--set=search.max_seconds=1e-9", "--threads=1")
    assert len(trials_of(trainer)) < 8
    assert "search.seed" in trainer.error(*command, "--resume", "--set=search.seed=1", code=2)
    assert "resuming" in trainer.run(*command, "--resume").stderr
    assert (trials_of(trainer), trainer.bytes()) == (trials, model)
