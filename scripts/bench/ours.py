"""Runs trainer on the workloads, through its command line."""

import json
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.csv
from cache import Workload
from process import Outcome, Record, run
from workloads import SETUPS, quality

# The peers get the same values under their own names.
COMMON = {"learning_rate": 0.1, "lambda_l2": 1, "min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 1}


def text_data(workload: Workload) -> Record:
    data = {"train": workload.csv("train"), "label": "label"}
    return data | ({"group": "query"} if workload.shape.task == "lambdarank" else {})


def parameters(workload: Workload, setup: str, rounds: int) -> Record:
    return {"objective": workload.shape.task, "num_iterations": rounds} | COMMON | SETUPS[setup]


@dataclass
class Trained:
    folder: Path
    outcome: Outcome
    metrics: Record

    @property
    def model(self) -> Path:
        return self.folder / "model.bin"

    @property
    def ms_per_round(self) -> float:
        return float(1e3 * self.metrics["seconds"]["boost"] / self.metrics["iterations"])


@dataclass(frozen=True)
class Trainer:
    program: Path
    backend: str
    scratch: Path
    flags: Sequence[str] = ()  # for `train`
    launcher: Sequence[object] = ()  # likewise, such as mpirun and its flags

    def write_config(self, data: Record, train: Record, **device: object) -> Path:
        config = Path(tempfile.mkdtemp(dir=self.scratch)) / "config.toml"
        lines = []
        for section, keys in {"data": data, "train": train, "device": {"backend": self.backend} | device}.items():
            lines += [f"[{section}]", *(f"{key} = {json.dumps(value, default=str)}" for key, value in keys.items())]
        config.write_text("\n".join(lines) + "\n")
        return config

    def train(self, data: Record, train: Record, **device: object) -> Trained:
        config = self.write_config(data, train, **device)
        outcome = run([*self.launcher, self.program, "train", config, *self.flags])
        return Trained(config.parent, outcome, json.loads((config.parent / "metrics.json").read_text()))

    def time_folds(self, data: Record, train: Record, folds: int) -> float:
        """Seconds from the binned table to the last fold's last round."""
        log = run([self.program, "cv", self.write_config(data, train), "--folds", folds]).log
        return float(re.findall(r"folds in ([\d.]+) s", log)[-1])

    def binned_data(self, workload: Workload, *, copies: int = 1) -> Record:
        """Bins the text, with its training rows `copies` times over, once for each build of the program."""
        path = workload.folder / f"train-{copies}.bins"
        if not path.exists() or path.stat().st_mtime < self.program.stat().st_mtime:
            data = text_data(workload) | {"train": [workload.csv("train")] * copies}
            config = self.write_config(data, {"objective": workload.shape.task})
            run([self.program, "bin", config, "-o", path])
        return text_data(workload) | {"train": path}

    def time_prediction(self, model: Path, rows: Path, explain: bool) -> Record:
        """`seconds` runs from rows in host memory to results there; the whole command also reads and writes text."""
        path = rows.with_name("predictions.csv")
        flags = ["--contrib"] * explain + ["--threads=1"] * (self.backend == "cpu")
        outcome = run(
            [self.program, "predict", model, rows, "-o", path, "--raw", "--profile", "--backend", self.backend, *flags]
        )
        stages = {stage: float(seconds) for stage, seconds in re.findall(r"(\w+) (\d+\.\d+)", outcome.log)}
        table = pyarrow.csv.read_csv(path).drop_columns("prediction")
        path.unlink()
        columns = table.drop_columns("raw").columns if explain else table.columns
        mean = float(sum(column.to_numpy().mean() for column in columns))
        return {
            "seconds": stages["score"],
            "stages": stages,
            "command_seconds": outcome.cost["seconds"],
            "mean_score": mean,
        }

    def quality(self, workload: Workload, trained: Trained) -> dict[str, float]:
        path = trained.folder / "predictions.csv"
        run([self.program, "predict", trained.model, workload.csv("valid"), "-o", path, "--backend", "cpu"])
        table = pyarrow.csv.read_csv(path)
        names = [name for name in table.column_names if name.startswith("p_")] or ["prediction"]
        predictions = np.column_stack([table[name].to_numpy() for name in names]).squeeze()
        return quality(workload.shape, workload.arrays("valid")[1], predictions)
