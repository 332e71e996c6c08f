"""Real tables, with categories and a validation set that is scored every round.

`real_tables.py JOB`, with JOB in JSON, times one peer and prints JSON lines. A peer is first tried for a few rounds on
the GPU and at several thread counts, and then timed where it was fastest.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from ours import COMMON
from process import Record
from workloads import SETUPS

NAMES = ["flights", "adult", "diamonds", "covertype_15k"]
TRIED_ROUNDS = 10
# The threads of a run on the CPU, or this.
GPU = 0


@dataclass(frozen=True)
class Table:
    """A folder with train.csv.gz, valid.csv.gz and about.json, which names the objective, label and categories."""

    folder: Path

    @cached_property
    def about(self) -> Record:
        return dict(json.loads((self.folder / "about.json").read_text()))

    @property
    def objective(self) -> str:
        return str(self.about["objective"])

    @property
    def metric(self) -> str:
        return {"binary": "binary_logloss", "multiclass": "multi_logloss", "regression": "rmse"}[self.objective]

    def data(self, *parts: str) -> Record:
        files = {part: self.folder / f"{part}.csv.gz" for part in parts}
        return files | {"label": self.about["label"], "categorical": self.about["categorical"]}

    def parameters(self, setup: str, rounds: int) -> Record:
        return {"objective": self.objective, "metric": self.metric, "num_iterations": rounds} | COMMON | SETUPS[setup]

    @cached_property
    def frames(self) -> list[tuple[Any, Any]]:
        """The features and labels of the training rows, and of the validation rows."""
        pandas = import_module("pandas")
        frame = pandas.concat({part: pandas.read_csv(self.folder / f"{part}.csv.gz") for part in ("train", "valid")})
        labels = frame.pop(self.about["label"])
        if self.objective != "regression":
            labels = labels.astype("category").cat.codes
        for name in frame.columns:
            if name in self.about["categorical"]:
                frame[name] = frame[name].fillna("").astype("category")
            elif not pandas.api.types.is_numeric_dtype(frame[name]):
                frame[name] = pandas.to_datetime(frame[name]).astype("int64")
        return [(frame.loc[part], labels.loc[part].to_numpy()) for part in ("train", "valid")]

    @property
    def class_count(self) -> int:
        return int(self.frames[0][1].max()) + 1 if self.objective == "multiclass" else 1


def timed_rounds(step: Callable[[int], float], rounds: int) -> Record:
    """Leaves out the first round, in which the peers set themselves up."""
    step(0)
    start = time.perf_counter()
    losses = [step(number) for number in range(1, rounds)]
    return {"rounds": rounds, "ms_per_round": 1e3 * (time.perf_counter() - start) / (rounds - 1), "loss": losses[-1]}


def xgboost(table: Table, setup: str, threads: int, rounds: int) -> Record:
    xgb, limits = import_module("xgboost"), SETUPS[setup]
    objectives = {"binary": "binary:logistic", "regression": "reg:squarederror", "multiclass": "multi:softprob"}
    params: Record = {"objective": objectives[table.objective], "eta": 0.1, "max_bin": 255}
    params |= {"device": "cuda"} if threads == GPU else {"nthread": threads}
    params |= {"max_depth": limits["max_depth"]} | ({"num_class": table.class_count} if table.class_count > 1 else {})
    if not limits["max_depth"]:
        params |= {"grow_policy": "lossguide", "max_leaves": limits["num_leaves"]}
    train, valid = (xgb.DMatrix(x, y, enable_categorical=True) for x, y in table.frames)
    model = xgb.Booster(params, [train, valid])

    def step(number: int) -> float:
        model.update(train, number)
        return float(model.eval_set([(valid, "valid")], number).rpartition(":")[2])

    return timed_rounds(step, rounds)


def lightgbm(table: Table, setup: str, threads: int, rounds: int) -> Record:
    """On the CPU only: the CUDA learner of 4.6.0 ends with an illegal memory access on `flights`."""
    lgb = import_module("lightgbm")
    params = table.parameters(setup, rounds) | {"num_class": table.class_count, "verbose": -1, "num_threads": threads}
    train = lgb.Dataset(*table.frames[0], params=params)
    model = lgb.Booster(params, train)
    model.add_valid(train.create_valid(*table.frames[1]), "valid")

    def step(_: int) -> float:
        model.update()
        return float(model.eval_valid()[0][2])

    return timed_rounds(step, rounds)


def catboost(table: Table, setup: str, threads: int, rounds: int) -> Record:
    """Symmetric trees with categories one-hot where it allows that, its fastest kind; timed by its own log."""
    cb = import_module("catboost")
    loss = {"binary": "Logloss", "regression": "RMSE", "multiclass": "MultiClass"}[table.objective]
    params: Record = {"loss_function": loss, "learning_rate": 0.1, "l2_leaf_reg": 1, "iterations": rounds}
    params |= {"depth": SETUPS[setup]["max_depth"], "one_hot_max_size": 255, "max_ctr_complexity": 1}
    params |= {"boosting_type": "Plain", "bootstrap_type": "No", "leaf_estimation_iterations": 1}
    params |= {"task_type": "GPU", "gpu_ram_part": 0.05} if threads == GPU else {"thread_count": threads}
    train, valid = (cb.Pool(x, y, cat_features=table.about["categorical"]) for x, y in table.frames)
    with tempfile.TemporaryDirectory() as folder:
        model = cb.CatBoost(params | {"train_dir": folder, "verbose": False}).fit(train, eval_set=valid)
        log = json.loads((Path(folder) / "catboost_training.json").read_text())["iterations"]
    seconds = log[-1]["passed_time"] - log[0]["passed_time"]
    last_loss = model.get_evals_result()["validation"][loss][-1]
    return {"rounds": rounds, "ms_per_round": 1e3 * seconds / (rounds - 1), "loss": last_loss}


PEERS = {"xgboost": xgboost, "lightgbm": lightgbm, "catboost": catboost}


def time_peer(request: Record) -> Iterator[Record]:
    peer, cores = PEERS[request["tool"]], len(os.sched_getaffinity(0))
    places = [GPU] * (request["gpu"] and peer is not lightgbm) + sorted({max(1, cores // part) for part in (4, 2, 1)})
    for name in request["tables"]:
        table = Table(Path(request["folder"]) / name)
        for setup in request["setups"]:
            if peer is catboost and not SETUPS[setup]["max_depth"]:
                continue
            tried = {threads: peer(table, setup, threads, TRIED_ROUNDS)["ms_per_round"] for threads in places}
            best = min(tried, key=tried.__getitem__)
            record = {"workload": name, "setup": setup, "tool": request["tool"], "threads": best, "tried": tried}
            yield record | peer(table, setup, best, request["rounds"])


if __name__ == "__main__":
    for record in time_peer(json.loads(sys.argv[1])):
        print(json.dumps(record), flush=True)
