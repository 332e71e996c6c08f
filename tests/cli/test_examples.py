"""The example configs, the pipeline script, and the documents that the program generates."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

CONFIGS = sorted((Path(__file__).resolve().parents[2] / "configs").glob("*.toml"))


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.stem)
def test_example_trains_without_a_warning_and_passes_its_gates(trainer, config):
    trainer.run("train", config, "--strict", "--backend", "cpu", "--set", "output.dir=.")
    assert trainer.json("metrics.json")["passed"]


def test_pipeline_ships_a_good_model_and_holds_back_a_worse_one(trainer, root):
    def run_pipeline(*arguments):
        command = [root / "scripts/pipeline.sh", trainer.folder, *arguments]
        env = {**os.environ, "TRAINER": str(trainer.program)}
        return subprocess.run(command, env=env, capture_output=True, check=False).returncode

    assert run_pipeline() == 0
    shipped = {name: trainer.bytes(name) for name in ("model.bin", "model.onnx", "predictions.csv")}
    assert shipped["predictions.csv"].startswith(b"customer,prediction")
    assert run_pipeline("--set", "train.num_iterations=20") == 5
    assert {name: trainer.bytes(name) for name in shipped} == shipped
    assert b"rejected" in trainer.bytes("summary.md")


def toml_blocks(root, page):
    return re.findall(r"```toml\n(.*?)```", (root / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def test_configs_in_the_migration_guide_train(small_job, root):
    whole, like_xgboost = toml_blocks(root, "migrating.md")
    for text in (whole, whole[: whole.index("[train]")] + like_xgboost):
        (small_job.folder / "config.toml").write_text(text)
        small_job.run("train", "config.toml", "--strict", "--set", "data.label=y")


def ci_jobs(root):
    return re.findall(r"```yaml\n(.*?)```", (root / "docs/pipelines.md").read_text(encoding="utf-8"), re.DOTALL)


def test_only_main_saves_the_baseline_of_the_github_job(root):
    steps = [step for step in ci_jobs(root)[0].split("\n      - ") if "uses: actions/cache" in step]
    assert [re.search(r"actions/cache(\S*)@", step)[1] for step in steps] == ["/restore", "/save"]
    assert steps[1].startswith("if: github.ref == 'refs/heads/main'")


@pytest.mark.parametrize(
    ("branch", "answer", "outcome"),
    [("new", 200, "gated"), ("main", 200, "gated"), ("main", 404, "first"), ("new", 404, ""), ("main", 401, "")],
)
def test_the_gitlab_job_gates_against_mains_model_or_stops(tmp_path, root, branch, answer, outcome):
    lines = [line for line in re.findall(r"^    - (.*)", ci_jobs(root)[1], re.MULTILINE) if "scripts/" not in line]
    stubs = f'apt-get() {{ :; }}; curl() {{ echo "$*" >main.bin; echo {answer}; }}'
    check = "if grep -qs /artifacts/main/raw/out/model.bin out/model.bin; then echo gated; else echo first; fi"
    env = {**os.environ, "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BRANCH": branch}
    command = ["bash", "-ec", "\n".join([stubs, *lines, check])]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert result.stdout.strip() == outcome


def test_committed_reference_is_current(trainer, root):
    page = (root / "docs/configuration.md").read_text(encoding="utf-8")
    assert page == trainer.run("generate", "reference").stdout, (
        "run: trainer generate reference -o docs/configuration.md"
    )


def test_schema_accepts_the_examples_and_refuses_mistakes(trainer):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads(trainer.run("generate", "schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for config in CONFIGS:
        validator.validate(tomllib.loads(config.read_text()))
    validator.validate({"train": {"eta": 0.3, "verbose": -1, "linear_tree": False, "objective": "mse"}})
    for mistake in ({"num_leaves": 1}, {"num_leafs": 3}, {"objective": "binray"}, {"zero_as_missing": True}):
        assert not validator.is_valid({"train": mistake})
    assert not validator.is_valid({"gates": [{"min": 1}]})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("trai", ["train"]),
        ("train --res", ["--resume"]),
        ("train x --backend v", ["vulkan"]),
        ("cv x --set train.num_l", ["train.num_leaves"]),
        ("generate z", ["zsh"]),
        ("train conf", []),
    ],
)
def test_bash_completion(trainer, line, expected):
    words = ["trainer", *line.split()]
    ask = 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _trainer; echo "${COMPREPLY[@]}"'
    command = ["bash", "-c", trainer.run("generate", "bash").stdout + ask, "bash", *words]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == expected


def test_man_page_has_commands_flags_and_keys(trainer):
    page = trainer.run("generate", "man").stdout
    assert page.startswith(".TH TRAINER 1")
    assert all(word in page for word in ("trainer predict MODEL DATA", r"\-\-contrib", "max_regression", "EXIT STATUS"))
