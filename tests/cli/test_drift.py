"""trainer drift, and the warnings of predict and eval about columns that have changed."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

ROWS = 3000
NAME = "<b>|kind"


def columns(seed, rows=ROWS, first_day=0):
    draw = np.random.default_rng(seed)
    income, age = draw.lognormal(1, 0.5, rows).round(3), draw.integers(18, 80, rows)
    gain = np.where(draw.random(rows) < 0.1, draw.integers(1, 1000, rows), 0)
    kind = draw.choice(["a", "b", "c"], rows, p=[0.6, 0.3, 0.1])
    days = first_day + draw.integers(0, 365 if first_day == 0 else 1, rows)
    return {
        "income": income,
        "age": age,
        "gain": gain,
        NAME: kind,
        "shop": [f"s{number}" for number in draw.zipf(1.3, rows)],
        "day": np.datetime64("2024-01-01") + days,
        "y": (income + age / 30 + gain / 300 + (kind == "b") + days / 2000 + draw.normal(size=rows) > 5).astype(int),
    }


@pytest.fixture(scope="module")
def job(module_trainer):
    """Its model is surer of the training rows than of any others."""
    module_trainer.table("train.csv", columns(0))
    module_trainer.train(train={"num_iterations": 60, "learning_rate": 0.3, "min_data_in_leaf": 3})
    return module_trainer


def drift(job, table, *flags, code=0, model="model.bin"):
    job.table("new.csv", {name: values for name, values in table.items() if name != "y"})
    result = job.run("drift", model, "new.csv", *flags, code=code)
    return json.loads(result.stdout), result.stderr


def failed(result):
    return {name for name, column in result["columns"].items() if not column["passed"]}


@pytest.mark.parametrize("rows", [1, 10, 100, ROWS])
def test_new_rows_of_the_same_kind_pass_however_few(job, rows):
    for seed in (1, 2, 3):
        result, _ = drift(job, columns(seed, rows))
        assert (result["rows"], result["passed"], result["format_version"]) == (rows, True, 1)
    assert list(result["columns"]) == ["income", "age", "gain", NAME, "shop", "day"]


def test_one_later_day_passes_but_not_a_day_that_is_missing(job):
    table = columns(1, first_day=400)
    assert drift(job, table)[0]["columns"]["day"]["out_of_range"] == 1
    job.run("predict", "model.bin", "new.csv", "--strict")
    assert failed(drift(job, table | {"day": [None] * ROWS}, code=5)[0]) == {"day"}


@pytest.mark.parametrize(
    ("change", "share"),
    [
        (lambda table: {"income": table["income"] * 10_000}, "out_of_range"),
        (lambda table: {"gain": table["gain"] * 0}, None),
        (lambda table: {"income": table["age"], "age": table["income"]}, None),
        (lambda table: {"age": [None] * ROWS}, "missing"),
        (lambda table: {NAME: np.char.add(table[NAME], "2")}, "unseen"),
    ],
)
def test_a_changed_column_fails_by_name(job, change, share):
    changed = change(columns(1))
    result, log = drift(job, columns(1) | changed, code=5)
    assert failed(result) == set(changed) and not result["passed"]
    assert all(f'gate failed: column "{name}" has drifted' in log for name in changed)
    if share:
        (name,) = changed
        shares = {key: result["columns"][name][key] for key in ("missing", "unseen", "out_of_range")}
        assert shares == dict.fromkeys(shares, 0) | {share: 1}


def test_the_index_is_the_usual_one_and_a_given_bound_is_exact(job):
    table = columns(1) | {NAME: ["a", "b", "c"] * (ROWS // 3)}
    p = np.unique(columns(0)[NAME], return_counts=True)[1] / ROWS
    index = np.sum((1 / 3 - p) * np.log(1 / 3 / p))
    assert drift(job, table, "--max-psi", index * 1.01)[0]["columns"][NAME]["psi"] == pytest.approx(index, rel=0.005)
    assert failed(drift(job, table, "--max-psi", index * 0.99, code=5)[0]) == {NAME}
    assert drift(job, table, "--ignore", NAME)[0]["columns"][NAME]["max_psi"] is None
    assert "does not read" in job.error("drift", "model.bin", "new.csv", "--ignore", "agee", code=2)
    assert "--max-psi is" in job.error("drift", "model.bin", "new.csv", "--max-psi", "high", code=2)


def test_the_prediction_can_drift_while_no_column_does(job):
    data = {"valid_fraction": 0.3, "features": ["income", "age"]}
    job.train(data=data, train={"num_iterations": 20, "num_leaves": 8}, output={"model": "held.bin"})
    table = columns(1)
    assert drift(job, table, model="held.bin")[0]["prediction"]["psi"] < 0.05
    table |= {"income": np.sort(table["income"]), "age": np.sort(table["age"])[::-1]}
    result, log = drift(job, table, code=5, model="held.bin")
    assert failed(result) == set() and "the prediction has drifted" in log


def test_junit_and_markdown_name_the_column_as_text(job):
    drift(job, columns(1) | {NAME: ["c"] * ROWS}, "--junit", "drift.xml", "--summary", "drift.md", code=5)
    cases = ElementTree.fromstring(job.bytes("drift.xml")).findall(".//testcase")
    assert len(cases) == 7 and [case.get("name") for case in cases if case.find("failure") is not None] == [NAME]
    lines = job.bytes("drift.md").decode().splitlines()
    assert lines[0] == "### Drift: 1 of 7 checks failed"
    assert lines[6].startswith("| `<b>\\|kind` |") and lines[6].endswith("| **failed** |")


@pytest.mark.parametrize("command", ["predict", "eval"])
@pytest.mark.parametrize(
    ("income", "words"),
    [(np.arange(1000, 1000 + ROWS), "lies outside its training range"), ([None] * ROWS, "is missing")],
)
def test_predict_and_eval_warn_of_a_used_column_that_has_changed(job, command, income, words):
    job.table("new.csv", columns(1) | {"income": income})
    assert f'column "income" {words}' in job.error(command, "model.bin", "new.csv", "--strict", code=3)


def test_without_its_init_score_only_a_models_columns_are_compared(job):
    data = {"init_score": "gain", "features": ["income"], "label": "age"}
    job.train(data=data, train={"objective": "regression", "num_iterations": 2}, output={"model": "offset.bin"})
    assert drift(job, columns(1), model="offset.bin")[0]["prediction"]["passed"]
    result, _ = drift(job, {"income": columns(1)["income"]}, "--no-init-score", model="offset.bin")
    assert result["prediction"] == {"psi": None} and list(result["columns"]) == ["income"]


def test_a_column_of_text_is_watched_through_its_derived_features(job):
    def table(seed):
        draw = np.random.default_rng(seed)
        y = draw.integers(0, 2, 800)
        words = [[f"w{number}" for number in draw.integers(0, 150, draw.integers(5, 15)) + 50 * one] for one in y]
        return {"note": list(map(" ".join, words)), "x": draw.random(800), "y": y}

    job.table("notes.csv", table(0))
    job.train(data={"train": "notes.csv", "text": ["note"]}, train={"num_iterations": 5}, output={"model": "notes.bin"})
    assert drift(job, table(1), model="notes.bin")[0]["columns"]["note"]["psi"] < 0.1
    result, _ = drift(job, table(1) | {"note": [None] * 800}, code=5, model="notes.bin")
    assert failed(result) == {"note"} and result["columns"]["note"]["missing"] == 1


def test_an_empty_table_and_a_model_without_counts_are_refused(job, root):
    job.table("new.csv", columns(1, 0))
    assert "no rows" in job.error("drift", "model.bin", "new.csv", code=3)
    old = root / "tests" / "model" / "fixtures" / "format-1.bin"
    assert "earlier release" in job.error("drift", old, "train.csv", code=3)
