"""[decision]: calibrators, thresholds and intervals, from the config to predict, eval, cv and the exports."""

import json

import lightgbm
import numpy as np
import onnxruntime
import pytest
from sklearn import linear_model, metrics

ROWS = 4000
SETS = {"valid": "valid.csv", "test": "test.csv", "features": ["a", "b"]}
QUANTILES = {"objective": "quantile", "alpha": [0.9, 0.1, 0.45, 0.5]}
SHORT = {"num_iterations": 15, "num_leaves": 8, "learning_rate": 0.3}


def columns(seed):
    draw = np.random.default_rng(seed)
    a, b = draw.random((2, ROWS)).round(3)
    signal = 5 * a + b + draw.logistic(size=ROWS)
    return {
        "a": a,
        "b": b,
        "w": draw.integers(1, 4, ROWS),
        "y": np.where(signal > 5.5, "yes", "no"),
        "class": np.digitize(signal, [3.5, 6]),
        "amount": (10 * a * np.exp(draw.normal(0, 0.4, ROWS))).round(3),
    }


@pytest.fixture
def sets(trainer):
    tables = {name: columns(seed) for seed, name in enumerate(("train", "valid", "test"))}
    for name, table in tables.items():
        trainer.table(f"{name}.csv", table)
    return tables


def fit(trainer, decision, data=None, train=None, **options):
    return trainer.train(data=SETS | (data or {}), train=SHORT | (train or {}), decision=decision, **options)


def floats(table, *names):
    return np.array([table[name] for name in names], float).T.squeeze()


@pytest.mark.parametrize("method", ["isotonic", "platt"])
def test_calibration_undoes_class_weights_and_keeps_the_order(trainer, sets, method):
    train = {"is_unbalance": True, "metric": ["auc", "binary_logloss", "brier"]}
    plain = fit(trainer, {}, {"weight": "w"}, train)["metrics"]["test"]
    before = trainer.predict("test.csv", "--raw")
    result = fit(trainer, {"calibrate": method}, {"weight": "w"}, train)
    after = trainer.predict("test.csv", "--raw")
    assert after["raw"] == before["raw"] and result["decision"] == {"calibrate": method}

    y, w, p = sets["test"]["y"] == "yes", sets["test"]["w"], floats(after, "prediction")
    assert np.average(floats(before, "prediction") - y, weights=w) > 0.1
    assert abs(np.average(p - y, weights=w)) < 0.015
    on_valid = trainer.predictions("valid.csv") - (sets["valid"]["y"] == "yes") * 1.0
    assert abs(np.average(on_valid, weights=sets["valid"]["w"])) < 1e-3
    assert p.min() > 0 and p.max() < 1
    expected = {"auc": plain["auc"]} | {
        name: of(y, p, sample_weight=w)
        for name, of in (("binary_logloss", metrics.log_loss), ("brier", metrics.brier_score_loss))
    }
    assert metrics.roc_auc_score(y, p, sample_weight=w) == pytest.approx(plain["auc"], rel=1e-9)
    assert result["metrics"]["test"] == pytest.approx(expected, rel=1e-9)
    assert expected["binary_logloss"] < 0.8 * plain["binary_logloss"]


def test_platt_is_a_logistic_regression_on_the_raw_score(trainer, sets):
    fit(trainer, {"calibrate": "platt"}, train={"scale_pos_weight": 4, "sigmoid": 2})
    table = trainer.predict("valid.csv", "--raw")
    raw = floats(table, "raw")[:, None]
    reference = linear_model.LogisticRegression(C=1e9, tol=1e-10).fit(raw, sets["valid"]["y"])
    assert floats(table, "prediction") == pytest.approx(reference.predict_proba(raw)[:, 1], abs=0.005)


@pytest.mark.parametrize(
    ("method", "objective"), [("isotonic", "multiclass"), ("platt", "multiclass"), ("platt", "multiclassova")]
)
def test_several_classes_are_calibrated_together(trainer, sets, method, objective):
    train = {"objective": objective, "class_weight": "balanced", "metric": ["multi_logloss", "multi_error", "accuracy"]}
    result = fit(trainer, {"calibrate": method}, {"label": "class"}, train)["metrics"]["valid"]
    table, y = trainer.predict("valid.csv"), sets["valid"]["class"]
    p = floats(table, "p_0", "p_1", "p_2")
    assert p.mean(axis=0) == pytest.approx(np.bincount(y) / ROWS, abs=0.003)
    assert list(floats(table, "prediction")) == list(p.argmax(axis=1))
    right = np.mean(p.argmax(axis=1) == y)
    loss = -np.log(p[np.arange(ROWS), y]).mean()
    assert result == pytest.approx({"multi_logloss": loss, "multi_error": 1 - right, "accuracy": right})


def merits(y, flagged, w):
    """What each rule makes highest; -inf where the rule is broken."""
    hits, misses, positives, negatives = w @ (flagged & y), w @ (flagged & ~y), w @ y, w @ ~y
    return [
        hits if hits >= 0.5 * (hits + misses) else -np.inf,
        -misses if hits >= 0.8 * positives else -np.inf,
        hits if misses <= 0.05 * negatives else -np.inf,
        2 * hits / (hits + misses + positives),
        20 * hits - misses,
    ]


RULES = [{"min_precision": 0.5}, {"min_recall": 0.8}, {"max_fpr": 0.05}, {"maximize": "f1"}]
RULES += [{"cost_fp": 1, "cost_fn": 20}]


@pytest.mark.parametrize("number", range(len(RULES)))
def test_no_other_threshold_does_better_by_the_rule(trainer, sets, number):
    decision = {"threshold": RULES[number], "calibrate": "isotonic" if number % 2 else None}
    result = fit(trainer, decision, {"weight": "w"}, {"metric": ["binary_logloss", "f1"]})
    table = trainer.predict("valid.csv")
    y, w, p = sets["valid"]["y"] == "yes", sets["valid"]["w"], floats(table, "prediction")
    flagged = np.array(table["decision"]) == "yes"
    assert list(flagged) == list(p >= result["decision"]["threshold"])
    best = max(merits(y, p >= threshold, w)[number] for threshold in np.unique(p))
    assert merits(y, flagged, w)[number] == pytest.approx(best) and best > -np.inf
    f1 = metrics.f1_score(y, flagged, sample_weight=w)
    assert result["metrics"]["valid"]["f1"] == pytest.approx(f1) == result["history"]["valid"]["f1"][-1]


def test_a_given_threshold_needs_no_rows_and_a_flag_replaces_it(trainer, sets):
    fit(trainer, {"threshold": 0.3}, {"valid": None})
    for flags, threshold in (((), 0.3), (("--threshold", "0.6"), 0.6)):
        table = trainer.predict("test.csv", *flags)
        assert table["decision"] == list(np.where(floats(table, "prediction") >= threshold, "yes", "no"))
        result = json.loads(trainer.run("eval", "model.bin", "test.csv", "--metric", "recall", *flags).stdout)
        recall = metrics.recall_score(sets["test"]["y"], table["decision"], pos_label="yes")
        assert result["metrics"]["eval"]["recall"] == pytest.approx(recall)
    assert "from 0 to 1" in trainer.error("predict", "model.bin", "test.csv", "--threshold", "30", code=2)


def test_intervals_cover_their_share_and_widen_with_the_error(trainer, sets):
    train = {"metric": ["rmse", "coverage", "interval_width"]}
    result = fit(trainer, {"coverage": 0.8}, {"label": "amount"}, train)["metrics"]
    lower, p, upper = floats(trainer.predict("test.csv"), "lower", "prediction", "upper").T
    y = sets["test"]["amount"]
    assert (lower >= 0).all() and (lower <= p).all() and (p <= upper).all()
    assert result["valid"]["coverage"] == pytest.approx(3201 / ROWS)
    assert (
        result["test"]["coverage"]
        == pytest.approx(np.mean((lower <= y) & (y <= upper)))
        == pytest.approx(0.8, abs=0.02)
    )
    assert result["test"]["interval_width"] == pytest.approx(np.mean(upper - lower))
    assert np.mean(upper - lower) < 2 * np.quantile(abs(y - p), result["test"]["coverage"])
    assert (upper - p)[p > 8].mean() > 2 * (upper - p)[p < 1].mean()


def test_several_quantiles_never_cross_and_are_as_good_as_models_of_their_own(trainer, sets):
    names, y = ["quantile", "l1", "coverage"], sets["test"]["amount"]
    result = fit(trainer, {}, {"label": "amount"}, QUANTILES | {"metric": names})
    table, alphas = trainer.predict("test.csv", "--raw"), sorted(QUANTILES["alpha"])
    found, raw = (floats(table, *(f"{prefix}q_{alpha}" for alpha in alphas)) for prefix in ("", "raw:"))
    assert (np.diff(raw) < 0).any() and (found == np.sort(raw)).all() and table["prediction"] == table["q_0.5"]
    assert (y[:, None] <= found).mean(axis=0) == pytest.approx(alphas, abs=0.03)
    losses = [metrics.mean_pinball_loss(y, column, alpha=alpha) for column, alpha in zip(found.T, alphas, strict=True)]
    expected = [np.mean(losses), abs(y - found[:, 2]).mean(), np.mean((found[:, 0] <= y) & (y <= found[:, -1]))]
    evaluated = json.loads(trainer.run("eval", "model.bin", "test.csv", "--metric", ",".join(names)).stdout)
    history = {name: values[-1] for name, values in result["history"]["test"].items()}
    for values in (result["metrics"]["test"], evaluated["metrics"]["eval"], history):
        assert list(values.values()) == pytest.approx(expected)
    alone = fit(trainer, {}, {"label": "amount"}, QUANTILES | {"alpha": 0.9})
    assert losses[-1] == pytest.approx(alone["metrics"]["test"]["quantile"], rel=0.01)


def test_a_coverage_moves_the_outer_quantiles_until_they_hold_it(trainer, sets):
    result = fit(trainer, {"coverage": 0.6}, {"label": "amount"}, QUANTILES | {"metric": ["quantile", "coverage"]})
    assert result["metrics"]["test"]["coverage"] == pytest.approx(0.6, abs=0.025)
    lower, low, middle = floats(trainer.predict("test.csv"), "lower", "q_0.1", "prediction").T
    assert (low <= lower).all() and (lower <= middle).all()


@pytest.mark.parametrize(
    ("train", "words"),
    [
        ({"alpha": [0.5, 0.5]}, "different numbers between 0 and 1"),
        ({"alpha": [10, 90]}, "between 0 and 1"),
        ({"objective": "huber"}, "needs objective quantile"),
        ({"metric": "poisson"}, "cannot judge several quantiles"),
    ],
)
def test_a_list_of_quantiles_that_cannot_work_is_refused(small_job, train, words):
    assert words in small_job.error("train", small_job.config(train=QUANTILES | train), code=2)


@pytest.mark.parametrize(
    ("decision", "data", "code", "words"),
    [
        ({"calibrate": "platt"}, {"valid": None}, 2, "held-out rows, and there are none"),
        ({"calibrate": "platt"}, {"valid": "negatives.csv"}, 3, "rows of every class"),
        ({"threshold": {"max_fpr": 0.1}}, {"valid": "negatives.csv"}, 3, "has no positive one"),
        ({"threshold": {"min_precision": 0.999}}, {}, 3, "no threshold meets min_precision = 0.999"),
        ({"coverage": 0.99}, {"valid": "negatives.csv", "label": "amount"}, 3, "at least 99 held-out rows"),
        ({"coverage": 0.8}, {}, 2, "needs a regression objective"),
        ({"coverage": 80}, {}, 2, "coverage is 80"),
        ({"threshold": 0.5}, {"label": "amount"}, 2, "needs objective binary"),
        ({"threshold": {"min_precision": 0.9, "min_recall": 0.5}}, {}, 2, "or one of {min_precision"),
        ({"threshold": {"cost_fn": 20}}, {}, 2, "{cost_fp = A, cost_fn = B}"),
        ({"threshold": {"min_recall": 90}}, {}, 2, "min_recall is 90"),
    ],
)
def test_what_cannot_be_fitted_is_refused_and_the_old_model_stays(trainer, sets, decision, data, code, words):
    trainer.table(
        "negatives.csv", {name: values[sets["valid"]["y"] == "no"][:50] for name, values in sets["valid"].items()}
    )
    trainer.write("model.bin", "the old one")
    config = trainer.config(data=SETS | data, train={"num_iterations": 2, "num_leaves": 2}, decision=decision)
    assert words in trainer.error("train", config, code=code)
    assert trainer.bytes() == b"the old one"


CASES = {
    "binary": ({"calibrate": "isotonic", "threshold": {"maximize": "mcc"}}, {"weight": "w"}, {}),
    "platt": ({"calibrate": "platt"}, {}, {"is_unbalance": True}),
    "classes": ({"calibrate": "isotonic"}, {"label": "class"}, {"objective": "multiclass"}),
    "classes by platt": ({"calibrate": "platt"}, {"label": "class"}, {"objective": "multiclass"}),
    "interval": ({"coverage": 0.9}, {"label": "amount"}, {}),
    "quantiles": (
        {"coverage": 0.8},
        {"label": "amount", "weight": "w"},
        QUANTILES | {"bagging_fraction": 0.7, "bagging_freq": 1},
    ),
}


@pytest.mark.parametrize("case", ["binary", "classes by platt", "quantiles"])
def test_the_bytes_depend_on_neither_the_device_nor_the_test_set(trainer, sets, vulkan, case):
    decision, data, train = CASES[case]
    train = train | {"num_iterations": 2}
    fit(trainer, decision, data, train, device={"threads": 1})
    expected = trainer.bytes()
    fit(trainer, decision, data | {"test": None}, train, device={"backend": "vulkan", "threads": 3})
    assert trainer.bytes() == expected


@pytest.mark.parametrize("case", CASES)
def test_exports_apply_the_decision_or_refuse_it_by_name(trainer, sets, case):
    fit(trainer, *CASES[case])
    table, rows = trainer.predict("test.csv"), np.column_stack([sets["test"]["a"], sets["test"]["b"]])
    probabilities = [name for name in table if name.startswith("p_")]

    trainer.run("export", "model.bin", "--format", "onnx", "-o", "model.onnx")
    session = onnxruntime.InferenceSession(trainer.bytes("model.onnx"))
    found = session.run(None, {"a": rows[:, :1], "b": rows[:, 1:]})
    found = {output.name: values.squeeze() for output, values in zip(session.get_outputs(), found, strict=True)}
    if case == "quantiles":
        found |= dict(zip(("q_0.1", "q_0.45", "q_0.5", "q_0.9"), found["quantiles"].T, strict=True))
    for name in table.keys() - probabilities:
        expected = table[name] if found[name].dtype == object else pytest.approx(floats(table, name), abs=1e-6)
        assert list(found[name]) == expected
    if probabilities:
        assert found["probabilities"] == pytest.approx(floats(table, *probabilities), abs=1e-6)

    export = ("export", "model.bin", "--format", "lightgbm", "-o", "model.txt")
    if "platt" in case:
        trainer.run(*export)
        found = lightgbm.Booster(model_str=trainer.bytes("model.txt").decode()).predict(rows)
        assert found == pytest.approx(floats(table, *(probabilities or ["prediction"])), abs=1e-9)
    else:
        lost = {"interval": "coverage", "quantiles": "several quantiles"}.get(case, "isotonic")
        assert lost in trainer.error(*export, code=2)
        trainer.run(*export, "--no-decision", code=2 if case == "quantiles" else 0)


def test_cv_judges_each_fold_by_the_threshold_of_the_others(trainer, sets):
    decision = {"threshold": {"min_recall": 0.9}}
    config = trainer.config(data={"features": ["a", "b"]}, train=SHORT | {"metric": "recall"}, decision=decision)
    recall = json.loads(trainer.run("cv", config, "--folds", "4").stdout)["metrics"]["recall"]
    assert recall["mean"] == pytest.approx(0.9, abs=0.02) and min(recall["folds"]) < 0.9


def test_tune_and_the_slices_of_a_gate_go_by_the_fitted_threshold(trainer, sets):
    sections = {"data": SETS, "train": SHORT | {"metric": "f1"}, "decision": {"threshold": {"maximize": "f1"}}}
    gates = [{"metric": "precision", "min": 0.1, "by": "w", "on": "test"}]
    config = trainer.config(search={"trials": 2, "num_leaves": [4, 6]}, gates=gates, **sections)
    trainer.run("tune", config)
    best = max(float(line.split(",")[2]) for line in trainer.bytes("trials.csv").decode().splitlines()[1:])
    trainer.run("train", "best.toml")
    result = trainer.json("metrics.json")
    assert result["metrics"]["valid"]["f1"] == pytest.approx(best)
    flagged, test = np.array(trainer.predict("test.csv")["decision"]) == "yes", sets["test"]
    expected = [np.mean(test["y"][flagged & (test["w"] == value)] == "yes") for value in (1, 2, 3)]
    assert [gate["value"] for gate in result["gates"]] == pytest.approx(expected)


@pytest.mark.parametrize(("data", "train"), [({}, {"refit": True}), ({"valid": None}, {"bags": 3})])
def test_a_calibrator_survives_a_refit_and_bags(trainer, sets, data, train):
    fit(trainer, {"calibrate": "platt"}, data, train | {"is_unbalance": True})
    table, rate = trainer.predict("test.csv", "--raw"), np.mean(sets["test"]["y"] == "yes")
    assert np.mean(1 / (1 + np.exp(-floats(table, "raw")))) > rate + 0.1
    assert floats(table, "prediction").mean() == pytest.approx(rate, abs=0.015)


def test_a_continued_model_drops_the_decision_that_was_fitted_to_its_old_scores(trainer, sets):
    fit(trainer, {"calibrate": "platt", "threshold": 0.2}, output={"model": "old.bin"})
    fit(trainer, {}, train={"input_model": "old.bin"})
    assert trainer.inspect("old.bin")["decision"]["threshold"] == 0.2 and trainer.inspect()["decision"] is None


@pytest.mark.parametrize("label", ["amount", "class"])
def test_reasons_are_the_largest_sums_of_contributions_by_column(trainer, label):
    table = {name: values[:600] for name, values in columns(0).items()}
    days = np.datetime64("2024-01-01") + np.arange(600)
    table |= {"day": days, "amount": table["amount"] + 3 * np.is_busday(days) + np.arange(600) / 200}
    trainer.table("train.csv", table)
    train = SHORT | {"objective": "multiclass" if label == "class" else "regression"}
    trainer.train(data={"label": label, "features": ["a", "b", "day"]}, train=train)
    found = trainer.predict("train.csv", "--reasons", "9", "--contrib")
    assert [name for name in found if name.startswith("reason_")][-1] == "reason_3_contrib"
    for row in range(0, 600, 20):
        suffix = f":{found['prediction'][row]}" if label == "class" else ""
        parts = {
            name: float(cells[row])
            for name, cells in found.items()
            if name.endswith(suffix) and name.startswith("contrib_")
        }
        sums = {
            column: sum(value for name, value in parts.items() if name.startswith(f"contrib_{column}"))
            for column in ("a", "b", "day")
        }
        names = [found[f"reason_{place}"][row] for place in (1, 2, 3)]
        assert names == sorted(sums, key=lambda column: -abs(sums[column]))
        assert float(found["reason_1_contrib"][row]) == pytest.approx(sums[names[0]])
    assert list(trainer.predict("train.csv", "--reasons", "1"))[-2:] == ["reason_1", "reason_1_contrib"]
