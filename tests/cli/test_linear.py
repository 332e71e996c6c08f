"""Linear leaves."""

import lightgbm
import numpy as np
import pytest

LINEAR = {"objective": "regression", "linear_tree": True, "num_iterations": 30, "num_leaves": 6, "learning_rate": 0.3}


def write_table(trainer, name="train.csv", seed=0, reach=1):
    """With missing cells, a constant column and two collinear ones."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, 1000)) * [[reach], [1]]
    y = 10 * a + np.abs(b - 0.5) + rng.normal(0, 0.05, 1000)
    x = np.column_stack([a, 1e9 + 1e3 * a, np.where(rng.random(1000) < 0.1, np.nan, b), np.ones(1000)])
    trainer.table(name, {**dict(zip(["a", "twin", "b", "one"], x.T, strict=True)), "y": y})
    return x, y


def test_linear_leaves_follow_a_trend_and_stop_far_beyond_it(trainer):
    write_table(trainer)
    x, y = write_table(trainer, "valid.csv", 1, reach=1.5)
    result = trainer.train(data={"valid": "valid.csv"}, train=LINEAR)
    errors = np.array(trainer.predictions("valid.csv")) - y
    assert np.median(np.abs(errors[x[:, 0] > 1.2])) < 1  # constant leaves are off by 3.5
    assert result["history"]["valid"]["l2"][-1] == pytest.approx(np.mean(errors**2))
    assert result["metrics"]["valid"]["l2"] == pytest.approx(np.mean(errors**2))
    far = [1e300, np.inf, -1e300, None]
    trainer.table("far.csv", {"a": far, "twin": far, "b": [0.5] * 4, "one": [1] * 4})
    assert np.abs(trainer.predictions("far.csv")).max() < 40


def test_linear_lambda_flattens_the_leaves(trainer):
    write_table(trainer)
    trainer.train(data={"features": ["a", "b"]}, train=LINEAR | {"linear_tree": False, "num_iterations": 3})
    flat = trainer.predictions("train.csv")
    trainer.train(data={"features": ["a", "b"]}, train=LINEAR | {"linear_lambda": 1e12, "num_iterations": 3})
    assert trainer.predictions("train.csv") == pytest.approx(flat, abs=1e-6)


def test_linear_models_go_to_lightgbm_and_come_from_it(trainer):
    x, y = write_table(trainer)
    trainer.train(train=LINEAR)
    trainer.run("export", "model.bin", "--format", "lightgbm", "-o", "ours.txt")
    exported = lightgbm.Booster(model_file=trainer.folder / "ours.txt")
    assert exported.predict(x) == pytest.approx(trainer.predictions("train.csv"), abs=1e-6)
    assert "linear leaves" in trainer.error("export", "model.bin", "--format", "onnx", "-o", "m.onnx", code=2)
    assert "linear leaves" in trainer.error("predict", "model.bin", "train.csv", "--contrib", code=2)

    rows = lightgbm.Dataset(x, y, feature_name=["a", "twin", "b", "one"])
    theirs = lightgbm.train({**LINEAR, "verbose": -1, "num_threads": 1}, rows)
    theirs.save_model(trainer.folder / "theirs.txt")
    trainer.run("import", "theirs.txt", "-o", "model.bin")
    assert trainer.predictions("train.csv") == pytest.approx(theirs.predict(x), abs=1e-6)


@pytest.mark.parametrize("more", [{"bagging_fraction": 0.7, "bagging_freq": 1}, {"boosting": "dart", "drop_rate": 0.6}])
def test_linear_leaves_have_the_same_bytes_on_vulkan_and_after_resuming(trainer, vulkan, more):
    write_table(trainer)
    data, train = {"valid_fraction": 0.2}, LINEAR | more | {"num_iterations": 5}
    trainer.train(data=data, train=train)
    expected = trainer.bytes()
    trainer.train("--resume", data=data, train=train | {"num_iterations": 3})
    trainer.train("--resume", data=data, train=train, device={"backend": "vulkan"})
    assert trainer.bytes() == expected


def test_a_linear_model_continues_and_serves_as_a_baseline(trainer):
    _, y = write_table(trainer)
    data = {"valid": "train.csv"}
    first = trainer.train(data=data, train=LINEAR | {"num_iterations": 3}, output={"model": "first.bin"})
    gates = [{"metric": "l2", "baseline": "first.bin"}]
    second = trainer.train(data=data, train=LINEAR | {"input_model": "first.bin"}, gates=gates)
    assert second["gates"][0]["baseline_value"] == pytest.approx(first["metrics"]["valid"]["l2"])
    assert second["metrics"]["valid"]["l2"] == pytest.approx(np.mean((trainer.predictions("train.csv") - y) ** 2))


def test_linear_leaves_serve_classes_and_folds(trainer):
    x, y = write_table(trainer)
    trainer.table("train.csv", {"a": x[:, 0], "b": x[:, 2], "y": (y // 4).astype(int).clip(0)})
    result = trainer.train(data={"valid_fraction": 0.3}, train=LINEAR | {"objective": "multiclass"})
    assert result["metrics"]["valid"]["multi_logloss"] < 0.15
    assert "multi_logloss" in trainer.run("cv", "config.toml", "--folds", 2).stdout


@pytest.mark.parametrize("more", [{"objective": "quantile"}, {"monotone_constraints": {"a": 1}}])
def test_what_linear_leaves_cannot_take_is_refused(trainer, more):
    write_table(trainer)
    assert "linear_tree cannot be combined" in trainer.error("train", trainer.config(train=LINEAR | more), code=2)
