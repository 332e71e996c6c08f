"""Data that is larger than a device's memory, or than its largest allocation, gives the CPU's model."""

import re

import numpy as np
import pytest

ROWS, FEATURES = 24_000, 16
BIN_BYTES = ROWS * FEATURES
CASES = {
    "binary": ("flag", {"objective": "binary", "bagging_fraction": 0.7, "bagging_freq": 1, "metric": ["auc"]}),
    "multiclass": ("grade", {"objective": "multiclass"}),
    "quantile": ("value", {"objective": "quantile", "alpha": 0.8}),
    "goss": ("value", {"objective": "regression", "data_sample_strategy": "goss"}),
    "ranking": ("grade", {"objective": "lambdarank", "metric": ["ndcg"]}),
}
NAMES = ["kind", *(f"x{place}" for place in range(1, FEATURES))]


@pytest.fixture(scope="module")
def train(module_trainer, vulkan):
    """Trains a case, and returns its log, its metrics and its model."""
    random = np.random.default_rng(7)
    for name, rows in (("train.csv", ROWS), ("valid.csv", ROWS // 8)):
        x = random.integers(0, 8, (FEATURES, rows))
        value = (x[0] % 3 + x[1] * x[2] / 16 - x[3] / 4 + random.normal(size=rows)).round(2)
        columns = dict(zip(NAMES, x.tolist(), strict=True)) | {"query": np.arange(rows) // 20, "value": value}
        module_trainer.table(name, columns | {"flag": (value > 1) * 1, "grade": np.digitize(value, [0, 2])})

    def run(case, env=None, **device):
        label, parameters = CASES[case]
        data = {"valid": "valid.csv", "label": label, "features": NAMES, "categorical": ["kind"]}
        data |= {"group": "query"} if case == "ranking" else {}
        parameters = {"num_iterations": 4, "num_leaves": 12, "learning_rate": 0.5} | parameters
        result = module_trainer.run("train", module_trainer.config(data=data, train=parameters, device=device), env=env)
        return result.stderr, module_trainer.json("metrics.json"), module_trainer.bytes()

    return run


@pytest.mark.parametrize("case", CASES)
def test_memory_for_a_quarter_of_the_bins_gives_the_same_model(train, case):
    _, expected, expected_model = train(case)
    limit = BIN_BYTES // 4
    log, metrics, model = train(case, {"TRAINER_UNIFIED_MEMORY": "0"}, backend="vulkan", memory_limit=limit)
    assert (model, metrics["history"]) == (expected_model, expected["history"])
    assert metrics["streamed"] and not expected["streamed"]
    assert 0 < metrics["peak_device_bytes"] <= limit
    assert re.search(r"93\.8 KiB that device.memory_limit allows; streaming .* KiB for the bins", log)


@pytest.mark.parametrize("case", CASES)
def test_a_small_largest_allocation_gives_the_same_model(train, case):
    _, expected, expected_model = train(case)
    log, metrics, model = train(case, {"TRAINER_MAX_ALLOCATION": str(BIN_BYTES // 5)}, backend="vulkan")
    assert (model, metrics["history"]) == (expected_model, expected["history"])
    assert not metrics["streamed"] and "streaming" not in log


def test_scores_are_streamed_before_the_bins_are_paged(train):
    limit = 15 * BIN_BYTES // 4
    log, metrics, model = train("goss", {"TRAINER_VULKAN_VALIDATE": "1"}, backend="vulkan", memory_limit=limit)
    assert model == train("goss")[2]
    assert 2 * BIN_BYTES < metrics["peak_device_bytes"] <= limit
    assert "for scores" in log and "for the partition" not in log and "for the bins" not in log


@pytest.mark.parametrize("devices", [1, 2])
def test_the_pages_that_fit_stay_on_the_device(train, vulkan, devices):
    """Three bits hold each of the 16 columns, so all pages take half of BIN_BYTES, as the gradients do."""
    device = {
        "backend": "vulkan",
        "index": [vulkan["index"]] * devices,
        "memory_limit": [560_000, 400_000][devices - 1],
    }
    log, _, model = train("binary", {"TRAINER_VULKAN_VALIDATE": str(2 - devices)}, **device)
    assert model == train("binary")[2]
    streamed_bytes = 1024 * float(re.search(r"([\d.]+) KiB for the bins", log)[1])
    assert BIN_BYTES / 12 < streamed_bytes < BIN_BYTES / 2 / devices and "for gradients" not in log


def test_too_little_memory_even_for_streaming_says_what_was_found_and_what_was_needed(train, module_trainer):
    train("goss")
    before = module_trainer.bytes()
    line = module_trainer.error("train", "config.toml", "--backend=vulkan", "--set=device.memory_limit=4KiB", code=4)
    assert re.search(
        r"too little memory: .* KiB are needed for .* in use, of the 4\.0 KiB that device.memory_limit", line
    )
    assert module_trainer.bytes() == before
