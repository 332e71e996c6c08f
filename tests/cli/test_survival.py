"""Survival objectives and exposures."""

import json

import lightgbm
import numpy as np
import onnxruntime
import pytest
import xgboost
from carriers import ExportedC, assert_same, run_sql
from scipy import stats

SHORT = {"num_iterations": 30, "num_leaves": 6}


def write_times(trainer, name, seed, count=1200):
    """Times in whole months, so with many ties."""
    rng = np.random.default_rng(seed)
    x = rng.random((count, 2)).round(2)
    times, ends = 12 * np.exp(2 * x[:, 0] - x[:, 1] + rng.normal(size=count)), rng.exponential(60, count)
    time, seen = np.ceil(np.minimum(times, ends)), times < ends
    trainer.table(name, {"a": x[:, 0], "b": x[:, 1], "y": time, "died": np.where(seen, "yes", "no")})
    return x, time, seen


def harrell(lengths, time, seen):
    known = seen[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~seen))
    return np.mean((np.sign(lengths - lengths[:, None])[known] + 1) / 2)


def matrix(objective, x, time, seen):
    if objective == "cox":
        return xgboost.DMatrix(x, np.where(seen, time, -time))
    return xgboost.DMatrix(x, label_lower_bound=time, label_upper_bound=np.where(seen, time, np.inf))


@pytest.mark.parametrize("noise", [None, "normal", "logistic", "extreme"])
def test_survival_matches_xgboost_and_its_metrics(trainer, noise):
    objective = "aft" if noise else "cox"
    training, (x, time, seen) = write_times(trainer, "train.csv", 0), write_times(trainer, "valid.csv", 1)
    own = {"aft_loss_distribution": noise, "aft_loss_distribution_scale": 0.9} if noise else {}
    train = {"objective": f"survival:{objective}", "metric": [objective, "concordance"], **SHORT, **own}
    result = trainer.train("--strict", data={"event": "died", "valid": "valid.csv"}, train=train)
    found, raw = result["metrics"]["valid"], np.log(trainer.predictions("valid.csv"))
    assert found == pytest.approx({name: curve[-1] for name, curve in result["history"]["valid"].items()})
    assert found["concordance"] == pytest.approx(harrell(raw if noise else -raw, time, seen))
    evaluated = json.loads(trainer.run("eval", "model.bin", "valid.csv").stdout)
    assert evaluated["metrics"]["eval"][objective] == pytest.approx(found[objective])

    settings = {"objective": train["objective"], "eta": 0.1, "max_depth": 3, "base_score": 20, "nthread": 1, **own}
    peer, valid = xgboost.train(settings, matrix(objective, *training), 30), matrix(objective, x, time, seen)
    assert found[objective] < 1.005 * float(peer.eval(valid).split(":")[-1])
    if noise:
        spread = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}[noise](raw, 0.9)
        logs = np.where(seen, spread.logpdf(np.log(time)) - np.log(time), spread.logsf(np.log(time)))
        assert found["aft"] == pytest.approx(-logs.mean())
    else:
        at_risk = (time[seen, None] <= time) @ np.exp(raw)
        assert found["cox"] == pytest.approx(np.mean(np.log(at_risk) - raw[seen]))


@pytest.mark.parametrize("objective", ["cox", "aft"])
def test_survival_has_the_same_bytes_on_vulkan_after_resuming_and_from_a_binned_dataset(trainer, vulkan, objective):
    write_times(trainer, "train.csv", 0)
    data = {"event": "died", "weight": "b"}
    train = {"objective": objective, "num_iterations": 4, "bagging_fraction": 0.7, "bagging_freq": 1}
    trainer.train(data=data, train=train)
    expected = trainer.bytes()
    trainer.run("bin", "config.toml", "-o", "train.bin")
    trainer.train(data={"train": "train.bin"}, train=train)
    assert trainer.bytes() == expected
    trainer.train("--resume", data=data, train={**train, "num_iterations": 2})
    trainer.train("--resume", data=data, train=train, device={"backend": "vulkan"})
    assert trainer.bytes() == expected


@pytest.mark.parametrize("objective", ["cox", "aft"])
def test_every_export_holds_a_survival_model(trainer, objective):
    x, _, _ = write_times(trainer, "train.csv", 0, count=200)
    trainer.train(data={"event": "died"}, train={"objective": objective, **SHORT})
    table, wanted = {"a": x[:, 0].tolist(), "b": x[:, 1].tolist()}, trainer.predict("train.csv")
    assert_same(ExportedC(trainer).table(table), wanted)
    assert_same(run_sql(trainer, "sqlite", table, None), wanted)
    numbers = pytest.approx(np.array(wanted["prediction"], dtype=float))
    trainer.run("export", "model.bin", "--format", "lightgbm", "-o", "model.txt")
    assert lightgbm.Booster(model_file=trainer.folder / "model.txt").predict(x) == numbers
    trainer.run("export", "model.bin", "--format", "onnx", "-o", "model.onnx")
    session = onnxruntime.InferenceSession(trainer.folder / "model.onnx")
    assert session.run(["prediction"], {"a": x[:, :1], "b": x[:, 1:]})[0].ravel() == numbers


def test_survival_works_with_cv_gates_and_the_report(trainer):
    write_times(trainer, "train.csv", 0)
    data, gates = {"event": "died", "valid_fraction": 0.3}, [{"metric": "concordance", "min": 0.6}]
    trainer.train("--strict", data=data, train=SHORT, gates=gates, output={"report": "report.html"})
    assert trainer.inspect()["objective"] == "cox"
    config = trainer.config(data={"event": "died"}, train={**SHORT, "metric": "concordance"})
    assert "concordance" in trainer.run("cv", config, "--folds", 3).stdout


@pytest.mark.parametrize(
    ("time", "event", "sections", "code", "words"),
    [
        (-2, 0, {}, 3, "line 2: the time"),
        (2, 0, {}, 3, "no event"),
        (2, 2, {}, 3, "use 1 and 0"),
        (2, None, {}, 3, "is missing"),
        (0, 1, {"train": {"objective": "aft"}}, 3, "times above 0"),
        (2, 1, {"train": {"metric": "rmse"}}, 2, "concordance"),
        (2, 1, {"train": {"objective": "regression"}}, 2, "cox or aft"),
        (2, 1, {"train": {"objective": "cox"}, "data": {}}, 2, "needs data.event"),
    ],
)
def test_what_survival_cannot_take_is_refused(trainer, time, event, sections, code, words):
    trainer.table("train.csv", {"x": range(50), "y": [time, *range(1, 50)], "died": [event] + [0] * 49})
    assert words in trainer.error("train", trainer.config(**{"data": {"event": "died"}, **sections}), code=code)


def test_an_exposure_is_an_offset_that_needs_no_logarithm(trainer):
    rng = np.random.default_rng(0)
    x, years = np.arange(2000) % 2, rng.uniform(0.1, 2, 2000)
    y = rng.poisson(years * (3 + 5 * x))
    trainer.table("train.csv", {"x": x, "years": years, "y": y})
    trainer.train("--strict", data={"exposure": "years"}, train={"learning_rate": 0.4})
    rates = np.array([y[x == group].sum() / years[x == group].sum() for group in (0, 1)])
    assert trainer.predictions("train.csv") == pytest.approx(rates[x] * years, rel=1e-3)
    assert trainer.predictions("train.csv", "--no-init-score") == pytest.approx(rates[x], rel=1e-3)
    gates, data = [{"metric": "poisson", "baseline": "model.bin"}], {"exposure": "years", "valid": "train.csv"}
    again = trainer.train(
        data=data, train={"learning_rate": 0.4}, gates=gates, output={"model": "again.bin"}, code=None
    )
    assert again["gates"][0]["baseline_value"] == pytest.approx(again["metrics"]["valid"]["poisson"])
    trainer.run("export", "model.bin", "--format", "onnx", "-o", "model.onnx")
    inputs = {"x": np.array([[0.0], [1.0]]), "exposure": np.array([[2.0], [0.5]])}
    (found,) = onnxruntime.InferenceSession(trainer.folder / "model.onnx").run(["prediction"], inputs)
    assert found.ravel() == pytest.approx(rates * [2, 0.5], rel=1e-3)


def test_an_exposure_of_0_or_under_another_link_is_refused(trainer):
    trainer.table("train.csv", {"x": range(50), "years": [1, 0] + [1] * 48, "y": range(50), "w": [1, 0] + [1] * 48})
    assert "line 3: the exposure" in trainer.error("train", trainer.config(data={"exposure": "years"}), code=3)
    config = trainer.config(data={"exposure": "years"}, train={"objective": "regression"})
    assert "poisson" in trainer.error("train", config, code=2)
    trainer.train(data={"exposure": "years", "weight": "w"})
