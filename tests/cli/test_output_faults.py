"""A fault of the output or the host ends with one line and the right exit code, and existing files stay intact."""

import os
import resource

import pytest


@pytest.fixture
def trained(small_job):
    """A finished run, whose files must be the same after the test."""
    small_job.run("train", "config.toml")

    def snapshot():
        return {path.name: path.read_bytes() for path in small_job.folder.iterdir() if path.is_file()}

    before = snapshot()
    yield small_job
    assert snapshot() == before


PRINTING = [
    ["predict", "model.bin", "valid.csv"],
    ["eval", "model.bin", "valid.csv"],
    ["inspect", "model.bin"],
    ["init", "train.csv", "--label", "y"],
    ["--help"],
]


@pytest.mark.parametrize("arguments", PRINTING, ids=lambda arguments: arguments[0])
def test_full_or_closed_standard_output(trained, arguments):
    with open("/dev/full", "wb") as full:
        assert "No space left" in trained.error(*arguments, code=1, stdout=full)
    reading, writing = os.pipe()
    os.close(reading)
    assert "Broken pipe" in trained.error(*arguments, code=1, stdout=writing)
    os.close(writing)


@pytest.mark.parametrize("output", ["model", "metrics", "summary", "junit", "report"])
def test_full_disk_under_one_output_replaces_none(trained, output):
    arguments = ["--set", f"output.{output}=/dev/full", "--set", "train.num_iterations=3"]
    assert "No space left" in trained.error("train", "config.toml", *arguments, code=1)


@pytest.mark.parametrize(
    "setting", ["model=absent/model.bin", "metrics=train.csv/metrics.json", "junit=.", "dir=train.csv/out", "dir=/proc"]
)
def test_unwritable_output_is_found_before_any_work(trained, setting):
    log = trained.run("train", "config.toml", "--set", f"output.{setting}", code=1).stderr
    assert log.startswith("error: cannot ") and log.count("\n") == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "config.toml", "--set", "output.model=train.csv"],
        ["train", "config.toml", "--set", "output.metrics=./valid.csv"],
        ["train", "config.toml", "--set", "output.summary=config.toml"],
        ["train", "config.toml", "--set", "data.train=t*.csv", "--set", "output.junit=train.csv"],
        [
            "train",
            "config.toml",
            "--set=train.input_model=model.bin",
            "--set=output.model=b",
            "--set=output.junit=model.bin",
        ],
        ["predict", "model.bin", "valid.csv", "-o", "valid.csv"],
        ["predict", "model.bin", "valid.csv", "-o", "model.bin"],
        ["eval", "model.bin", "valid.csv", "--junit", "valid.csv"],
        ["export", "model.bin", "--format", "json", "-o", "model.bin"],
        ["bin", "config.toml", "-o", "train.csv"],
    ],
)
def test_output_that_is_an_input_is_refused(trained, arguments):
    assert "also the input" in trained.error(*arguments, code=2)


def test_output_linked_to_an_input_is_refused(small_job):
    (small_job.folder / "model.bin").symlink_to("train.csv")
    assert "also the input" in small_job.error("train", "config.toml", code=2)


def test_two_outputs_cannot_share_a_file(trained):
    assert "two outputs" in trained.error("train", "config.toml", "--set", "output.metrics=model.bin", code=2)


def test_host_memory_running_out(trained):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (200 * 2**20, 200 * 2**20))

    # As binned rows and labels alone, these 16 million rows outgrow the cap.
    rows = "a,b,region,y\n" + "0.25,1,west,0\n0.75,2,north,1\n" * 8_000_000
    arguments = ["train", "config.toml", "--set", "data.train=-", "--threads", 2]
    assert "out of host memory" in trained.error(*arguments, code=1, input=rows, preexec_fn=cap_memory)
