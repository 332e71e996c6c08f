"""Metrics against scikit-learn's, on predictions with many ties, with and without weights."""

import json

import numpy as np
import pytest
from sklearn import metrics

ROWS = 600
QUERY_ROWS = 12


def sklearn_ndcg(at):
    def of(y, p, sample_weight):
        gains, scores, weights = (values.reshape(-1, QUERY_ROWS) for values in (2.0**y - 1, p, sample_weight))
        return metrics.ndcg_score(gains, scores, k=at, sample_weight=weights.mean(axis=1))

    return of


def error_rate(y, p, sample_weight):
    return metrics.zero_one_loss(y, p.argmax(axis=1) if p.ndim == 2 else p > 0.5, sample_weight=sample_weight)


def of_classes(score, **options):
    """A scikit-learn metric of decisions, as one of probabilities."""

    def of(y, p, sample_weight):
        average = {"average": "macro"} if p.ndim == 2 and options else {}
        return score(y, p.argmax(axis=1) if p.ndim == 2 else p > 0.5, sample_weight=sample_weight, **options, **average)

    return of


def calibration_error(y, p, sample_weight):
    y, p = (y == p.argmax(axis=1), p.max(axis=1)) if p.ndim == 2 else (y, p)
    return np.abs(np.bincount((p * 10).astype(int), sample_weight * (p - y))).sum() / sample_weight.sum()


def of_roc(summary):
    def of(y, p, sample_weight):
        return summary(*metrics.roc_curve(y, p, sample_weight=sample_weight, drop_intermediate=False)[:2])

    return of


def precision_in_top(y, p, sample_weight, share=0.25):
    false, true, _ = metrics.roc_curve(y, p, sample_weight=sample_weight)
    rate = np.average(y, weights=sample_weight)
    return np.interp(share, rate * true + (1 - rate) * false, rate * true) / share


def normalised_gini(y, p, sample_weight):
    def concordance(order):
        return sample_weight @ (np.sign(order[:, None] - order) * (y[:, None] - y)) @ sample_weight

    return concordance(p) / concordance(y)


DECISIONS = {
    "Accuracy": of_classes(metrics.accuracy_score),
    "balanced_accuracy": of_classes(metrics.balanced_accuracy_score),
    "precision": of_classes(metrics.precision_score, zero_division=0),
    "recall": of_classes(metrics.recall_score, zero_division=0),
    "F1": of_classes(metrics.f1_score, zero_division=0),
    "mcc": of_classes(metrics.matthews_corrcoef),
    "brier": metrics.brier_score_loss,
    "ece": calibration_error,
}
REGRESSION = {
    "rmsle": metrics.root_mean_squared_log_error,
    "wape": lambda y, p, sample_weight: sample_weight @ abs(p - y) / (sample_weight @ abs(y)),
    "smape": lambda y, p, sample_weight: np.average(2 * abs(p - y) / (abs(p) + abs(y)), weights=sample_weight),
    "bias": lambda y, p, sample_weight: sample_weight @ (p - y) / (sample_weight @ abs(y)),
    "gini": normalised_gini,
    "l2": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "l1": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "quantile": lambda *arguments, **options: metrics.mean_pinball_loss(*arguments, alpha=0.9, **options),
    # The two differ for labels below 1, and these are not.
    "mape": metrics.mean_absolute_percentage_error,
    "gamma_deviance": metrics.mean_gamma_deviance,
}
BINARY = {
    "binary_logloss": metrics.log_loss,
    "cross_entropy": metrics.log_loss,
    "binary_error": error_rate,
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "l2": metrics.brier_score_loss,
    "ks": of_roc(lambda false, true: abs(true - false).max()),
    "gini": lambda *arguments, **options: 2 * metrics.roc_auc_score(*arguments, **options) - 1,
    "recall@fpr=0.2": of_roc(lambda false, true: true[false <= 0.2].max()),
    "precision@top=0.25": precision_in_top,
    "Lift@Top=0.25": lambda y, p, sample_weight: (
        precision_in_top(y, p, sample_weight) / np.average(y, weights=sample_weight)
    ),
    **DECISIONS,
}
# The objective, its label from a level in [0, 1), and scikit-learn's version of each metric.
CASES = {
    "regression": (lambda level: 1 + 50 * level**2, REGRESSION),
    "poisson": (lambda level: (4 * level**2).astype(int), {"poisson_deviance": metrics.mean_poisson_deviance}),
    "binary": (lambda level: (level > 0.6).astype(int), BINARY),
    "multiclass": (
        lambda level: (3 * level).astype(int),
        {"multi_logloss": metrics.log_loss, "multi_error": error_rate, **DECISIONS},
    ),
    "lambdarank": (lambda level: (4 * level).astype(int), {f"ndcg@{at}": sklearn_ndcg(at) for at in (1, 5, 20)}),
}


def random_table(seed, label_of):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 6, ROWS)
    return {
        "x": x,
        "y": label_of((x / 6 + rng.random(ROWS)) / 2),
        "w": rng.lognormal(0, 1.5, ROWS),
        "query": np.arange(ROWS) // QUERY_ROWS,
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("objective", CASES)
def test_metrics_agree_with_scikit_learn(trainer, objective, weighted):
    label_of, references = CASES[objective]
    valid = random_table(1, label_of)
    trainer.table("train.csv", random_table(0, label_of))
    trainer.table("valid.csv", valid)
    data = {"valid": "valid.csv", "features": ["x"], "weight": "w" if weighted else None}
    result = trainer.train(
        data=data | {"group": "query" if objective == "lambdarank" else None},
        train={"objective": objective, "metric": list(references), "num_iterations": 5},
    )
    evaluated = json.loads(trainer.run("eval", "model.bin", "valid.csv", "--metric", ",".join(references)).stdout)

    columns = trainer.predict("valid.csv")
    names = [name for name in columns if name.startswith("p_")] or ["prediction"]
    predictions = np.array([columns[name] for name in names], float).T.squeeze()
    assert 1 < len(np.unique(predictions, axis=0)) <= 6
    for name, reference in references.items():
        expected = reference(valid["y"], predictions, sample_weight=valid["w"] if weighted else np.ones(ROWS))
        assert result["metrics"]["valid"][name] == pytest.approx(expected, rel=1e-9), name
        assert evaluated["metrics"]["eval"][name] == pytest.approx(expected, rel=1e-9), name
        # Each round's value is an integer sum of 31-bit terms under 24-bit weights.
        assert result["history"]["valid"][name][-1] == pytest.approx(expected, rel=1e-7), name


@pytest.mark.parametrize("objective", ["regression", "binary"])
def test_the_constant_beside_a_metric_is_the_best_of_all_constants(trainer, objective):
    label_of, references = CASES[objective]
    references = {name: of for name, of in references.items() if name not in ("bias", "ece")}
    valid = random_table(1, label_of)
    trainer.table("train.csv", random_table(0, label_of))
    trainer.table("valid.csv", valid)
    result = trainer.train(
        data={"valid": "valid.csv", "features": ["x"], "weight": "w"},
        train={"objective": objective, "metric": list(references), "num_iterations": 5},
    )
    assert result["warnings"] == []
    y, w = valid["y"], valid["w"]
    tried = [*np.quantile(y, np.linspace(0.02, 0.98, 25)), np.average(y, weights=w)] if y.max() > 1 else [0.01, 0.99]
    tried.append(np.average(y, weights=w))
    for name, reference in references.items():
        values = [reference(y, np.full(ROWS, value), sample_weight=w) for value in tried]
        lower = name in ("brier", "l2", "cross_entropy", "binary_logloss", "binary_error")
        lower |= objective == "regression" and name not in ("r2", "gini")
        sign = 1 if lower else -1
        best, constant = min(sign * value for value in values), sign * result["constant"]["valid"][name]
        assert best - 0.01 * abs(best) - 1e-9 <= constant <= best + 1e-9, name


def test_a_model_that_a_constant_beats_is_called_so(trainer):
    rng = np.random.default_rng(0)
    for name in ("train.csv", "valid.csv"):
        trainer.table(name, {"x": rng.random(ROWS), "y": rng.integers(0, 2, ROWS)})
    sections = {"data": {"valid": "valid.csv"}, "output": {"summary": "summary.md"}}
    (warning,) = trainer.train(**sections)["warnings"]
    assert "no better than a constant on valid: binary_logloss" in warning
    assert trainer.bytes("summary.md").startswith(b"### Model trained, but is no better than a constant")
    assert "no better than a constant on eval" in trainer.error("eval", "model.bin", "valid.csv", "--strict", code=3)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("aucpr", "did you mean average_precision?"),
        ("ROC_AUC", "did you mean auc?"),
        ("f1_score", "did you mean f1?"),
        ("acuracy", "did you mean accuracy?"),
        ("f2", "is not supported; use l2"),
        ("recall@fpr=2", "needs a share above 0 and at most 1"),
        ("recall@fpr", "as in recall@fpr=0.01"),
        ("precision@10", "precision@top=0.05"),
        ("coverage", "needs a regression objective"),
    ],
)
def test_a_wrong_metric_name_says_what_was_meant(small_job, name, words):
    assert words in small_job.error("train", "config.toml", "--set", f"train.metric={name}", code=2)


def test_a_host_metric_stops_every_backend_at_the_same_round(small_job, vulkan):
    results = []
    for backend, names in (("cpu", ["mcc", "auc"]), ("vulkan", ["mcc", "auc"]), ("vulkan", ["mcc"])):
        train = {"metric": names, "early_stopping_round": 3}
        result = small_job.train(data={"valid": "valid.csv"}, train=train, device={"backend": backend})
        curve = result["history"]["valid"]["mcc"]
        assert result["best_iteration"] == np.argmax(curve) + 1 == len(curve) - 3
        results.append((curve, small_job.bytes()))
    assert results[0] == results[1] == results[2]


def test_bias_is_judged_by_its_size(trainer):
    x = np.arange(ROWS) % 10
    trainer.table("train.csv", {"x": x, "y": 10 + x})
    trainer.table("valid.csv", {"x": x, "y": 10.5 + x})
    train = {"objective": "regression", "metric": "bias", "boost_from_average": False, "early_stopping_round": 2}
    gates = [{"metric": "bias", "max": 0.02}]
    result = trainer.train(data={"valid": "valid.csv"}, train=train | {"num_iterations": 60}, gates=gates, code=5)
    assert result["best_iteration"] == 60
    assert result["metrics"]["valid"]["bias"] == pytest.approx(-0.035, abs=0.001)


def test_map_averages_over_tied_orders_and_counts_a_query_without_relevant_rows_as_one(trainer):
    trainer.table("train.csv", {"x": [0, 1] * 50, "y": [0, 1] * 50, "query": np.arange(100) // 10})
    trainer.table("valid.csv", {"x": [1, 0, 0, 0, 1], "y": [0, 1, 0, 0, 0], "query": [0, 0, 0, 1, 1]})
    result = trainer.train(
        data={"valid": "valid.csv", "group": "query"},
        train={"objective": "lambdarank", "metric": ["map@3", "ndcg@1"], "num_iterations": 2},
    )
    # The first query's relevant row is second or third.
    expected = {"map@3": ((1 / 2 + 1 / 3) / 2 + 1) / 2, "ndcg@1": (0 + 1) / 2}
    assert result["metrics"]["valid"] == pytest.approx(expected)
    assert {name: values[-1] for name, values in result["history"]["valid"].items()} == pytest.approx(expected)
