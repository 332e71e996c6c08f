"""What each objective predicts, and the labels and settings that it refuses."""

import json

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import ndcg_score

CONVERGED = {"num_iterations": 150, "learning_rate": 0.3}


def two_groups(trainer, labels, **columns):
    """Every second row has x = 1. Returns x."""
    x = np.arange(len(labels)) % 2
    trainer.table("train.csv", {"x": x, "y": labels, **columns})
    trainer.table("new.csv", {"x": [0, 1]})
    return x


def weighted_quantile(share):
    return lambda y, weights: float(np.quantile(y, share, weights=weights, method="inverted_cdf"))


def weighted_mean(y, weights):
    return np.average(y, weights=weights)


BEST_CONSTANTS = {
    **dict.fromkeys(["regression", "poisson", "gamma", "tweedie"], weighted_mean),
    "regression_l1": weighted_quantile(0.5),
    "quantile": weighted_quantile(0.9),
    "mape": lambda y, weights: weighted_quantile(0.5)(y, weights / np.maximum(y, 1)),
}


@pytest.mark.parametrize("objective", BEST_CONSTANTS)
def test_each_group_gets_the_constant_that_minimises_the_loss(trainer, objective):
    rng = np.random.default_rng(0)
    y, weights = rng.lognormal(np.arange(600) % 2, 0.7), rng.random(600) + 0.1
    x = two_groups(trainer, y, w=weights)
    trainer.train(data={"weight": "w"}, train={"objective": objective, **CONVERGED})
    expected = [BEST_CONSTANTS[objective](y[x == group], weights[x == group]) for group in (0, 1)]
    # Training stops splitting once the gain is lost in 16-bit gradients.
    assert trainer.predictions("new.csv") == pytest.approx(expected, rel=1e-3)


def test_cross_entropy_fits_labels_that_are_probabilities(trainer, backend):
    two_groups(trainer, [0.1, 0.9] * 100)
    trainer.train(train={"objective": "cross_entropy", **CONVERGED, "num_iterations": 30}, device={"backend": backend})
    assert trainer.predictions("new.csv") == pytest.approx([0.1, 0.9], abs=1e-3)


def test_init_score_is_an_exposure_offset(trainer):
    rng = np.random.default_rng(0)
    exposure = rng.random(1000) + 0.05
    counts = rng.poisson(exposure * np.tile([1, 4], 500))
    x = two_groups(trainer, counts, offset=np.log(exposure))
    trainer.train(data={"init_score": "offset"}, train={"objective": "poisson", **CONVERGED})
    rates = [counts[x == group].sum() / exposure[x == group].sum() for group in (0, 1)]
    assert trainer.predictions("new.csv", "--no-init-score") == pytest.approx(rates, rel=1e-3)
    assert trainer.predictions("train.csv")[:2] == pytest.approx(rates * exposure[:2], rel=1e-3)


@pytest.mark.parametrize(
    ("setting", "factor"),
    [
        ({"scale_pos_weight": 5}, 5),
        ({"is_unbalance": True}, 4),
        ({"class_weight": "balanced"}, 4),
        ({"class_weight": {"0": 2}}, 0.5),
    ],
)
def test_class_weights_multiply_the_odds(trainer, setting, factor):
    two_groups(trainer, ([1, 1] + [0, 1] * 2 + [0, 0] * 7) * 30)
    trainer.train(train={"objective": "binary", **setting, **CONVERGED})
    odds = [chance / (1 - chance) for chance in trainer.predictions("new.csv")]
    assert odds == pytest.approx([factor / 9, factor * 3 / 7], rel=1e-3)


@pytest.mark.parametrize("objective", ["regression_l1", "quantile", "huber", "fair"])
def test_one_wild_label_does_not_spoil_a_robust_fit(trainer, objective):
    two_groups(trainer, [1e30, 2] + [1, 2] * 300)
    trainer.train(train={"objective": objective, **CONVERGED})
    assert trainer.predictions("new.csv") == pytest.approx([1, 2], abs=0.01)


@pytest.mark.parametrize("objective", ["huber", "fair"])
def test_errors_far_beyond_alpha_or_fair_c_are_fitted_without_overshooting(trainer, objective):
    x = np.arange(1000) % 10
    trainer.table("train.csv", {"x": x, "y": 100 * x**2 + np.random.default_rng(0).normal(0, 1, 1000)})
    trainer.train(train={"objective": objective, **CONVERGED})
    assert trainer.predictions("train.csv")[:10] == pytest.approx(100 * x[:10] ** 2, abs=0.5)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
@pytest.mark.parametrize("objective", ["regression", "regression_l1", "gamma"])
def test_the_labels_unit_does_not_matter(trainer, objective, scale):
    two_groups(trainer, [scale, 3 * scale] * 100)
    trainer.train(train={"objective": objective, **CONVERGED})
    assert np.array(trainer.predictions("new.csv")) / scale == pytest.approx([1, 3], rel=1e-3)


@pytest.mark.parametrize(
    ("train", "label", "code", "words"),
    [
        ({"objective": "poisson"}, -1, 3, "0 or more"),
        ({"objective": "tweedie"}, -1, 3, "0 or more"),
        ({"objective": "gamma"}, 0, 3, "above 0"),
        ({"objective": "cross_entropy"}, 1.5, 3, "from 0 to 1"),
        ({"objective": "regression"}, 1e200, 3, "1e140"),
        ({"objective": "lambdarank"}, 0.5, 3, "whole numbers"),
        ({"objective": "lambdarank"}, 40, 3, "label_gain"),
        ({"objective": "lambdarank"}, 1, 3, "no order to learn"),
        ({"objective": "rank_xendcg"}, 40, 3, "from 0 to 31"),
        ({"objective": "quantile", "alpha": 1.5}, 2, 2, "alpha"),
        ({"objective": "binary", "is_unbalance": True, "scale_pos_weight": 2}, 0, 2, "scale_pos_weight"),
        ({"objective": "binary", "class_weight": {"maybe": 2}}, 0, 2, "maybe"),
        ({"objective": "regression", "metric": "multi_logloss"}, 2, 2, "multi_logloss"),
    ],
)
def test_what_an_objective_cannot_take_is_refused(trainer, train, label, code, words):
    two_groups(trainer, [1] * 99 + [label], query=np.arange(100) // 10)
    group = "query" if "rank" in train["objective"] else None
    assert words in trainer.error("train", trainer.config(data={"group": group}, train=train), code=code)
    assert not (trainer.folder / "model.bin").exists()


@pytest.mark.parametrize("objective", ["lambdarank", "rank_xendcg"])
def test_interleaved_queries_are_gathered_and_predictions_keep_the_input_order(trainer, backend, objective):
    rng = np.random.default_rng(0)
    query = np.arange(1200) % 60
    x = rng.random(1200)
    y = (3 * x + rng.random(1200)).astype(int)
    trainer.table("train.csv", {"query": [f"q{number}" for number in query], "x": x, "y": y})
    result = trainer.train(
        data={"group": "query", "valid": "train.csv"},
        train={"objective": objective, "metric": "ndcg@5", "num_iterations": 10},
        device={"backend": backend},
    )
    predictions = np.array(trainer.predictions("train.csv"))
    over_60_queries = ndcg_score((2**y - 1).reshape(-1, 60).T, predictions.reshape(-1, 60).T, k=5)
    assert result["metrics"]["valid"]["ndcg@5"] == pytest.approx(over_60_queries)
    assert result["history"]["valid"]["ndcg@5"][-1] == pytest.approx(over_60_queries)
    assert np.all(np.diff([predictions[y == label].mean() for label in range(4)]) > 0)


def test_ndcg_of_tied_scores_ignores_the_order_of_rows(trainer, backend):
    trainer.table("train.csv", {"x": [0, 1] * 50, "y": [0, 1] * 50, "query": np.arange(100) // 10})
    labels = [3, 2, 1, 0, 0]
    for name, y in (("best.csv", labels), ("worst.csv", labels[::-1])):
        trainer.table(name, {"x": [0] * 5, "y": y, "query": [0] * 5})
    result = trainer.train(
        data={"group": "query", "valid": {"best": "best.csv", "worst": "worst.csv"}},
        train={"objective": "lambdarank", "metric": "ndcg@3", "num_iterations": 1},
        device={"backend": backend},
    )
    discounts = 1 / np.log2([2, 3, 4])
    expected = pytest.approx(11 / 5 * discounts.sum() / (discounts @ [7, 3, 1]))
    for name in ("best", "worst"):
        assert result["metrics"][name]["ndcg@3"] == expected
        assert result["history"][name]["ndcg@3"] == [expected]
        evaluated = json.loads(trainer.run("eval", "model.bin", f"{name}.csv", "--metric", "ndcg@3").stdout)
        assert evaluated["metrics"]["eval"]["ndcg@3"] == expected


@pytest.mark.parametrize("setting", [{}, {"lambdarank_norm": False}, {"lambdarank_truncation_level": 4, "sigmoid": 2}])
def test_lambdarank_grows_the_trees_that_lightgbm_does(trainer, setting):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 8, (2000, 2))
    y = np.clip((x[:, 0] + x[:, 1] % 3 + rng.normal(0, 2, 2000)) // 3, 0, 4).astype(int)
    trainer.table("train.csv", {"a": x[:, 0], "b": x[:, 1], "y": y, "query": np.arange(2000) // 50})
    train = {"objective": "lambdarank", "num_iterations": 4, "num_leaves": 6, "min_data_in_leaf": 1, **setting}
    trainer.train(data={"group": "query"}, train=train)
    peer = lightgbm.train({**train, "verbose": -1, "num_threads": 1}, lightgbm.Dataset(x, y, group=[50] * 40))
    # LightGBM reads its sigmoid from a table.
    assert trainer.predictions("train.csv") == pytest.approx(peer.predict(x), abs=1e-3)
