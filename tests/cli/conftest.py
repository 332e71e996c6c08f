"""Fixtures for tests that run the built program, as a script would."""

import csv
import json
import os
import random
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TRAINER", ROOT / "build" / "trainer")).resolve()
LIBRARY = Path(os.environ.setdefault("TRAINER_LIBRARY", str(PROGRAM.with_name("libtrainer.so"))))


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)


class Trainer:
    """Runs the program in a test's own folder, and writes and reads the files there."""

    program = PROGRAM
    library = LIBRARY

    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, code=0, env=None, **options):
        """Checks the exit code, unless it is None. Other options go to subprocess.run."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 600, **options}
        command = [PROGRAM, *map(str, arguments)]
        result = subprocess.run(command, cwd=self.folder, env={**os.environ, **(env or {})}, check=False, **options)
        assert code is None or result.returncode == code, f"exit {result.returncode}, not {code}:\n{result.stderr}"
        return result

    def error(self, *arguments, code, **options):
        """The one error line of a run that must fail with `code`."""
        stderr = self.run(*arguments, code=code, **options).stderr
        lines = [line for line in stderr.splitlines() if line.startswith("error: ")]
        assert len(lines) == 1, stderr
        return lines[0]

    def table(self, name, columns):
        """Writes a CSV file from {column: values}; None is an empty cell."""
        with open(self.folder / name, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)
            writer.writerows(zip(*columns.values(), strict=True))
        return name

    def config(self, name="config.toml", gates=(), **sections):
        """Writes a config from {key: value} per section. By default it trains on column y of train.csv, on the CPU."""
        defaults = {"data": {"train": "train.csv", "label": "y"}, "device": {"backend": "cpu"}}
        tables = [(f"[{key}]", {**defaults.get(key, {}), **keys}) for key, keys in {**defaults, **sections}.items()]
        lines = []
        for header, keys in tables + [("[[gates]]", gate) for gate in gates]:
            lines += [header, *(f"{key} = {toml_value(value)}" for key, value in keys.items() if value is not None)]
        (self.folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return name

    def train(self, *arguments, code=0, env=None, **sections):
        """Writes config.toml from `sections`, trains, and returns metrics.json."""
        self.run("train", self.config(**sections), *arguments, code=code, env=env)
        return self.json("metrics.json")

    def predict(self, data, *arguments, model="model.bin"):
        """The output of predict as {column: cells}."""
        header, *rows = csv.reader(self.run("predict", model, data, *arguments).stdout.splitlines(keepends=True))
        return {name: [row[place] for row in rows] for place, name in enumerate(header)}

    def predictions(self, data, *arguments, model="model.bin"):
        return [float(cell) for cell in self.predict(data, *arguments, model=model)["prediction"]]

    def inspect(self, model="model.bin"):
        return json.loads(self.run("inspect", model, "--json").stdout)

    def write(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def json(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def bytes(self, name="model.bin"):
        return (self.folder / name).read_bytes()


@pytest.fixture
def trainer(tmp_path):
    return Trainer(tmp_path)


@pytest.fixture
def small_job(trainer):
    """`trainer`, with train.csv, valid.csv and a config.toml that learns their two classes in a few rounds."""
    rng = random.Random(0)
    for name in ("train.csv", "valid.csv"):
        a, b = [rng.random() for _ in range(400)], [rng.random() for _ in range(400)]
        y = [int(value + rng.gauss(0, 0.2) > 0.5) for value in a]
        trainer.table(name, {"a": a, "b": b, "region": ["north", "south", "south", "west"] * 100, "y": y})
    trainer.config(data={"valid": "valid.csv"}, train={"objective": "binary", "num_iterations": 10})
    return trainer


@pytest.fixture(scope="module")
def module_trainer(tmp_path_factory):
    """For fixtures that train once for a whole file."""
    return Trainer(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of real datasets and files, which their licences keep out of the repository."""
    folder = Path(os.environ.get("TRAINER_SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder.resolve()


@pytest.fixture(scope="session")
def vulkan():
    """The first usable Vulkan device, as `trainer devices --json` describes it."""
    devices = json.loads(Trainer(ROOT).run("devices", "--json").stdout)
    usable = [device for device in devices if device["backend"] == "vulkan" and device["usable"]]
    if not usable:
        pytest.skip("no usable Vulkan device")
    return usable[0]


@pytest.fixture(params=["cpu", "vulkan"])
def backend(request):
    if request.param == "vulkan":
        request.getfixturevalue("vulkan")
    return request.param
