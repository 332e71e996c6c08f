"""What inspect shows of a model."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

NAME = '<script>"\\N &lt; =1+1'


@pytest.fixture(scope="module")
def small(module_trainer):
    """One tree: x splits first, and then the awkwardly named column."""
    x, kind = [1, 1, 1, 1, 2, 2] * 100, ["=1+1", "<b>"] * 300
    y = [100 if value == 2 else 10 * (text == "<b>") for value, text in zip(x, kind, strict=True)]
    module_trainer.table("train.csv", {NAME: kind, "x": x, "y": y})
    module_trainer.train(train={"objective": "regression", "num_iterations": 1, "num_leaves": 3, "learning_rate": 1})
    return module_trainer


def test_summary_lists_features_by_gain_and_the_parameters(small):
    task, features, parameters = small.run("inspect", "model.bin").stdout.split("\n\n")
    assert "regression" in task and "1 in 1 rounds, 3 leaves" in task
    first, second = features.splitlines()[1:]
    assert first.startswith("x ") and "numeric, 1 to 2" in first
    assert "<script>" in second and "2 categories" in second
    assert "  num_leaves = 3" in parameters.splitlines()


def test_json_has_importances_and_trees(small):
    model = json.loads(small.run("inspect", "model.bin", "--json").stdout)
    assert [(feature["name"], feature["splits"]) for feature in model["features"]] == [(NAME, 1), ("x", 1)]
    # The second split parts 200 zeros from 200 tens.
    assert model["features"][0]["gain"] == pytest.approx(400 * 5**2, rel=0.1)
    assert [leaf["rows"] for leaf in model["trees"][0]["leaves"]] == [200, 200, 200]


def test_tree_as_text(small):
    lines = small.run("inspect", "model.bin", "--tree", 0).stdout.splitlines()
    assert lines[0].startswith("x <= 1.5") and lines[0].endswith("600 rows)")
    assert [line.split(":")[0] for line in lines[1:]] == ["  yes", "    yes", "    no", "  no"]
    assert "1 trees" in small.error("inspect", "model.bin", "--tree", 1, code=2)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_names_as_text(small):
    graph = small.run("inspect", "model.bin", "--graphviz").stdout
    drawn = subprocess.run(["dot", "-Tsvg"], input=graph, text=True, capture_output=True, check=True)
    svg = ElementTree.fromstring(drawn.stdout)
    assert not svg.findall(".//{*}script") and not svg.findall(".//{*}b")
    labels = {text.text for text in svg.findall(".//{*}text")}
    assert labels & {f"{json.dumps(NAME)} in {{{category}}}" for category in ("=1+1", "<b>")}
