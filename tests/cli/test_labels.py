"""Several labels in one model, and trees that all outputs share."""

import json

import numpy as np
import onnxruntime
import pytest
from sklearn.metrics import log_loss

NUMBERS, ANSWERS = ["tiny", "far", "plain"], ["up", "left"]
FEATURES = {"features": ["a", "b"]}
SHORT = {"num_iterations": 12, "num_leaves": 8, "learning_rate": 0.4}
SHARED = {"multi_strategy": "multi_output_tree"}


def write_table(trainer, name="train.csv", seed=0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.random((3, 800)).round(2)
    columns = {
        "a": a,
        "b": b,
        "tiny": 1e-6 * (a + noise / 9),
        "far": 1e9 + 1e3 * (b + noise / 9),
        "plain": a * b + noise / 9 + 1,
        "up": np.where(a + noise / 4 > 0.7, "yes", "no"),
        "left": (b - noise / 4 < 0.1) * 1,
        "zone": np.where(a > 0.5, "north", "south"),
        "many": (a * 4.9).astype(int) * 4 + (b * 3.9).astype(int),
        "kind": (a * 4).astype(int) * 3 + (b * 2.9).astype(int),
    }
    trainer.table(name, columns)
    return columns


def outputs(trainer, labels, data="train.csv"):
    found = trainer.predict(data)
    assert list(found) == [f"prediction:{label}" for label in labels]
    return np.array(list(found.values()), dtype=float)


@pytest.mark.parametrize(
    "train",
    [
        {"objective": "regression"},
        {"objective": "regression_l1"},
        {"objective": "poisson"},
        {"objective": "binary", "is_unbalance": True},
    ],
)
def test_a_tree_for_each_label_fits_as_a_model_for_each_does(trainer, train):
    write_table(trainer)
    labels = ANSWERS if train["objective"] == "binary" else NUMBERS
    trainer.train(data={"label": labels, **FEATURES}, train=SHORT | train)
    for label, together in zip(labels, outputs(trainer, labels), strict=True):
        trainer.train(data={"label": label, **FEATURES}, train=SHORT | train)
        alone = np.array(trainer.predictions("train.csv"))
        # Each output has its own draws for rounding.
        assert np.abs(together - alone).mean() < 0.05 * alone.std()


@pytest.mark.parametrize("strategy", [{}, SHARED])
def test_metrics_are_the_mean_over_the_labels_everywhere(trainer, strategy):
    write_table(trainer)
    valid = write_table(trainer, "valid.csv", 1)
    data, gates = {"label": ANSWERS, "valid": "valid.csv", **FEATURES}, [{"metric": "auc", "min": 0.9}]
    result = trainer.train("--strict", data=data, train=SHORT | strategy, gates=gates, output={"report": "r.html"})
    up, left = outputs(trainer, ANSWERS, "valid.csv")
    expected = pytest.approx((log_loss(valid["up"] == "yes", up) + log_loss(valid["left"], left)) / 2)
    assert result["metrics"]["valid"]["binary_logloss"] == expected
    assert result["history"]["valid"]["binary_logloss"][-1] == expected
    assert (
        json.loads(trainer.run("eval", "model.bin", "valid.csv").stdout)["metrics"]["eval"]["binary_logloss"]
        == expected
    )
    assert "binary_logloss" in trainer.run("cv", "config.toml", "--folds", 2).stdout

    trainer.run("export", "model.bin", "--format", "onnx", "-o", "model.onnx")
    inputs = {name: valid[name][:, None] for name in "ab"}
    (found,) = onnxruntime.InferenceSession(trainer.folder / "model.onnx").run(["prediction"], inputs)
    assert found == pytest.approx(np.column_stack([up, left]))
    assert "several labels" in trainer.error("export", "model.bin", "--format", "lightgbm", "-o", "m.txt", code=2)


def test_a_shared_tree_has_one_shape_and_serves_labels_of_any_unit(trainer):
    columns = write_table(trainer)
    trainer.train(data={"label": NUMBERS, **FEATURES}, train=SHORT | SHARED | {"num_iterations": 30})
    for label, found in zip(NUMBERS, outputs(trainer, NUMBERS), strict=True):
        assert np.std(found - columns[label]) < 0.2 * np.std(columns[label])
    leaves = trainer.predict("train.csv", "--leaf")
    assert leaves["leaf_0"] == leaves["leaf_1"] == leaves["leaf_2"] != leaves["leaf_3"]


@pytest.mark.parametrize("more", [{}, {"linear_tree": True}])
def test_bags_and_a_refit_keep_every_label_and_presets_refuse_them(trainer, more):
    columns = write_table(trainer)
    data = {"label": NUMBERS, **FEATURES}
    for ensemble in ({"bags": 2}, {"refit": True}):
        trainer.train(data=data | {"valid_fraction": 0.2}, train=SHORT | more | ensemble)
        for label, found in zip(NUMBERS, outputs(trainer, NUMBERS), strict=True):
            assert np.sqrt(np.mean((found - columns[label]) ** 2)) < 0.2 * np.std(columns[label])
    assert "preset" in trainer.error("train", trainer.config(data=data, train={"preset": "good"}), code=2)


def test_bags_of_shared_trees_resume(trainer):
    write_table(trainer)
    config = trainer.config(data={"label": NUMBERS, **FEATURES}, train=SHORT | SHARED | {"bags": 2})
    trainer.run("train", config)
    whole = trainer.bytes()
    trainer.run("train", config, "--set=train.max_seconds=1e-9")
    trainer.run("train", config, "--resume")
    assert trainer.json("metrics.json")["resumed_from"] > 0
    assert trainer.bytes() == whole


def test_the_report_draws_each_label(trainer):
    write_table(trainer)
    trainer.train(data={"label": NUMBERS, "features": ["zone", "b"]}, train=SHORT, output={"report": "r.html"})
    effects = trainer.bytes("r.html").decode().partition("How the raw score changes")[2]
    assert all(name in effects for name in [*NUMBERS, "north"])


def test_words_in_any_label_make_all_of_them_answers(trainer):
    write_table(trainer)
    assert trainer.train(data={"label": ANSWERS[::-1], **FEATURES}, train=SHORT)["objective"] == "binary"


def test_a_second_label_on_the_command_line_is_not_passed_over(trainer):
    write_table(trainer)
    assert "data.label" in trainer.error("init", "train.csv", "--label=far", "--label=plain", "--strict", code=2)


def test_the_cap_on_leaves_does_not_shape_a_shared_tree(trainer):
    write_table(trainer)
    shapes = []
    for cap in (0, 0.5):
        train = {"objective": "multiclass", "num_iterations": 1, "max_delta_step": cap, **SHARED}
        trainer.train(data={"label": "many", **FEATURES}, train=train)
        shapes.append(trainer.predict("train.csv", "--leaf")["leaf_0"])
    assert shapes[0] == shapes[1]


@pytest.mark.parametrize(
    ("data", "train"),
    [
        ({"label": NUMBERS}, {}),
        ({"label": ANSWERS}, SHARED),
        ({"label": "plain"}, {"linear_tree": True}),
        ({"label": "plain", "event": "left"}, {"objective": "aft", "metric": "concordance"}),
    ],
)
def test_tuning_writes_the_model_of_its_best_config(trainer, data, train):
    write_table(trainer)
    config = trainer.config(data=data | FEATURES, train=train | {"num_iterations": 5})
    trainer.run("tune", config, "--folds", 2, "--set=search.trials=3")
    tuned = trainer.bytes()
    trainer.run("train", "best.toml")
    assert trainer.bytes() == tuned


def test_classes_can_share_their_trees(trainer):
    columns = write_table(trainer)
    train = {"objective": "multiclass", "num_iterations": 40, "learning_rate": 0.3, "min_data_in_leaf": 5, **SHARED}
    trainer.train(data={"label": "kind", **FEATURES}, train=train)
    assert np.mean(np.array(trainer.predict("train.csv")["prediction"], dtype=int) == columns["kind"]) > 0.99


@pytest.mark.parametrize(
    ("label", "train"),
    [
        (NUMBERS, {"objective": "regression_l1"}),
        (NUMBERS, {"boosting": "dart", "skip_drop": 0, "drop_rate": 0.5, **SHARED}),
        ("kind", {"objective": "multiclass", "bagging_fraction": 0.7, "bagging_freq": 1, **SHARED}),
        ("many", {"objective": "multiclass", **SHARED}),
    ],
)
def test_the_bytes_are_the_same_on_vulkan_and_after_resuming(trainer, vulkan, label, train):
    write_table(trainer)
    data, train = {"label": label, **FEATURES}, SHORT | train | {"num_iterations": 4}
    trainer.train(data=data, train=train)
    expected = trainer.bytes()
    trainer.train("--resume", data=data, train=train | {"num_iterations": 2})
    trainer.train("--resume", data=data, train=train, device={"backend": "vulkan"})
    assert trainer.bytes() == expected


def test_a_missing_label_among_several_is_named_or_its_row_dropped(trainer):
    trainer.table("train.csv", {"x": range(50), "y": range(50), "z": [1, 2, None, *range(47)]})
    error = trainer.error("train", trainer.config(data={"label": ["y", "z"]}), code=3)
    assert 'line 4: the label "z" is missing' in error
    assert trainer.train(data={"label": ["y", "z"], "drop_unlabelled": True})["data"]["train"]["rows"] == 49


@pytest.mark.parametrize(
    ("label", "train", "code", "words"),
    [
        (["plain", "plain"], {}, 2, "twice"),
        (["up", "plain"], {}, 3, "yes and no"),
        (NUMBERS, {"objective": "mape"}, 2, "single label"),
        (ANSWERS, {"objective": "multiclass"}, 2, "single label"),
        (NUMBERS, {"objective": "huber", **SHARED}, 2, "objective huber"),
        (NUMBERS, {"monotone_constraints": {"a": 1}, **SHARED}, 2, "monotone_constraints"),
    ],
)
def test_what_several_labels_cannot_take_is_refused(trainer, label, train, code, words):
    write_table(trainer)
    assert words in trainer.error("train", trainer.config(data={"label": label, **FEATURES}, train=train), code=code)
