"""Help, mistakes in arguments, what goes to which stream, and the shape of the metrics."""

import hashlib
import json
import os
import pty
import re
import subprocess

import pytest

COMMANDS = ["train", "predict", "eval", "bin", "init", "cv", "tune", "inspect", "export", "import", "devices"]


def test_help_and_version_go_to_standard_output(trainer):
    assert re.fullmatch(r"trainer \d+\.\d+\.\d+\n", trainer.run("--version").stdout)
    overview = trainer.run("--help").stdout
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        assert f"Usage: trainer {command}" in trainer.run(command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "name a command"),
        (["trian"], "did you mean train?"),
        (["train"], "CONFIG is missing"),
        (["train", "a.toml", "b.toml"], "unexpected argument b.toml"),
        (["train", "a.toml", "--resum"], "did you mean --resume?"),
        (["train", "a.toml", "--backend", "cuda"], "use auto, vulkan or cpu"),
        (["train", "a.toml", "--threads", "-1"], "whole number"),
        (["train", "a.toml", "--threads"], "--threads"),
        (["train", "absent.toml"], "the config absent.toml: cannot open: No such file"),
        (["train", "."], ". is a folder; name a TOML file"),
        (["init", "data.csv"], "--label is missing"),
        (["eval", "model.bin", "data.csv", "--metric", "aucc"], "did you mean auc?"),
    ],
)
def test_mistake_is_one_line_and_exit_2(trainer, arguments, expected):
    result = trainer.run(*arguments, code=2)
    assert expected in result.stderr and result.stderr.count("\n") == 1 and result.stdout == ""


def test_metrics_have_the_documented_shape(small_job):
    result = small_job.run("train", "config.toml", "--set", "train.metric=auc,logloss", "--set", "data.test=train.csv")
    assert result.stdout == ""
    metrics = small_job.json("metrics.json")
    assert metrics["model_sha256"] == hashlib.sha256(small_job.bytes()).hexdigest()
    fixed = {"format_version": 1, "passed": True, "warnings": [], "gates": [], "iterations": 10, "best_iteration": 10}
    assert metrics.items() >= {**fixed, "resumed_from": 0, "devices": 1, "ranks": 1, "streamed": False}.items()
    assert metrics["data"] == {name: {"rows": 400} for name in ("train", "valid", "test")}
    assert list(metrics["metrics"]["test"]) == list(metrics["history"]["valid"]) == ["auc", "logloss"]
    seconds = metrics["seconds"]
    assert 0 < seconds["read"] + seconds["bin"] + seconds["boost"] <= seconds["total"]

    measured = json.loads(small_job.run("eval", "model.bin", "valid.csv", "--metric", "auc,logloss").stdout)
    assert list(measured) == [
        "format_version",
        "model_sha256",
        "passed",
        "warnings",
        "gates",
        "data",
        "metrics",
        "constant",
    ]
    assert measured["metrics"] == {"eval": metrics["metrics"]["valid"]}


def test_eval_uses_the_columns_and_parameters_that_the_model_remembers(trainer):
    columns = {"x": range(200), "y": [row % 13 + 0.5 for row in range(200)], "w": [0, 1, 2, 5] * 50, "o": [0, 3] * 100}
    trainer.table("train.csv", columns)
    data = {"valid": "train.csv", "weight": "w", "init_score": "o"}
    trained = trainer.train(data=data, train={"objective": "quantile", "alpha": 0.3, "num_iterations": 5})
    measured = json.loads(trainer.run("eval", "model.bin", "train.csv").stdout)
    assert measured["metrics"]["eval"] == pytest.approx(trained["metrics"]["valid"], rel=1e-12)
    assert measured["data"]["eval"] == trained["data"]["valid"] == {"rows": 150}

    trainer.table("bare.csv", {"x": columns["x"], "y": columns["y"]})
    assert "--unweighted" in trainer.error("eval", "model.bin", "bare.csv", "--no-init-score", code=3)
    assert "--no-init-score" in trainer.error("eval", "model.bin", "bare.csv", "--unweighted", code=3)
    trainer.run("eval", "model.bin", "bare.csv", "--unweighted", "--no-init-score")


def test_eval_refuses_a_file_without_rows(small_job):
    small_job.run("train", "config.toml")
    assert "no rows" in small_job.error("eval", "model.bin", "-", code=3, input="a,b,region,y\n")


def test_progress_is_plain_lines_in_a_log_and_absent_under_quiet(small_job):
    log = small_job.run("train", "config.toml", "--set", "train.num_iterations=200", text=False).stderr
    assert log.count(b"\nround ") == 10 and b"round 200/200  valid: binary_logloss" in log
    assert b"\r" not in log and b"\x1b" not in log
    assert small_job.run("train", "config.toml", "--quiet").stderr == ""


def test_progress_is_a_bar_on_a_terminal(small_job):
    screen, terminal = pty.openpty()
    small_job.run("train", "config.toml", stderr=terminal, env={"TERM": "xterm"})
    shown = b""
    while b"wrote" not in shown:
        shown += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert re.search(rb"\[#+\.+\] 1/10[^\n]*\r\x1b\[K", shown) and b"round 1/" not in shown


@pytest.mark.parametrize(
    ("command", "stage"),
    [
        (["train", "--set=train.max_seconds=500"], rb"valid"),
        (["train", "--set=train.bags=3", "--set=train.max_seconds=500"], rb"\w"),
        (["tune", "--set=search.max_seconds=500", "--set=search.trials=1000"], rb"trials"),
        (["cv", "--folds=3"], rb"folds"),
    ],
)
def test_a_long_job_says_how_much_time_is_left_within_its_limit(small_job, command, stage):
    screen, terminal = pty.openpty()
    endless = ["--set=train.num_iterations=1000000", "--set=train.early_stopping_round=1000000"]
    arguments = [small_job.program, command[0], "config.toml", *command[1:], *endless]
    with subprocess.Popen(arguments, cwd=small_job.folder, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as job:
        os.close(terminal)
        shown = b""
        while not (found := re.search(rb"\] (\d+)/(\d+)  (\d+) s left  " + stage, shown)):
            shown += os.read(screen, 65536)
        job.kill()
    os.close(screen)
    done, total, seconds = map(int, found.groups())
    assert done < total and total >= 1000000
    assert seconds <= 500 or command[0] == "cv"


def test_strict_turns_a_warning_into_an_error(small_job):
    message = small_job.error("train", "config.toml", "--strict", "--set", "train.drop_rate=0.3", code=2)
    assert "drop_rate" in message and "--strict" in message
    assert not (small_job.folder / "model.bin").exists()
