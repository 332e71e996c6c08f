"""Drivers that hang, miscompute, list a GPU twice or have low limits."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
from fake_gpu import FakeGpus

ON_GPU = ["train", "config.toml", "--backend", "vulkan"]


@pytest.fixture
def gpus(trainer, vulkan):
    del vulkan
    return FakeGpus(trainer)


def listed(trainer, env):
    devices = json.loads(trainer.run("devices", "--json", env=env).stdout)
    return {device["name"][-1]: device for device in devices if device["backend"] == "vulkan"}, len(devices) - 1


def cpu_model(job):
    job.run("train", "config.toml")
    model = job.bytes()
    (job.folder / "model.bin").unlink()
    return model


def test_a_gpu_that_two_drivers_list_counts_once(trainer, gpus):
    devices, count = listed(trainer, gpus.env(gpus="aba"))
    assert (list(devices), count) == (["a", "b"], 2)


@pytest.mark.parametrize(
    ("visible", "expected"),
    [
        ("2,0", "ca"),
        ("1", "b"),
        ("GPU-CCCCCCCC-cc, 0", "ca"),
        ("1,7,0", "b"),
        ("1,1", "b"),
        ("", ""),
        ("-1", ""),
        ("GPU-", ""),
    ],
)
def test_cuda_visible_devices_hides_and_orders_gpus(trainer, gpus, visible, expected):
    devices, _ = listed(trainer, gpus.env(gpus="abc", CUDA_VISIBLE_DEVICES=visible))
    assert [(name, device["index"]) for name, device in devices.items()] == [(x, expected.index(x)) for x in expected]


def test_a_job_takes_the_gpu_that_it_was_given_in_a_queue_that_cannot_draw(small_job, gpus):
    small_job.run(*ON_GPU, env=gpus.env(gpus="abc", CUDA_VISIBLE_DEVICES="2"))
    assert [gpus.events()[event] for event in ("open a", "open c", "compute in family 1")] == [0, 1, 1]
    assert "CUDA_VISIBLE_DEVICES" in small_job.error(*ON_GPU, code=4, env=gpus.env(CUDA_VISIBLE_DEVICES=""))


def test_no_buffer_is_larger_than_the_driver_allows(small_job, gpus):
    expected = cpu_model(small_job)
    small_job.run(*ON_GPU, env=gpus.env(max_buffer=100_000))
    assert gpus.events()["buffer"] > 2 and "buffer too large" not in gpus.events()
    assert small_job.bytes() == expected


def test_a_round_is_cut_into_submissions_by_its_work(small_job, gpus):
    small_job.config(train={"objective": "binary", "num_iterations": 2, "num_leaves": 4})
    expected, counts = cpu_model(small_job), []
    for env in ({}, {"TRAINER_SUBMISSION_BYTES": 300_000}, {"TRAINER_SUBMISSION_BYTES": 1}):
        small_job.run(*ON_GPU, env=gpus.env(**env))
        assert small_job.bytes() == expected
        counts.append(gpus.events()["submit"])
    assert counts[0] < counts[1] < counts[2]
    assert "histogram" in small_job.run(*ON_GPU, "--profile", env=gpus.env(TRAINER_SUBMISSION_BYTES=300_000)).stdout


def events_per_round(job, gpus, *arguments):
    """Of trees that have all six levels, with a validation set."""
    counts = []
    for rounds in (2, 3):
        train = {
            "objective": "binary",
            "num_iterations": rounds,
            "max_depth": 6,
            "num_leaves": 64,
            "min_data_in_leaf": 1,
        }
        job.config(data={"valid": "valid.csv"}, train=train)
        expected = cpu_model(job)
        job.run(*ON_GPU, *arguments, env=gpus.env(gpus="ab"))
        assert job.bytes() == expected
        counts.append(gpus.events())
    return counts[1] - counts[0]


def test_each_of_two_gpus_takes_at_most_12_submissions_a_round_of_graphs_recorded_once(small_job, gpus):
    events = events_per_round(small_job, gpus, "--device", "0,1")
    assert 2 * 7 <= events["submit"] <= 2 * 12
    assert events["record"] <= 2 * 1


def test_pages_cross_the_bus_on_the_queue_that_copies(tall_job, gpus):
    tall_job.config(train={"objective": "binary", "num_iterations": 2, "num_leaves": 3})
    expected = cpu_model(tall_job)
    log = tall_job.run(*ON_GPU, "--set", "device.memory_limit=500KB", env=gpus.env()).stderr
    assert "for the bins" in log and tall_job.bytes() == expected


def submissions_in_three_rounds(job, gpus):
    job.run(*ON_GPU, "--set", "train.num_iterations=3", env=gpus.env())
    (job.folder / "model.bin").unlink()
    return gpus.events()["submit"]


def check_resumed(job, expected):
    assert not (job.folder / "model.bin").exists()
    job.run("train", "config.toml", "--resume")
    assert 0 < job.json("metrics.json")["resumed_from"] < 10
    assert job.bytes() == expected


def test_a_submission_that_never_ends_leaves_a_checkpoint_and_a_message(small_job, gpus):
    expected = cpu_model(small_job)
    env = gpus.env(hang_after=submissions_in_three_rounds(small_job, gpus))
    line = small_job.error(*ON_GPU, "--set", "device.timeout=5", code=4, env=env)
    assert "(Fake GPU a) has finished no work for 5 s" in line and "--resume" in line
    check_resumed(small_job, expected)


def test_sigterm_ends_a_wait_for_a_device_that_hangs(small_job, gpus):
    expected = cpu_model(small_job)
    env = os.environ | gpus.env(hang_after=submissions_in_three_rounds(small_job, gpus))
    command = [small_job.program, *ON_GPU, "--set", "device.timeout=1000"]
    process = subprocess.Popen(command, cwd=small_job.folder, env=env, stderr=subprocess.PIPE, text=True)
    try:
        while process.poll() is None and "hang" not in gpus.events():
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        log = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    assert process.returncode == 143 and "stopped by SIGTERM" in log
    check_resumed(small_job, expected)


def test_a_tree_that_never_ends_is_given_up(small_job, gpus):
    assert "(Fake GPU a) never ends a tree" in small_job.error(*ON_GPU, code=4, env=gpus.env(idle=1))


def test_a_gpu_is_checked_once_and_refused_by_name_if_it_differs(small_job, gpus):
    for opened in (1, 0):
        line = small_job.error(*ON_GPU, "--device", 0, code=4, env=gpus.env(checked=True, gpus="ab", wrong="a"))
        assert "(Fake GPU a) cannot be used" in line and "differs from the CPU's" in line
        assert gpus.events()["open a"] == opened
    devices, _ = listed(small_job, gpus.env(checked=True, gpus="ab"))
    assert (devices["a"]["usable"], devices["b"]["usable"]) == (False, True)

    runs = []
    for _ in range(2):
        small_job.run(*ON_GPU, env=gpus.env(checked=True, gpus="ab", wrong="a"))
        runs.append((gpus.events()["submit"], small_job.json("metrics.json")["peak_device_bytes"]))
    assert runs[0][0] > runs[1][0] and runs[0][1] == runs[1][1]


def where_auto_trains(trainer, rounds, env):
    """The time limit leaves one round of those that the choice counts on."""
    train = {"objective": "binary", "num_iterations": rounds, "max_seconds": 1e-6}
    log = trainer.run("train", trainer.config(train=train, device={"backend": "auto", "threads": 1}), env=env).stderr
    return trainer.json("metrics.json")["device"], log


@pytest.fixture
def tall_job(trainer):
    """A GPU is taken to save it 1.9 ms a round."""
    a, b = np.random.default_rng(0).integers(0, 9, (2, 60_000))
    trainer.table("train.csv", {"a": a, "b": b, "y": (a > b) * 1})
    return trainer


def test_auto_passes_over_a_gpu_that_differs(tall_job, gpus):
    device, log = where_auto_trains(tall_job, 100_000, gpus.env(checked=True, gpus="ab", wrong="a"))
    assert "Fake GPU b" in device and "passing over a GPU: device 0 (Fake GPU a)" in log
    device, log = where_auto_trains(tall_job, 100_000, gpus.env(checked=True, gpus="a"))
    assert "cpu" in device and "differs from the CPU's" in log


def test_auto_counts_the_compiling_that_the_cache_does_not_spare(tall_job, gpus):
    device, log = where_auto_trains(tall_job, 600, gpus.env())
    assert "cpu" in device and "repay compiling the kernels of Fake GPU a" in log
    assert "Fake GPU a" in where_auto_trains(tall_job, 100_000, gpus.env())[0]
    assert "Fake GPU a" in where_auto_trains(tall_job, 600, gpus.env())[0]
