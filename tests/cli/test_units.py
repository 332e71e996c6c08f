"""Fits do not go wrong with the unit or the spread of labels, weights and offsets."""

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import mean_tweedie_deviance, roc_auc_score

LIGHTGBM = {"verbose": -1, "num_threads": 1}
ONE_THREAD = {"threads": 1}


def columns_of(x):
    return {f"x{place}": x[:, place] for place in range(x.shape[1])}


def fit(trainer, columns, on="train.csv", data=None, **train):
    trainer.table("train.csv", columns)
    trainer.train(data=data or {}, train=train, device=ONE_THREAD)
    return np.array(trainer.predictions(on))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("rate", [200, 2e7])
@pytest.mark.parametrize("objective", ["poisson", "tweedie", "gamma"])
def test_an_offset_leaves_the_model_its_level(trainer, rng, objective, rate):
    a, b = rng.random((2, 2000))
    years = rng.uniform(0.1, 1, 2000)
    y = rng.poisson(np.where(a > 0.5, 2 * rate, rate) * years)
    columns = {"y": y, "a": a, "b": b, "offset": np.log(years)}
    found = fit(trainer, columns, data={"init_score": "offset"}, objective=objective, num_iterations=10)
    assert found.sum() == pytest.approx(y.sum(), rel=0.05)


@pytest.mark.parametrize("high", [1e4, 1e9])
@pytest.mark.parametrize("objective", ["gamma", "poisson", "tweedie"])
def test_means_far_apart_are_both_found_under_a_log_link(trainer, rng, objective, high):
    a, b = rng.random((2, 2000)).round(2)
    mean = np.where(a > 0.5, high, 10)
    y = rng.gamma(5, mean / 5) if objective == "gamma" else rng.poisson(mean)
    found = fit(trainer, {"y": y, "a": a, "b": b}, objective=objective)
    assert [np.median(found[a < 0.49]), np.median(found[a > 0.51])] == pytest.approx([10, high], rel=0.1)


@pytest.mark.parametrize("wild", [1e9, 1e15])
def test_one_wild_label_does_not_sink_the_other_rows_under_gamma(trainer, rng, wild):
    y = np.r_[wild, rng.gamma(20, 1 / 20, 5000)]
    found = fit(trainer, {"y": y, **columns_of(rng.random((5001, 2)))}, objective="gamma")
    assert found.min() > 0.5
    assert np.median(found) == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("unit", [1e-6, 1e7, 1e12])
@pytest.mark.parametrize("objective", ["huber", "fair"])
def test_huber_and_fair_fit_labels_of_any_unit(trainer, rng, objective, unit):
    a, b = rng.random((2, 2000))
    y = unit * np.exp(2 * a + b)
    assert np.abs(fit(trainer, {"y": y, "a": a, "b": b}, objective=objective) / y - 1).mean() < 0.03


@pytest.mark.parametrize("objective", ["regression_l1", "quantile", "huber"])
def test_a_robust_fit_reaches_labels_far_beyond_the_usual_ones(trainer, rng, objective):
    far = np.arange(1000) % 20 == 0
    y = np.where(far, 1e10, rng.normal(size=1000))
    found = fit(trainer, {"y": y, "far": far * 1}, objective=objective, num_iterations=200)
    assert found[far] == pytest.approx(1e10, rel=0.01)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_percentile_that_equals_the_last_label_still_learns(trainer, rng, sign):
    a, b = rng.random((2, 2000))
    steps, capped = sign * np.where(a > 0.4, 5, np.where(a > 0.2, 3, 1)), sign * np.minimum(a, 0.41) * 10
    for y, alpha in ((steps, 0.5), (capped, 0.5 + sign * 0.4)):
        rounds = 100 if alpha == 0.5 else 200
        found = fit(trainer, {"y": y, "a": a, "b": b}, objective="quantile", alpha=alpha, num_iterations=rounds)
        assert np.abs(found - y).mean() < 0.05


def against_lightgbm(trainer, seeds, make, judge, **train):
    """The means of ours and LightGBM's, where make(rng, trains) gives features, labels and weights or None."""
    results = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        (x, y, weights), (new_x, new_y, _) = make(rng, True), make(rng, False)
        trainer.table("new.csv", columns_of(new_x))
        weight = {} if weights is None else {"w": weights}
        data = {"weight": "w"} if weight else {}
        ours = fit(trainer, {"y": y, **weight, **columns_of(x)}, on="new.csv", data=data, **train)
        theirs = lightgbm.train({**LIGHTGBM, **train}, lightgbm.Dataset(x, y, weight=weights)).predict(new_x)
        results.append([judge(new_y, ours), judge(new_y, theirs)])
    return np.mean(results, axis=0)


def test_tweedie_matches_lightgbm_on_counts_of_six_orders_of_magnitude(trainer):
    def make(rng, _):
        x = rng.random((5000, 4))
        return x, rng.poisson(np.exp(14 * x[:, 0] + x[:, 1] - 2)), None

    def judge(y, found):
        return mean_tweedie_deviance(y, found, power=1.5)

    ours, theirs = against_lightgbm(trainer, 4, make, judge, objective="tweedie", num_iterations=200)
    assert ours < 1.02 * theirs


@pytest.mark.parametrize("kind", ["three heavy rows", "log-normal"])
def test_uneven_weights_cost_nothing_against_lightgbm(trainer, kind):
    def make(rng, _):
        x = rng.random((6000, 4))
        y = 3 * np.sin(4 * x[:, 0]) + 4 * x[:, 1] * x[:, 2] + x[:, 3] + rng.normal(0, 0.2, 6000)
        return x, y, np.exp(4 * rng.normal(size=6000)) if kind == "log-normal" else np.r_[[1e6] * 3, [1] * 5997]

    ours, theirs = against_lightgbm(trainer, 5, make, lambda y, p: np.std(y - p), objective="regression")
    assert ours < 1.02 * theirs


def test_is_unbalance_with_very_rare_positives_matches_lightgbm(trainer):
    def make(rng, trains):
        count, positives = (50_000, 5) if trains else (4000, 2000)
        y = np.arange(count) < positives
        return (rng.normal(size=(count, 2)) + 1.2 * y[:, None]).round(2), y * 1, None

    ours, theirs = against_lightgbm(trainer, 5, make, roc_auc_score, objective="binary", is_unbalance=True)
    assert ours > 0.98 * theirs


@pytest.mark.parametrize(("heavy_rows", "light"), [(3, 1), (7000, 0.7)])
def test_light_rows_do_not_pass_for_a_leafs_least_weight(trainer, rng, heavy_rows, light):
    x = rng.random((8003, 2))
    heavy = np.argsort(np.argsort(x[:, 0])) < heavy_rows
    weights = np.where(heavy, 1e6, light)
    y = np.where(heavy, 0, 10 * x[:, 1] + rng.normal(size=8003))
    columns = {"y": y, "w": weights, **columns_of(x)}
    train = {"objective": "regression", "num_iterations": 10, "min_sum_hessian_in_leaf": 300}
    fit(trainer, columns, data={"weight": "w"}, **train)
    for name, leaves in trainer.predict("train.csv", "--leaf").items():
        if name != "prediction":
            sums = np.bincount(np.array(leaves, dtype=int), weights)
            assert len(sums) > 2
            assert sums.min() >= 300


@pytest.mark.parametrize(
    ("objective", "metric", "wild"),
    [("regression", "l1", 1e9), ("regression", "rmse", -1e30), ("quantile", "mape", 1e9), ("poisson", "l2", 1e15)],
)
def test_history_agrees_with_the_final_metric_on_a_wild_validation_label(
    trainer, rng, backend, objective, metric, wild
):
    trainer.table("train.csv", {"y": 1 + rng.random(300), "a": rng.random(300)})
    trainer.table("valid.csv", {"y": np.r_[wild, 1 + rng.random(300)], "a": rng.random(301)})
    train = {"objective": objective, "metric": metric, "num_iterations": 2}
    result = trainer.train(data={"valid": "valid.csv"}, train=train, device={"backend": backend})
    assert result["history"]["valid"][metric][-1] == pytest.approx(result["metrics"]["valid"][metric], rel=1e-6)


@pytest.mark.parametrize("objective", ["regression", "poisson", "gamma"])
def test_a_run_that_diverges_saves_no_model(trainer, rng, objective):
    a = rng.random(500)
    trainer.table("train.csv", {"y": np.exp(5 * a), "a": a})
    config = trainer.config(train={"objective": objective, "learning_rate": 500})
    assert "lower learning_rate" in trainer.error("train", config, code=3)
    assert not (trainer.folder / "model.bin").exists()


def test_an_offset_beyond_the_range_of_scores_is_refused(trainer, rng):
    trainer.table("train.csv", {"y": rng.poisson(3, 100), "a": rng.random(100), "seconds": rng.random(100) * 3e7})
    config = trainer.config(data={"init_score": "seconds"}, train={"objective": "poisson"})
    assert "must be a logarithm" in trainer.error("train", config, code=3)


# Properties of every objective, on one seeded table each.

SCALED = ["regression", "regression_l1", "quantile", "mape", "huber", "fair", "poisson", "gamma", "tweedie"]
ONE_SCORE = [*SCALED, "binary", "cross_entropy", "lambdarank", "rank_xendcg"]
EVERY = [*ONE_SCORE, "multiclass", "multiclassova"]


def table_for(objective):
    rng = np.random.default_rng(EVERY.index(objective))
    a, kind = rng.integers(0, 12, 900), rng.integers(0, 6, 900)
    signal = a / 6 + kind % 3 / 2
    noisy = signal + rng.normal(0, 0.5, 900)
    if objective in ("poisson", "tweedie"):
        y = rng.poisson(np.exp(signal - 1))
    elif objective in SCALED:
        y = 1e7 * np.exp(noisy) if objective == "mape" else np.exp(noisy)
    elif objective == "cross_entropy":
        y = 1 / (1 + np.exp(1.5 - noisy))
    else:
        y = np.clip(noisy, 0, 2).astype(int) if objective != "binary" else (noisy > 1.5) * 1
    columns = {"y": y, "a": a, "kind": [f"k{number}" for number in kind], "w": rng.uniform(0.5, 2, 900)}
    return {**columns, "offset": rng.normal(0, 0.3, 900), "query": np.arange(900) // 30}


def raw_fit(trainer, objective, columns, offsets=False, **train):
    roles = {"init_score": "offset"} if offsets else {}
    roles |= {"group": "query"} if "rank" in objective else {}
    trainer.table("train.csv", columns)
    data = {"weight": "w", "features": ["a", "kind"], **roles}
    train = {"objective": objective, "num_iterations": 8, "num_leaves": 4, "min_data_per_group": 10, **train}
    trainer.train(data=data, train=train, device=ONE_THREAD)
    return np.array(
        [cells for name, cells in trainer.predict("train.csv", "--raw").items() if "raw" in name], dtype=float
    )


def assert_same_fit(found, expected):
    # Rounding at random may pick another of two splits that are almost equally good.
    assert np.abs(found - expected).mean() < 0.01 * expected.std()


@pytest.mark.parametrize("objective", SCALED)
def test_scaling_the_labels_scales_the_fit(trainer, objective):
    columns = table_for(objective)
    expected = raw_fit(trainer, objective, columns)
    for unit in (1e-6, 1e9):
        in_label_units = {"huber": {"alpha": 0.9 * unit}, "fair": {"fair_c": unit}}.get(objective, {})
        found = raw_fit(trainer, objective, {**columns, "y": columns["y"] * unit}, **in_label_units)
        assert_same_fit(found - np.log(unit) if objective in SCALED[-3:] else found / unit, expected)


@pytest.mark.parametrize("objective", EVERY)
def test_scaling_the_weights_changes_nothing(trainer, objective):
    columns = table_for(objective)
    expected = raw_fit(trainer, objective, columns)
    for unit in (1e-6, 1e9):
        assert_same_fit(raw_fit(trainer, objective, {**columns, "w": columns["w"] * unit}), expected)


@pytest.mark.parametrize("objective", ONE_SCORE)
def test_shifting_the_offsets_changes_no_raw_score(trainer, objective):
    columns = table_for(objective)
    expected = raw_fit(trainer, objective, columns, offsets=True)
    for shift in (-30, 1000):
        found = raw_fit(trainer, objective, {**columns, "offset": columns["offset"] + shift}, offsets=True)
        assert_same_fit(found - shift if "rank" in objective else found, expected)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("objective", [name for name in EVERY if "rank" not in name])
def test_training_on_wild_data_ends_below_the_best_constant_with_finite_predictions(trainer, objective, seed):
    rng = np.random.default_rng(seed)
    columns = table_for(objective)
    columns["w"] = np.exp(4 * seed * rng.normal(size=900))
    if objective in SCALED:
        columns["y"] = columns["y"] * np.exp(rng.normal(0, 3, 900) + rng.normal(0, 4, 12)[columns["a"]])
    trainer.table("train.csv", columns)
    data = {"weight": "w", "features": ["a", "kind"], "valid": "train.csv"}
    losses = []
    for learning_rate in (1e-12, 0.1):
        train = {"objective": objective, "learning_rate": learning_rate, "num_iterations": 30}
        (loss,) = trainer.train(data=data, train=train, device=ONE_THREAD)["metrics"]["valid"].values()
        losses.append(loss)
    assert losses[1] < losses[0]
    assert np.isfinite(
        [float(cell) for name, cells in trainer.predict("train.csv").items() if name != "class" for cell in cells]
    ).all()


def test_fine_sums_give_the_same_bytes_on_every_backend_and_after_resuming(trainer, vulkan):
    objective = "multiclass"
    columns = table_for(objective)
    trainer.table("train.csv", {**columns, "w": np.exp(5 * np.random.default_rng(0).normal(size=900))})
    data, train = {"weight": "w"}, {"objective": objective, "num_iterations": 4, "num_leaves": 8}
    trainer.train(data=data, train=train)
    expected = trainer.bytes()
    for device in ({"backend": "vulkan"}, {"backend": "vulkan", "index": [vulkan["index"]] * 2}):
        trainer.train(data=data, train=train, device=device)
        assert trainer.bytes() == expected
    trainer.train("--resume", data=data, train={**train, "num_iterations": 2})
    assert trainer.train("--resume", data=data, train=train, device={"backend": "vulkan"})["resumed_from"] == 2
    assert trainer.bytes() == expected
