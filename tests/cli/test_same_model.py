"""One model on every backend, through scripts/same_model.py."""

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
    compare("--combinations", 60, "--on", "cpu:1", "cpu:5")


@pytest.mark.parametrize(("subgroup_size", "first"), [(4, 0), (8, 5), (16, 10)])
def test_random_combinations_agree_on_vulkan_with_validation_silent(compare, vulkan, subgroup_size, first):
    env = VALIDATED | {"LP_NATIVE_VECTOR_WIDTH": str(32 * subgroup_size)}
    compare("--combinations", 5, "--first", first, "--on", "cpu", f"vulkan:{vulkan['index']}", env=env)


def test_real_datasets_agree(compare, shared, backend):
    other = "vulkan" if backend == "vulkan" else "cpu:3"
    sets = ["adult", "ames", "pendigits", "rank_mq2008"]
    compare("--data", shared / "data", "--sets", *sets, "--rounds", 3, "--on", "cpu:1", other, env=VALIDATED)


def test_real_datasets_are_within_their_limits(compare, shared):
    compare("--data", shared / "data", "--on", "cpu:1")
