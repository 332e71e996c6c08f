"""Exported models, run by the real LightGBM and onnxruntime."""

import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from model_sets import ALL_SETS, distance, find_set, made_set, numbers, outputs

EXPLAINED_ROWS = 300


@pytest.fixture(scope="module", params=ALL_SETS)
def trained(request, module_trainer):
    data = find_set(request, module_trainer)
    data.fit(module_trainer)
    return module_trainer, data, module_trainer.predict(data.valid, "--raw", "--leaf")


def to_lightgbm(trainer):
    trainer.run("export", "model.bin", "--format", "lightgbm", "-o", "model.txt")
    return lightgbm.Booster(model_file=trainer.folder / "model.txt")


def run_onnx(trainer, features, *flags):
    trainer.run("export", "model.bin", "--format", "onnx", "-o", "model.onnx", *flags)
    onnx.checker.check_model(trainer.folder / "model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(trainer.folder / "model.onnx", options)
    types = {"tensor(double)": np.float64, "tensor(float)": np.float32}
    inputs = {}
    for wanted in session.get_inputs():
        column = features[wanted.name]
        values = column.to_numpy(types[wanted.type]) if wanted.type in types else column.to_numpy(object, na_value="")
        inputs[wanted.name] = values.reshape(-1, 1)
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))


def walk_json(model, row):
    """The algorithm that docs/exports.md gives."""
    sums = [0.0] * model["trees_per_round"]
    for number, tree in enumerate(model["trees"]):
        place = 0 if tree["nodes"] else -1
        while place >= 0:
            node = tree["nodes"][place]
            feature = model["features"][node["feature"]]
            value = row[feature["name"]]
            if "left_categories" in node:
                left = value in [feature["categories"][index] for index in node["left_categories"]]
            else:
                left = node["missing_left"] if np.isnan(value) else value <= float(node["threshold"])
            place = node["left" if left else "right"]
        sums[number % len(sums)] += tree["leaves"][~place]["value"]
    return np.add(model["base_scores"], np.divide(sums, model["rounds"] if model["average"] else 1))


def test_lightgbm_predicts_the_same(trained):
    trainer, data, ours = trained
    booster, features = to_lightgbm(trainer), data.features(data.valid)
    assert distance(outputs(ours), booster.predict(features, num_threads=1)) < 1e-9
    assert distance(numbers(ours, "leaf_"), booster.predict(features, pred_leaf=True, num_threads=1)) == 0


def test_contributions_are_lightgbms_and_sum_to_the_raw_score(trained, backend):
    trainer, data, _ = trained
    features = data.features(data.valid).head(EXPLAINED_ROWS)
    features.to_csv(trainer.folder / "few.csv", index=False)
    ours = trainer.predict("few.csv", "--raw", "--contrib", "--backend", backend)
    found, raw = numbers(ours, "contrib_", "bias"), numbers(ours, "raw")
    tolerance = 1e-6 if backend == "cpu" else 1e-4
    assert distance(found, to_lightgbm(trainer).predict(features, pred_contrib=True, num_threads=1)) < tolerance
    assert distance(found.reshape(*raw.shape, -1).sum(axis=2), raw) < tolerance


@pytest.mark.usefixtures("vulkan")
def test_vulkan_prints_the_same_digits(trained):
    trainer, data, ours = trained
    assert trainer.predict(data.valid, "--raw", "--leaf", "--backend", "vulkan") == ours


def test_onnxruntime_predicts_the_same(trained):
    trainer, data, ours = trained
    theirs = run_onnx(trainer, data.features(data.valid))
    assert distance(numbers(ours, "raw"), theirs["raw"]) < 1e-9
    assert distance(outputs(ours), theirs.get("probabilities", theirs["prediction"])) < 1e-5
    if "probabilities" in theirs:
        assert theirs["prediction"].ravel().tolist() == ours["prediction"]


def test_json_holds_the_whole_model(trained):
    trainer, data, ours = trained
    trainer.run("export", "model.bin", "--format", "json", "-o", "model.json")
    model, rows = trainer.json("model.json"), data.features(data.valid).head(30).to_dict("records")
    assert distance(numbers(ours, "raw")[:30], [walk_json(model, row) for row in rows]) == 0


def test_older_onnx_operators_agree_to_float_precision(trainer):
    data = made_set(trainer, "multiclass")
    data.fit(trainer)
    features = data.features(data.train)  # its values lie between thresholds, never on one
    assert (
        distance(outputs(trainer.predict(data.train)), run_onnx(trainer, features, "--float")["probabilities"]) < 1e-5
    )


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("binary", {"boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1}),
        ("binary", {"boosting": "dart", "sigmoid": 0.7}),
        ("binary", {"objective": "cross_entropy"}),
        ("multiclass", {"objective": "multiclassova"}),
        ("poisson", {"objective": "tweedie"}),
        ("regression", {"objective": "quantile", "alpha": 0.8}),
        ("regression", {"min_data_in_leaf": 2000}),
    ],
    ids=str,
)
def test_every_kind_of_model_exports_and_comes_back(trainer, name, parameters):
    data = made_set(trainer, name)
    data.fit(trainer, **parameters)
    ours, features = outputs(trainer.predict(data.valid)), data.features(data.valid)
    assert distance(ours, to_lightgbm(trainer).predict(features, num_threads=1)) < 1e-9
    theirs = run_onnx(trainer, features)
    assert distance(ours, theirs.get("probabilities", theirs["prediction"])) < 1e-5
    trainer.run("import", "model.txt", "-o", "again.bin")
    assert distance(ours, outputs(trainer.predict(data.valid, model="again.bin"))) < 1e-9


@pytest.mark.parametrize("values", [[5411, 7, 90], [0.5, 2.0, 3.25], [True, False], ["02134", "2134", "x"]], ids=str)
def test_lightgbm_knows_categories_in_the_type_that_pandas_gives_them(trainer, values):
    trainer.table("train.csv", {"kind": values * 200, "y": list(range(len(values))) * 200})
    trainer.train(data={"categorical": ["kind"]}, train={"objective": "regression", "num_iterations": 3})
    features = pd.read_csv(trainer.folder / "train.csv")[["kind"]].astype("category")
    ours = outputs(trainer.predict("train.csv"))
    assert len(np.unique(ours)) == len(values)
    assert distance(ours, to_lightgbm(trainer).predict(features, num_threads=1)) < 1e-9


def test_awkward_names_are_shown_and_exported_apart(trainer):
    names = ["fee, EUR", "t[0]", "k:v", "a b", "a_b"]
    features = pd.DataFrame(np.random.default_rng(1).random((500, 5)), columns=names)
    trainer.table("train.csv", {**features, "y": features.sum(axis=1)})
    trainer.train(train={"num_iterations": 10})
    shown = trainer.run("inspect", "model.bin").stdout
    assert all(name in shown for name in names)
    booster, ours = to_lightgbm(trainer), outputs(trainer.predict("train.csv"))
    assert booster.feature_name() == ["fee__EUR", "t_0_", "k_v", "a_b_2", "a_b"]
    assert distance(ours, booster.predict(features.to_numpy(), num_threads=1)) < 1e-9
    assert distance(ours, run_onnx(trainer, features)["prediction"]) < 1e-9


def test_export_that_cannot_carry_a_tiny_split_says_so(trainer):
    k = np.arange(800) % 8 + 1
    features = pd.DataFrame({"x": k * 1e-40})
    trainer.table("train.csv", {**features, "y": 1 * (k > 4)})
    trainer.train(train={"objective": "regression", "num_iterations": 1, "num_leaves": 2, "learning_rate": 1})
    for flags in (["lightgbm"], ["onnx", "--float"]):
        assert '"x"' in trainer.error("export", "model.bin", "-o", "lost", "--strict", "--format", *flags, code=3)
    assert not (trainer.folder / "lost").exists()
    assert distance(run_onnx(trainer, features, "--strict")["prediction"], k > 4) < 1e-6


def test_the_onnx_export_names_the_least_runtime(small_job):
    small_job.run("train", "config.toml")
    command = ["export", "model.bin", "--format", "onnx", "-o", "model.onnx", "--strict"]
    assert "onnxruntime 1.23" in small_job.run(*command).stderr
    assert "before 1.24" in small_job.run(*command, "--float").stderr
