"""The boosting loop as users see it: early stopping, constraints, kinds of boosting and the choice of backend."""

import json

import numpy as np
import pytest
from loop_tables import noisy_columns, write_noisy

VALID = {"valid": "valid.csv"}
BAGGING = {"bagging_fraction": 0.6, "bagging_freq": 1}
KINDS = {
    "gbdt": {},
    "dart": {"boosting": "dart", "drop_rate": 0.2},
    "rf": {"boosting": "rf", **BAGGING},
    "quantile": {"objective": "quantile", "alpha": 0.7, "min_data_in_leaf": 3},
}
# Scores are whole steps, and the rounds' metrics are integer sums; eval works in doubles from the model.
STEPS = 1e-6


def evaluate(trainer, metric="l2"):
    return json.loads(trainer.run("eval", "model.bin", "valid.csv", "--metric", metric).stdout)["metrics"]["eval"][
        metric
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_the_saved_model_ends_at_the_best_round(trainer, kind):
    write_noisy(trainer, 400)
    train = {"num_iterations": 60, "early_stopping_round": 100, "learning_rate": 0.5, "metric": "l2", "num_leaves": 12}
    result = trainer.train(data=VALID, train=train | KINDS[kind])
    history = result["history"]["valid"]["l2"]
    assert result["iterations"] == len(history) == 60
    assert result["best_iteration"] == np.argmin(history) + 1 < 60
    assert f"leaf_{result['best_iteration'] - 1}" == list(trainer.predict("valid.csv", "--leaf"))[-1]
    assert evaluate(trainer) == pytest.approx(result["metrics"]["valid"]["l2"], rel=1e-9 if kind == "rf" else 1e-14)
    assert evaluate(trainer) == pytest.approx(min(history), rel=STEPS)


def test_only_the_chosen_validation_set_steers(trainer):
    valid = write_noisy(trainer)
    trainer.table("upside_down.csv", valid | {"y": -valid["y"]})
    train = {"num_iterations": 200, "early_stopping_round": 5}
    alone = trainer.train(data=VALID, train=train)
    assert alone["iterations"] == alone["best_iteration"] + 5 < 200
    model = trainer.bytes()

    data = {"valid": {"bad": "upside_down.csv", "good": "valid.csv"}, "test": "upside_down.csv"}
    result = trainer.train(data=data, train=train | {"early_stopping_set": "good"})
    assert set(result["history"]) == {"bad", "good", "test"}
    assert trainer.bytes() == model
    assert trainer.train(data=data, train=train)["best_iteration"] == 1
    error = trainer.error("train", "config.toml", "--set", "train.early_stopping_set=test", code=2)
    assert "early_stopping_set" in error

    result = trainer.train(data={"test": "upside_down.csv"}, train=train)
    assert result["best_iteration"] == 200
    assert sum("early_stopping_round" in warning for warning in result["warnings"]) == 1


def test_an_undefined_metric_stops_nothing(trainer):
    columns = noisy_columns(400, 1)
    trainer.table("train.csv", columns | {"y": (columns["y"] > 2).astype(int)})
    trainer.table("valid.csv", columns | {"y": [0] * 400})
    result = trainer.train(data=VALID, train={"metric": "auc", "num_iterations": 8, "early_stopping_round": 2})
    assert result["best_iteration"] == 8
    assert any("nothing to watch" in warning for warning in result["warnings"])


def test_a_model_without_splits_is_pointed_out(trainer):
    write_noisy(trainer, 30)
    assert any("min_data_in_leaf" in warning for warning in trainer.train()["warnings"])


@pytest.mark.parametrize(
    "more", [{}, {"use_quantized_grad": True, "path_smooth": 5}, KINDS["dart"], KINDS["rf"] | {"extra_trees": True}]
)
def test_sweeping_a_constrained_feature_never_turns_back(trainer, more):
    draw = np.random.default_rng(19)
    columns = noisy_columns(3000, 1)
    for name in "abc":
        columns[name] = np.where(draw.random(3000) < 0.15, None, columns[name])
    trainer.table("train.csv", columns)
    directions = {"a": 1, "b": 1, "c": -1}
    trainer.train(train={"monotone_constraints": directions, "num_leaves": 63, "num_iterations": 100} | more)
    for name, direction in directions.items():
        rows = {key: np.repeat(values[:60], 50) for key, values in columns.items()}
        trainer.table("sweep.csv", rows | {name: np.tile(np.linspace(-0.1, 1.1, 50), 60)})
        changes = direction * np.diff(np.reshape(trainer.predictions("sweep.csv"), (60, 50)))
        assert changes.min() >= 0
        assert changes.max() > 0


def test_every_way_of_growing_changes_the_trees_and_still_learns(trainer):
    valid = write_noisy(trainer)
    settings = [
        {},
        {"path_smooth": 20},
        {"extra_trees": True},
        {"extra_trees": True, "extra_seed": 1},
        {"feature_fraction": 0.5},
        {"feature_fraction_bynode": 0.5},
        {"feature_fraction_bynode": 0.5, "feature_fraction_seed": 1},
        {"grow_policy": "depthwise"},
        KINDS["dart"],
        KINDS["rf"],
    ]
    losses = [trainer.train(data=VALID, train={"num_leaves": 12} | more)["metrics"]["valid"]["l2"] for more in settings]
    assert len(set(losses)) == len(settings)
    assert max(losses) < 0.5 * np.var(valid["y"])


def test_depthwise_growth_fills_each_level_before_the_next(trainer):
    x = np.arange(200)
    trainer.table("train.csv", {"x": x, "y": x + 500 * (x < 16)})

    def leaves(**train):
        trainer.train(
            train={"num_iterations": 1, "min_data_in_leaf": 1, "min_data_in_bin": 1, "num_leaves": 16} | train
        )
        return trainer.predictions("train.csv")

    assert leaves(grow_policy="depthwise") == leaves(max_depth=4) != leaves()


def test_constraints_by_name_and_by_position_agree(trainer):
    write_noisy(trainer)

    def predictions(**train):
        trainer.train(train={"num_iterations": 10} | train)
        return trainer.predictions("valid.csv")

    by_name = predictions(monotone_constraints={"b": -1}, interaction_constraints=[["a", "c"], ["b"]])
    assert by_name == predictions(monotone_constraints=[0, -1, 0, 0], interaction_constraints=[[0, 2], [1]])
    assert by_name != predictions(interaction_constraints=[[0, 2], [1]])


def test_features_in_different_groups_only_add(trainer):
    valid = write_noisy(trainer)
    train = {"num_iterations": 10, "interaction_constraints": [["a", "b"], ["c", "kind"]]}
    trainer.train(train=train)

    def at(**values):
        columns = valid | {name: [value] * 500 for name, value in values.items()}
        return np.array(trainer.predictions(trainer.table("moved.csv", columns)))

    effect_of_a = at(a=0.9, c=0.1) - at(a=0.1, c=0.1)
    assert effect_of_a.min() > 0
    assert effect_of_a == pytest.approx(at(a=0.9, c=0.9) - at(a=0.1, c=0.9), abs=1e-12)


@pytest.mark.parametrize(
    ("train", "words"),
    [
        ({"monotone_constraints": {"d": 1}}, '"d", which is not a feature'),
        ({"monotone_constraints": [1, 0]}, "2 entries for the 4 features"),
        ({"monotone_constraints": {"kind": 1}}, '"kind" is categorical'),
        ({"interaction_constraints": [[0, 4]]}, "not a feature"),
    ],
)
def test_a_constraint_that_fits_no_feature_is_refused(trainer, train, words):
    write_noisy(trainer, 100)
    assert words in trainer.error("train", trainer.config(train=train), code=2)


def test_continuing_on_the_same_rows_equals_one_longer_run(trainer, backend):
    write_noisy(trainer)
    trainer.train(data=VALID, train={"num_iterations": 10, **BAGGING})
    whole = trainer.predictions("valid.csv")
    trainer.train(data=VALID, train={"num_iterations": 7, **BAGGING})
    train = {"num_iterations": 3, "input_model": "model.bin", **BAGGING}
    result = trainer.train(data=VALID, train=train, device={"backend": backend})
    assert trainer.predictions("valid.csv") == pytest.approx(whole, abs=STEPS)
    assert evaluate(trainer) == pytest.approx(result["metrics"]["valid"]["l2"], rel=STEPS)


def test_continuing_learns_new_data_under_the_same_objective(trainer):
    valid = write_noisy(trainer)
    trainer.train(output={"model": "old.bin"})
    columns = noisy_columns(1200, 3)
    trainer.table("train.csv", columns | {"y": columns["y"] + 5 * columns["b"]})
    trainer.table("valid.csv", valid | {"y": valid["y"] + 5 * valid["b"]})
    history = trainer.train(data=VALID, train={"input_model": "old.bin", "num_iterations": 40})["history"]["valid"][
        "l2"
    ]
    assert history[0] > 5
    assert evaluate(trainer) < 0.8
    error = trainer.error("train", "config.toml", "--set", "train.objective=huber", code=2)
    assert "regression, not huber" in error


def test_auto_keeps_a_small_job_on_the_cpu_without_loading_vulkan(trainer):
    write_noisy(trainer)
    log = trainer.run("train", trainer.config(device={"backend": "auto"}), env={"LD_DEBUG": "files"}).stderr
    assert "too small to repay" in log
    assert "libc.so" in log
    assert "libvulkan" not in log


def test_without_a_gpu_auto_says_why_and_vulkan_fails(trainer):
    write_noisy(trainer, 60000)
    train = {"num_iterations": 100000, "max_seconds": 0.001}
    config = trainer.config(train=train, device={"backend": "auto", "threads": 1})
    no_driver = {"VK_ICD_FILENAMES": "absent.json", "VK_DRIVER_FILES": "absent.json"}
    assert "Vulkan" in trainer.error("train", config, "--backend", "vulkan", code=4, env=no_driver)
    assert not (trainer.folder / "model.bin").exists()
    log = trainer.run("train", config, env=no_driver).stderr
    assert "no GPU is usable" in log or "no Vulkan driver" in log
    assert "cpu" in trainer.json("metrics.json")["device"].lower()
