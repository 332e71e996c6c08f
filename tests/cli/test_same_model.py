"""One model on every backend, through scripts/same_model.py."""

import json
import subprocess
import sys

import pytest

VALIDATED = {"TRAINER_VULKAN_VALIDATE": "1"}


@pytest.fixture
def compare(trainer, root, monkeypatch):
    def run(*arguments, env=None):
        for name, value in (env or {}).items():
            monkeypatch.setenv(name, value)
        command = [sys.executable, root / "scripts" / "same_model.py", "--program", trainer.program, *arguments]
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def test_random_combinations_agree_for_any_thread_count(compare):
    compare("--combinations", 45, "--on", "cpu:1", "cpu:5")


def test_random_learners_agree_for_any_thread_count(compare):
    compare("--learners", 32, "--on", "cpu:1", "cpu:5")


def test_random_learners_agree_on_vulkan_with_validation_silent(compare, vulkan):
    compare("--learners", 5, "--on", "cpu:1", "vulkan", env=VALIDATED)


# lavapipe compiles for seconds in every run, so these nine cases stand for the rest. Together they have DART, random
# forests, GOSS, both kinds of constraint, every way of growing, early stopping, classes, ranking and percentile leaves.
@pytest.mark.parametrize(("subgroup_size", "first"), [(4, 24), (8, 58), (16, 77)])
def test_random_combinations_agree_on_lavapipe_with_validation_silent(trainer, compare, subgroup_size, first):
    env = VALIDATED | {"LP_NATIVE_VECTOR_WIDTH": str(32 * subgroup_size)}
    devices = json.loads(trainer.run("devices", "--json", env=env).stdout)
    lavapipe = next((device for device in devices if device["name"].startswith("llvmpipe")), None)
    if lavapipe is None:
        pytest.skip("lavapipe is not installed")
    assert f"{32 * subgroup_size} bits" in lavapipe["name"]
    compare("--combinations", 3, "--first", first, "--on", "cpu:1", f"vulkan:{lavapipe['index']}", env=env)


def test_real_data_agrees_on_the_best_device(compare, shared, vulkan):
    targets = ["cpu:1", "cpu:3", f"vulkan:{vulkan['index']}"]
    compare("--data", shared / "data", "--sets", "adult", "--rounds", 3, "--on", *targets, env=VALIDATED)
