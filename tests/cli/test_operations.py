"""Runs that meet in one folder, are killed, or are handed the wrong file."""

import fcntl
import hashlib
import os
import resource
import subprocess

import pytest


def start(trainer, *arguments):
    command = [trainer.program, "train", "config.toml", *arguments]
    return subprocess.Popen(command, cwd=trainer.folder, stderr=subprocess.PIPE, text=True)


def test_a_second_run_for_the_same_model_waits_for_the_first(small_job):
    os.mkfifo(small_job.folder / "slow.csv")
    with start(small_job, "--set", "data.train=slow.csv") as first, open(small_job.folder / "slow.csv", "wb") as pipe:
        small_job.run("train", "config.toml", "--set", "output.model=other.bin")
        with start(small_job, "--set", "train.input_model=model.bin") as second:
            assert "waiting" in second.stderr.readline()
            pipe.write(small_job.bytes("train.csv"))
            pipe.close()
            assert (first.wait(), second.wait()) == (0, 0)
    assert small_job.inspect()["rounds"] == 20
    assert small_job.json("metrics.json")["model_sha256"] == hashlib.sha256(small_job.bytes()).hexdigest()


def test_the_next_run_clears_what_a_killed_one_left(small_job):
    os.mkfifo(small_job.folder / "slow.csv")
    with start(small_job, "--set", "data.train=slow.csv") as killed, open(small_job.folder / "slow.csv", "wb"):
        killed.kill()
    small_job.write(".trainer-1-0.tmp", "left behind")
    small_job.write(".notes.tmp", "the user's")
    with open(small_job.folder / ".trainer-2-0.tmp", "w") as being_written:
        fcntl.flock(being_written, fcntl.LOCK_EX)
        small_job.run("train", "config.toml")
    assert sorted(path.name for path in small_job.folder.glob(".*")) == [".notes.tmp", ".trainer-2-0.tmp"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict", "big.csv", "model.bin"],
        ["eval", "big.csv", "model.bin"],
        ["inspect", "/dev/zero"],
        ["inspect", "long.bin"],
        ["export", "big.csv", "--format", "json", "-o", "out"],
        ["import", "/dev/zero", "-o", "out"],
        ["import", "big.jsonl", "-o", "out"],
        ["train", "config.toml", "--set", "train.input_model=big.csv"],
        ["train", "config.toml", "--resume"],
    ],
    ids=" ".join,
)
def test_a_huge_file_in_place_of_a_model_is_refused_from_its_first_bytes(small_job, arguments):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    small_job.run("train", "config.toml")
    starts = {
        "big.csv": b"a,b\n",
        "big.jsonl": b'{"a": 1}\n',
        "long.bin": small_job.bytes(),
        "model.bin.checkpoint": b"x",
    }
    for name, content in starts.items():
        os.truncate(small_job.folder / small_job.write(name, content), 2 * 10**9)
    small_job.error(*arguments, code=3, preexec_fn=cap_memory)


@pytest.mark.parametrize("change", ["truncate", "overwrite"])
def test_a_binned_dataset_that_changes_under_training_is_named(small_job, change):
    small_job.run("bin", "config.toml", "-o", "rows.tds")
    settings = ["data.train=rows.tds", "train.num_iterations=1000000"]
    with start(small_job, *(f"--set={setting}" for setting in settings)) as process:
        while "valid.csv" not in process.stderr.readline():
            assert process.poll() is None
        with open(small_job.folder / "rows.tds", "r+b") as file:
            file.truncate(0) if change == "truncate" else file.write(b"\xff" * len(small_job.bytes("rows.tds")))
        log = process.communicate()[1]
    assert process.returncode == 3 and "rows.tds changed" in log
    assert not (small_job.folder / "model.bin").exists()
