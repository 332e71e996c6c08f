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


REGRESSION = {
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
}
# The objective, its label from a level in [0, 1), and scikit-learn's version of each metric.
CASES = {
    "regression": (lambda level: 1 + 50 * level**2, REGRESSION),
    "poisson": (lambda level: (4 * level**2).astype(int), {"poisson_deviance": metrics.mean_poisson_deviance}),
    "binary": (lambda level: (level > 0.6).astype(int), BINARY),
    "multiclass": (
        lambda level: (3 * level).astype(int),
        {"multi_logloss": metrics.log_loss, "multi_error": error_rate},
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
