"""Gates, and the JUnit and Markdown files that report them."""

import json
import re
from xml.etree import ElementTree

import pytest

VALID = {"valid": "valid.csv"}
GOOD = {"objective": "binary", "num_iterations": 20, "num_leaves": 4}
POOR = {**GOOD, "num_iterations": 1}
REPORTS = {"summary": "summary.md", "junit": "gates.xml"}
AGAINST_LAST = {"metric": "binary_logloss", "baseline": "model.bin", "max_regression": 0.01}


def junit_cases(trainer):
    suite = ElementTree.parse(trainer.folder / "gates.xml").getroot().find("testsuite")
    assert int(suite.get("tests")) == len(suite) and int(suite.get("failures")) == len(suite.findall("*/failure"))
    return list(suite)


def test_passing_gate_computes_its_own_metric_on_every_set(small_job):
    result = small_job.train(data={**VALID, "test": "train.csv"}, train=GOOD, gates=[{"metric": "auc", "min": 0.8}])
    assert result["passed"] and result["gates"] == [
        {"metric": "auc", "on": name, "value": result["metrics"][name]["auc"], "min": 0.8, "passed": True}
        for name in ("valid", "test")
    ]


def test_failed_gate_keeps_the_last_model_and_writes_everything_else(small_job):
    small_job.train(train=GOOD)
    last = small_job.bytes()
    gates = [{"metric": "auc", "min": 0.5}, {"metric": "binary_logloss", "max": 0.1}]
    log = small_job.run(
        "train", small_job.config(data=VALID, train=POOR, output=REPORTS, gates=gates), "-q", code=5
    ).stderr
    result = small_job.json("metrics.json")
    assert log == f"gate failed: binary_logloss on valid is {result['gates'][1]['value']:.6g}, above max 0.1\n"
    assert not result["passed"] and [gate["passed"] for gate in result["gates"]] == [True, False]
    assert small_job.bytes() == last
    assert (
        json.loads(small_job.run("eval", "model.bin.rejected", "valid.csv").stdout)["model_sha256"]
        == result["model_sha256"]
    )
    assert [case.find("failure") is not None for case in junit_cases(small_job)] == [False, True]
    assert "Model rejected: 1 of 2 gates failed" in small_job.bytes("summary.md").decode()


def test_bound_itself_passes(small_job):
    value = small_job.train(data=VALID, train=GOOD)["metrics"]["valid"]["binary_logloss"]
    small_job.train(data=VALID, train=GOOD, gates=[{"metric": "binary_logloss", "min": value, "max": value}])


@pytest.mark.parametrize(
    ("data", "gate", "code", "expected"),
    [
        ({}, {}, 2, "has no set to check"),
        (VALID, {"on": "test"}, 2, "use valid"),
        (VALID, {"metric": "ndcg@3"}, 2, "group"),
        (VALID, {"by": "country"}, 3, "country"),
        (VALID, {"baseline": "live.bin"}, 3, "baseline_optional"),
        (VALID, {"baseline": "valid.csv", "baseline_optional": True}, 3, "valid.csv"),
    ],
)
def test_gate_that_cannot_be_checked_stops_before_boosting(small_job, data, gate, code, expected):
    config = small_job.config(data=data, train=GOOD, gates=[{"metric": "auc", "min": 0.5, **gate}])
    log = small_job.run("train", config, code=code).stderr
    assert expected in log.splitlines()[-1] and "\nround " not in log


@pytest.mark.parametrize("data", [VALID, {"valid_fraction": 0.3}], ids=["file", "fraction"])
def test_baseline_is_the_last_model_on_the_same_rows(small_job, data):
    first = small_job.train(data=data, train=GOOD, output=REPORTS, gates=[{**AGAINST_LAST, "baseline_optional": True}])
    assert junit_cases(small_job)[0].find("skipped") is not None
    (gate,) = small_job.train(data=data, train=POOR, gates=[AGAINST_LAST], code=5)["gates"]
    assert gate["baseline_value"] == first["metrics"]["valid"]["binary_logloss"] < gate["value"] - 0.01
    small_job.train(data=data, train=POOR, gates=[{**AGAINST_LAST, "max_regression": 1}])
    small_job.train(data=data, train=GOOD, gates=[{**AGAINST_LAST, "max_regression": 0}])


def test_baseline_may_use_other_columns_and_higher_may_be_better(small_job):
    small_job.train(data={"features": ["a"]}, train=GOOD)
    gates = [{**AGAINST_LAST, "metric": "auc"}]
    (gate,) = small_job.train(data={**VALID, "features": ["b"]}, train=GOOD, gates=gates, code=5)["gates"]
    assert gate["baseline_value"] > 0.8 > gate["value"]


def test_baseline_follows_rows_that_were_dropped_or_regrouped(trainer):
    rows = range(300)
    labels = [None if row % 11 == 0 else row * 7 % 4 for row in rows]
    weights = [int(row % 30 != 1) for row in rows]
    trainer.table(
        "train.csv",
        {"q": [row % 30 for row in rows], "x": [row * 7 % 4 + row % 5 for row in rows], "w": weights, "y": labels},
    )
    data = {"valid": "train.csv", "group": "q", "weight": "w", "drop_unlabelled": True}
    train = {"objective": "lambdarank", "num_iterations": 3}
    trainer.train(data=data, train=train)
    (gate,) = trainer.train(data=data, train=train, gates=[{"metric": "ndcg@3", "baseline": "model.bin"}])["gates"]
    assert gate["baseline_value"] == gate["value"]
    (again,) = json.loads(trainer.run("eval", "model.bin", "train.csv", "--config", "config.toml").stdout)["gates"]
    assert again["baseline_value"] == again["value"] == pytest.approx(gate["value"], rel=1e-12)


def test_baseline_scores_a_pipe_but_no_binned_rows(small_job):
    small_job.train(train=GOOD)
    config = small_job.config(data={"valid_fraction": 0.3}, train=GOOD, gates=[AGAINST_LAST])
    small_job.run("bin", config, "-o", "train.data")
    assert "only its bins" in small_job.error("train", config, "--set", "data.train=train.data", code=2)
    piped = small_job.bytes("train.csv").decode()
    small_job.run("train", config, "--set", "output.model=new.bin", code=None)
    expected = small_job.json("metrics.json")["gates"]
    small_job.run("train", config, "--set", "output.model=new.bin", "--set", "data.train=-", code=None, input=piped)
    assert small_job.json("metrics.json")["gates"] == expected
    (gate,) = json.loads(small_job.run("eval", "model.bin", "-", "--config", config, input=piped).stdout)["gates"]
    assert gate["baseline_value"] == gate["value"]


def test_baseline_reads_a_column_that_only_it_has_as_it_was_trained_to(trainer):
    def write(name, x):
        trainer.table(name, {"x": [f"{value:.3f}".replace(".", ",") for value in x], "z": [1, 2] * 100, "y": x})

    write("train.csv", [row / 67 for row in range(200)])
    write("valid.csv", [1.001 + row / 103 for row in range(200)])  # no cell shows that the comma is a decimal mark
    data, train = {"valid": "valid.csv"}, {"num_iterations": 20, "num_leaves": 4}
    before = trainer.train(data=data, train=train)["metrics"]["valid"]["l2"]
    gates = [{"metric": "l2", "baseline": "model.bin", "max_regression": 99}]
    (gate,) = trainer.train(data=data | {"ignore": "x"}, train=train, gates=gates)["gates"]
    assert gate["baseline_value"] == pytest.approx(before) and before < 0.1


def test_baseline_keeps_its_own_marks_for_missing_cells(trainer):
    rows = range(300)
    trainer.table("train.csv", {"x": [row % 7 or "-9.0" for row in rows], "y": [(row % 7 or 9) + 0.5 for row in rows]})
    data, train = {"valid": "train.csv"}, {"num_iterations": 3, "num_leaves": 2}
    before = trainer.train(data=data | {"missing": "-9"}, train=train)["metrics"]["valid"]["l2"]
    gates = [{"metric": "l2", "baseline": "model.bin", "max_regression": 99}]
    assert trainer.train(data=data, train=train, gates=gates)["gates"][0]["baseline_value"] == pytest.approx(before)


def test_baseline_for_other_classes_is_refused(small_job):
    small_job.train(data={"positive": "0"}, train=GOOD)
    config = small_job.config(data=VALID, train=GOOD, gates=[AGAINST_LAST])
    assert "cannot be compared" in small_job.error("train", config, code=3)


def test_each_large_enough_slice_is_checked_alone(small_job):
    gate = {"metric": "auc", "min": 0.5, "by": "region"}
    results = small_job.train(data={**VALID, "ignore": ["region"]}, train=GOOD, gates=[gate])["gates"]
    assert [(result["slice"], result["rows"]) for result in results] == [("north", 100), ("south", 200), ("west", 100)]
    measured = json.loads(small_job.run("eval", "model.bin", "valid.csv", "--config", "config.toml").stdout)["gates"]
    assert [result["value"] for result in measured] == [result["value"] for result in results]

    header, *lines = small_job.bytes("valid.csv").decode().splitlines(keepends=True)
    west = header + "".join(line for line in lines if "west" in line)
    alone = json.loads(small_job.run("eval", "model.bin", "-", "--metric", "auc", input=west).stdout)
    assert alone["metrics"]["eval"]["auc"] == results[2]["value"]

    assert len(small_job.train(data=VALID, train=GOOD, gates=[{**gate, "min_rows": 101}])["gates"]) == 1
    (warning,) = small_job.train(data=VALID, train=GOOD, gates=[{**gate, "min_rows": 999}])["warnings"]
    assert "checks nothing" in warning


def test_undefined_metric_is_null_and_fails_any_gate(small_job):
    small_job.table("valid.csv", {"a": [0.1, 0.9], "b": [0.5, 0.5], "region": ["west", "west"], "y": [0, 0]})
    for bound in ({"min": 0}, {"max": 1}):
        result = small_job.train(
            data=VALID, train={**GOOD, "metric": "auc"}, gates=[{"metric": "auc", **bound}], code=5
        )
        assert result["metrics"]["valid"]["auc"] is None and result["gates"][0]["value"] is None


def test_negative_weight_is_refused(trainer):
    trainer.table("train.csv", {"x": range(100), "w": [1] * 99 + [-1], "y": [0, 1] * 50})
    assert "train.csv: line 101" in trainer.error("train", trainer.config(data={"weight": "w"}), code=3)


def test_eval_applies_the_gates_to_its_file(small_job):
    small_job.train(data={"test": "valid.csv"}, train=GOOD, gates=[{"metric": "auc", "min": 0.8, "on": "test"}])
    arguments = ["eval", "model.bin", "valid.csv", "--config", "config.toml"]
    assert json.loads(small_job.run(*arguments).stdout)["gates"][0]["on"] == "eval"
    result = small_job.run(*arguments, "--set", "gates.0.min=0.999", "--junit", "gates.xml", code=5)
    assert not json.loads(result.stdout)["passed"] and "below min 0.999" in junit_cases(small_job)[0][0].text
    small_job.run(*arguments, "--set", "gates.0.min=0.999", "--unset", "gates.1", code=5)


def test_users_text_stays_text(trainer):
    values = ["<script>alert(1)</script>", "=1+1", "a|b\\|c", "`x` ``y", "[l](x) @me", "two\nlines", "\x01&\"'"]
    trainer.table("train.csv", {"<b>": values * 40, "x": range(280), "y": [0, 1] * 140})
    gates = [{"metric": "auc", "min": 2, "by": "<b>"}]
    trainer.train(data={"valid": {"<i>|": "train.csv"}}, train=GOOD, output=REPORTS, gates=gates, code=5)
    names = [case.get("name") for case in junit_cases(trainer)]
    assert names == [f'auc on <i>| where <b> is "{value}", min 2'.replace("\x01", "\ufffd") for value in sorted(values)]

    summary = trainer.bytes("summary.md").decode()
    rows = [line for line in summary.splitlines() if line.startswith("|")]
    assert len(rows) == 4 + 2 + len(values) and all(len(re.findall(r"(?<!\\)\|", row)) == 5 for row in rows)
    outside_code = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", summary)
    assert not set("<>[@`=") & set(outside_code)
