"""Faults that users of other boosting tools have reported, as small inputs with the right result."""

import json
import math
import random
import resource
from collections import Counter

import pytest

EXACT_FIT = {"objective": "regression", "num_iterations": 1, "num_leaves": 2, "learning_rate": 1}
REGRESSION = {"objective": "regression", "num_iterations": 20}


def uniform(count, seed):
    rng = random.Random(seed)
    return [rng.random() for _ in range(count)]


def noisy_line(count, seed=0, noise=0.3):
    rng = random.Random(seed)
    x = [rng.random() for _ in range(count)]
    return {"x": x, "y": [value + rng.gauss(0, noise) for value in x]}


def worst_error(predictions, labels):
    return max(abs(prediction - label) for prediction, label in zip(predictions, labels, strict=True))


def leaf_sizes(trainer, data):
    """For each tree, the number of rows in each leaf that has any."""
    return [Counter(leaves) for name, leaves in trainer.predict(data, "--leaf").items() if name.startswith("leaf_")]


def warnings_in(result):
    return [line for line in result.stderr.splitlines() if line.startswith("warning: ")]


@pytest.mark.parametrize("cell", ["2026-03-01 08:{:02}:00", "u-{}"], ids=["times", "ids"])
def test_ignored_column_changes_nothing(trainer, cell):
    columns = noisy_line(600)
    trainer.table("plain.csv", columns)
    trainer.table("train.csv", {"extra": [cell.format(row % 60) for row in range(600)], **columns})
    trainer.train(data={"train": "plain.csv"}, train=REGRESSION)
    expected = trainer.predictions("plain.csv")
    trainer.train(data={"ignore": ["extra"]}, train=REGRESSION)
    assert trainer.predictions("train.csv") == expected
    assert trainer.predictions("plain.csv") == expected


def test_awkward_categories_stay_apart(trainer):
    values = ["NA", "DE", "a,b", "Zürich", ""]
    labels = [1 + row % 5 for row in range(1000)]
    trainer.table("train.csv", {"place": values * 200, "y": labels})
    trainer.train(train={"objective": "regression", "num_iterations": 200})
    predictions = trainer.predictions("train.csv")
    assert worst_error(predictions, labels) < 0.01
    for row, value in enumerate(values):
        assert trainer.predictions(trainer.table("one.csv", {"place": [value], "y": [0]})) == [predictions[row]]
    assert trainer.predictions(trainer.table("new.csv", {"place": ["Oslo"], "y": [0]})) == [predictions[4]]


def test_columns_bind_by_name(trainer):
    a, b = uniform(500, 1), uniform(500, 2)
    y = [int(value > 0.5) for value in a]
    trainer.table("train.csv", {"a": a, "b": b, "y": y})
    trainer.table("turned.csv", {"y": y, "b": b, "a": a})
    valid = {"same": "train.csv", "turned": "turned.csv"}
    metrics = trainer.train(data={"valid": valid}, train={"metric": "auc", "num_iterations": 10})["metrics"]
    assert metrics["same"] == metrics["turned"]
    assert metrics["same"]["auc"] > 0.99
    assert trainer.predictions("turned.csv") == trainer.predictions("train.csv")

    trainer.table("lacking.csv", {"y": y, "b": b})
    assert '"a"' in trainer.error("predict", "model.bin", "lacking.csv", code=3)
    assert '"a"' in trainer.error("train", "config.toml", "--set", "data.valid=lacking.csv", code=3)


def test_empty_labels_are_refused_or_counted(trainer):
    columns = noisy_line(407)
    columns["y"][7::4] = [None] * 100
    trainer.table("train.csv", columns)
    message = trainer.error("train", trainer.config(train=REGRESSION), code=3)
    assert '"y"' in message and "train.csv: line 9" in message and "drop_unlabelled" in message
    assert not (trainer.folder / "model.bin").exists()

    log = trainer.run("train", "config.toml", "--set", "data.drop_unlabelled=true").stderr
    assert any("100" in line and "label" in line for line in log.splitlines())
    assert trainer.json("metrics.json")["data"]["train"]["rows"] == 307


def test_binary_labels_are_mapped_or_refused(trainer):
    x = uniform(400, 0)
    config = trainer.config(train={"objective": "binary", "num_iterations": 20})

    def write_labels(low, high):
        trainer.table("train.csv", {"x": x, "y": [high if value > 0.5 else low for value in x]})

    write_labels(0.1, 0.9)
    assert "cross_entropy" in trainer.error("train", config, code=3)
    write_labels(1, 1)
    trainer.error("train", config, code=3)
    assert not (trainer.folder / "model.bin").exists()
    write_labels(1, 2)
    assert any("positive" in line and "2" in line for line in trainer.run("train", config).stderr.splitlines())
    low, high = trainer.predictions(trainer.table("new.csv", {"x": [0.1, 0.9]}))
    assert low < 0.1 and high > 0.9


def test_rows_of_weight_zero_leave_no_trace(trainer):
    rows = [
        (50 * x, -y, 0) if row % 10 < 3 else (x, y, 1)
        for row, (x, y) in enumerate(zip(*noisy_line(1000).values(), strict=True))
    ]
    models = []
    for kept in (rows, [row for row in rows if row[2] > 0]):
        trainer.table("train.csv", dict(zip("xyw", zip(*kept, strict=True), strict=True)))
        trainer.train(data={"weight": "w"}, train=REGRESSION)
        models.append(trainer.bytes())
    assert models[0] == models[1]


@pytest.mark.parametrize("seed", range(12))
def test_one_huge_weight_leaves_an_exact_fit(trainer, seed):
    x = [row % 2 for row in range(800)]
    labels = [10 * value for value in x]
    trainer.table("train.csv", {"x": x, "y": labels, "w": [10**7 if row == seed else 1 for row in range(800)]})
    trainer.train(data={"weight": "w"}, train={**EXACT_FIT, "seed": seed})
    assert worst_error(trainer.predictions("train.csv"), labels) < 0.001


def test_one_huge_weight_costs_little_against_unquantized_training(trainer):
    lightgbm = pytest.importorskip("lightgbm")
    numpy = pytest.importorskip("numpy")
    rng = numpy.random.default_rng(0)
    x = rng.random((8000, 3))
    y = numpy.sin(6 * x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(0, 0.3, 8000)
    weights = numpy.ones(8000)
    weights[17] = 1e7
    for name, rows in (("train.csv", slice(4000)), ("valid.csv", slice(4000, None))):
        trainer.table(name, {"a": x[rows, 0], "b": x[rows, 1], "c": x[rows, 2], "y": y[rows], "w": weights[rows]})
    ours = trainer.train(data={"valid": "valid.csv", "weight": "w"})["metrics"]["valid"]["l2"]
    peer = lightgbm.train(
        {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(x[:4000], y[:4000], weight=weights[:4000])
    )
    assert ours < 1.02 * numpy.mean((peer.predict(x[4000:]) - y[4000:]) ** 2)


def test_min_data_in_leaf_counts_real_rows(trainer):
    a, b, chance = uniform(5000, 1), uniform(5000, 2), uniform(5000, 3)
    trainer.table("train.csv", {"a": a, "b": b, "y": [int(c < 0.32 * x**3) for x, c in zip(a, chance, strict=True)]})
    trainer.train(train={"objective": "binary", "min_data_in_leaf": 100, "num_iterations": 60})
    trees = leaf_sizes(trainer, "train.csv")
    assert len(trees) == 60 and all(len(tree) > 10 for tree in trees)
    assert min(min(tree.values()) for tree in trees) >= 100


def test_tiny_values_are_not_zero(trainer):
    steps = [1 + row % 8 for row in range(800)]
    labels = [int(step > 4) for step in steps]
    trainer.table("train.csv", {"x": [f"{step}e-40" for step in steps], "y": labels})
    trainer.train(train=EXACT_FIT)
    assert worst_error(trainer.predictions("train.csv"), labels) < 1e-6


def test_useless_features_give_the_mean_and_one_warning(trainer):
    trainer.table("train.csv", {"same": [7] * 400, "blank": [None] * 400, "zero": [0] * 400, "y": [0, 1, 2, 3] * 100})
    (warning,) = warnings_in(trainer.run("train", trainer.config(train=REGRESSION)))
    assert "same" in warning and "blank" in warning and "zero" in warning
    assert set(trainer.predictions("train.csv")) == {1.5}


@pytest.fixture(params=[33, 65, 97, 255, 256, 257, 1025])
def random_bits(trainer, request):
    """`trainer`, with a config that learns a random bit for each of so many categories."""
    values = [f"v{value}" for value in range(request.param)]
    bits = random.Random(len(values)).choices([0, 1], k=len(values))
    trainer.table("train.csv", {"c": values * 200, "y": bits * 200})
    # Rows of one value are all alike, so one of each gives the training AUC.
    trainer.table("valid.csv", {"c": values, "y": bits})
    trainer.config(data={"valid": "valid.csv"}, train={"objective": "binary", "metric": "auc", "max_bin": 2048})
    return trainer


def test_category_sets_cross_word_and_byte_limits(random_bits):
    random_bits.run("train", "config.toml")
    assert random_bits.json("metrics.json")["metrics"]["valid"]["auc"] == 1


def test_category_sets_are_the_same_on_vulkan(random_bits, vulkan):
    # A software driver takes up to a second a round here.
    rounds = 2 if vulkan["software"] else 100
    models = set()
    for backend in ("cpu", "vulkan"):
        random_bits.run("train", "config.toml", "--backend", backend, "--set", f"train.num_iterations={rounds}")
        models.add(random_bits.bytes())
    assert len(models) == 1


def test_separable_data_stays_finite(trainer):
    a, b = ([max(0, value - 0.7) for value in uniform(2000, seed)] for seed in (1, 2))
    labels = [int(x + y > 0.1) for x, y in zip(a, b, strict=True)]
    trainer.table("train.csv", {"a": a, "b": b, "y": labels})
    extreme = {"num_leaves": 255, "min_data_in_leaf": 0, "min_sum_hessian_in_leaf": 1e-12, "learning_rate": 0.5}
    trainer.train(train={"objective": "binary", "num_iterations": 150, **extreme})
    trees = json.loads(trainer.run("export", "model.bin", "--format", "json", "-o", "-").stdout)["trees"]
    assert [len(tree["leaves"]) for tree in trees] == [len(tree) for tree in leaf_sizes(trainer, "train.csv")]
    assert all(math.isfinite(leaf["value"]) for tree in trees for leaf in tree["leaves"])
    raw = [float(score) for score in trainer.predict("train.csv", "--raw")["raw"]]
    assert max(map(abs, raw)) < 1000
    assert sum((score > 0) != label for score, label in zip(raw, labels, strict=True)) <= 2


def test_rare_positives_do_not_blow_up(trainer):
    lightgbm = pytest.importorskip("lightgbm")
    numpy = pytest.importorskip("numpy")
    sklearn_metrics = pytest.importorskip("sklearn.metrics")
    rng = numpy.random.default_rng(0)
    x = rng.random((200_000, 4)).round(4)
    odds = numpy.exp(6 * x[:, 0] + 4 * x[:, 1])
    y = (rng.random(200_000) < 0.002 * odds / odds.mean()).astype(int)
    for name, rows in (("train.csv", slice(100_000)), ("valid.csv", slice(100_000, None))):
        trainer.table(name, {**{f"x{place}": x[rows, place].tolist() for place in range(4)}, "y": y[rows].tolist()})
    result = trainer.train(data={"valid": "valid.csv"}, train={"metric": ["binary_logloss", "auc"]})

    constant_loss = sklearn_metrics.log_loss(y[100_000:], numpy.full(100_000, y[:100_000].mean()))
    assert max(result["history"]["valid"]["binary_logloss"]) < 1.25 * constant_loss
    peer = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(x[:100_000], y[:100_000])
    )
    assert (
        result["metrics"]["valid"]["auc"]
        >= sklearn_metrics.roc_auc_score(y[100_000:], peer.predict(x[100_000:])) - 0.005
    )


def test_model_ends_at_the_best_round_even_if_stopping_never_fires(trainer):
    trainer.table("train.csv", noisy_line(500, seed=1, noise=1))
    trainer.table("valid.csv", noisy_line(500, seed=2, noise=1))
    result = trainer.train(data={"valid": "valid.csv"}, train={"num_iterations": 60, "early_stopping_round": 100})
    curve = result["history"]["valid"]["l2"]
    assert result["iterations"] == len(curve) == 60
    assert result["best_iteration"] == curve.index(min(curve)) + 1 < 60
    assert len(leaf_sizes(trainer, "valid.csv")) == result["best_iteration"]
    measured = json.loads(trainer.run("eval", "model.bin", "valid.csv").stdout)["metrics"]["eval"]["l2"]
    assert measured == result["metrics"]["valid"]["l2"]
    # The curve is summed in fixed point.
    assert measured == pytest.approx(min(curve), rel=1e-6)


def test_damaged_model_is_refused_and_a_failed_write_keeps_the_old_one(trainer):
    trainer.table("train.csv", noisy_line(500))
    trainer.train(train=REGRESSION)
    model = trainer.bytes()
    middle = len(model) // 2
    for damaged in (model[:middle], model[:middle] + bytes([model[middle] ^ 4]) + model[middle + 1 :]):
        (trainer.folder / "damaged.bin").write_bytes(damaged)
        assert "damaged.bin" in trainer.error("predict", "damaged.bin", "train.csv", code=3)

    files = set(trainer.folder.iterdir())
    message = trainer.error(
        "train", "config.toml", "--set", "train.num_iterations=30", code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
    )  # fmt: skip
    assert "model.bin" in message
    assert trainer.bytes() == model and set(trainer.folder.iterdir()) == files


def test_misspelt_and_idle_settings_are_named(trainer):
    trainer.table("train.csv", noisy_line(200))
    message = trainer.error("train", trainer.config(train={"min_data_in_lef": 300}), code=2)
    assert "config.toml:7" in message and "did you mean min_data_in_leaf?" in message
    (warning,) = trainer.train(train={**REGRESSION, "bagging_fraction": 0.5})["warnings"]
    assert "bagging_fraction" in warning and "bagging_freq" in warning


@pytest.mark.parametrize(
    ("last_rows", "found"), [("0.5,0.", 2), ("0.5\n1,2,3\n", 1), ("1,2,3,4\n1,2,3\n", 4)], ids=["cut", "few", "many"]
)
def test_ragged_row_is_named_with_both_counts(trainer, last_rows, found):
    rows = "".join(f"{row}.5,{row % 7},{row % 5}.25\n" for row in range(100))
    (trainer.folder / "train.csv").write_text("a,b,y\n" + rows + last_rows)
    message = trainer.error("train", trainer.config(train=REGRESSION), code=3)
    assert "train.csv: line 102" in message
    assert {str(found), "3"} <= set(message.replace(";", " ").replace(",", " ").split())


def test_one_stray_cell_does_not_make_a_column_categorical(trainer):
    amounts = [row % 977 for row in range(100_000)]
    amounts[90_000 - 2] = "12x"
    trainer.table("train.csv", {"amount": amounts, "y": [row % 2 for row in range(100_000)]})
    message = trainer.error("train", trainer.config(), code=3)
    assert "train.csv: line 90000" in message and "amount" in message and "12x" in message
