"""Listing devices, choosing one, and the faults of that choice."""

import json
import re

import pytest

NO_DRIVER = {"VK_ICD_FILENAMES": "absent.json", "VK_DRIVER_FILES": "absent.json"}


def test_list_describes_each_device(trainer, vulkan):
    assert vulkan["memory_bytes"] > 0 and vulkan["max_allocation_bytes"] > 0 and vulkan["driver"]
    assert isinstance(vulkan["unified_memory"], bool)
    assert f"{vulkan['index']}: {vulkan['name']}" in trainer.run("devices").stdout


def test_without_a_driver_only_the_host_is_listed(trainer):
    result = trainer.run("devices", "--json", env=NO_DRIVER)
    assert [(device["backend"], device["usable"]) for device in json.loads(result.stdout)] == [("cpu", True)]
    assert "no Vulkan device" in result.stderr


def test_without_a_driver_auto_takes_the_cpu_and_vulkan_fails(small_job):
    message = small_job.error("train", "config.toml", "--backend", "vulkan", code=4, env=NO_DRIVER)
    assert "Vulkan" in message and "driver" in message
    assert not (small_job.folder / "model.bin").exists()
    small_job.run("train", "config.toml", "--backend", "auto", env=NO_DRIVER)
    assert "cpu" in small_job.json("metrics.json")["device"].lower()


def test_eval_runs_where_it_is_told_to(small_job, vulkan):
    small_job.run("train", "config.toml")
    on_cpu, on_device = (
        small_job.run("eval", "model.bin", "valid.csv", "--backend", name) for name in ("cpu", "vulkan")
    )
    assert on_device.stdout == on_cpu.stdout and vulkan["name"] in on_device.stderr
    assert "--device has no effect" in small_job.run("train", "config.toml", "--device", 0).stderr


def test_bad_index_names_the_devices_there_are(small_job, vulkan):
    message = small_job.error("train", "config.toml", "--backend", "vulkan", "--device", 99, code=4)
    assert "99" in message and vulkan["name"] in message


@pytest.mark.usefixtures("vulkan")
def test_too_little_device_memory_says_what_was_needed(small_job):
    message = small_job.error(
        "train", "config.toml", "--backend", "vulkan", "--set", "device.memory_limit=4KiB", code=4
    )
    assert "memory" in message and len(re.findall(r"[\d.]+ (?:[KMG]iB|bytes)", message)) >= 2


def test_profile_and_metrics_describe_the_device(small_job, backend):
    table = small_job.run("train", "config.toml", "--backend", backend, "--profile").stdout
    assert "bandwidth" in table and re.search(r"histogram[a-z ]* \d", table)
    metrics = small_job.json("metrics.json")
    assert backend in metrics["device"].lower()
    assert (metrics["peak_device_bytes"] > 0) == (backend == "vulkan")


def train_until_a_fault(job, variable, counts):
    """Injects the fault at each of `counts` in turn, and yields the error of each run that meets it."""
    for count in counts:
        result = job.run("train", "config.toml", "--backend", "vulkan", code=None, env={variable: str(count)})
        if result.returncode == 0:
            return
        assert result.returncode == 4 and result.stderr.count("error: ") == 1, result.stderr
        assert not (job.folder / "model.bin").exists()
        yield result.stderr.splitlines()[-1]


@pytest.mark.usefixtures("vulkan")
def test_lost_device_leaves_a_checkpoint_that_the_cpu_finishes(small_job):
    for message in train_until_a_fault(small_job, "TRAINER_LOSE_DEVICE_AFTER", (2**power for power in range(12))):
        assert "lost" in message
        if "--resume" in message:
            break
    small_job.run("train", "config.toml", "--resume")
    resumed = small_job.json("metrics.json")
    assert 0 < resumed["resumed_from"] < 10
    small_job.run("train", "config.toml")
    assert small_job.json("metrics.json")["model_sha256"] == resumed["model_sha256"]


@pytest.mark.usefixtures("vulkan")
def test_driver_running_out_of_memory(small_job):
    messages = list(train_until_a_fault(small_job, "TRAINER_OUT_OF_MEMORY_AFTER", range(20)))
    assert messages and all("memory" in message for message in messages)
