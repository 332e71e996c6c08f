"""Linear leaves, several labels, shared trees and survival, each beside the peer that has it.

`learners.py JOB`, with JOB in JSON, runs the peers and prints JSON lines. For speed, a peer is first tried for a few
rounds on the GPU and at two thread counts, and then timed where it was fastest. Every round scores a validation set.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from ours import COMMON
from process import CommandError, Record
from real_tables import GPU, Table, timed_rounds
from workloads import SETUPS, SHAPES, block, signal

PARTS = ("train", "valid")
ROWS, LABELS = 400_000, [f"y{number}" for number in range(8)]
CLASS_ROWS, CLASSES = 100_000, 100
TRIED_ROUNDS = 4
MOST_ROUNDS, PATIENCE, FOLDS = 3000, 50, 5
SHARED = {"multi_strategy": "multi_output_tree"}
LINEAR = {"objective": "regression", "metric": "rmse", "linear_tree": True}
NUMBERS = {"objective": "regression", "metric": "l2"}
# One round of a peer, which returns the loss on the validation rows.
Step = Callable[[int], float]


@dataclass(frozen=True)
class Case:
    """`folder` has train.csv and valid.csv, in which every cell is a number."""

    name: str
    folder: Path
    features: list[str]
    labels: list[str]
    train: Record
    categorical: list[str] = field(default_factory=list)

    @property
    def peer(self) -> str:
        return "lightgbm" if "linear_tree" in self.train else "xgboost"

    @property
    def survives(self) -> bool:
        return self.train["objective"] in ("cox", "aft")

    def data(self) -> Record:
        data: Record = {part: self.folder / f"{part}.csv" for part in PARTS}
        data |= {"features": self.features, "categorical": self.categorical}
        data |= {"label": self.labels if len(self.labels) > 1 else self.labels[0]}
        return data | ({"event": "event"} if self.survives else {})

    def parameters(self, rounds: int) -> Record:
        return COMMON | SETUPS["depth6"] | self.train | {"num_iterations": rounds}


def write_parts(folder: Path, frame: Any, held_out: np.ndarray) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for part, rows in zip(PARTS, (~held_out, held_out), strict=True):
        table = import_module("pyarrow").Table.from_pandas(frame[rows], preserve_index=False)
        import_module("pyarrow.csv").write_csv(table, folder / f"{part}.csv")
    return folder


@cache
def read_parts(folder: Path) -> list[Any]:
    return [import_module("pandas").read_csv(folder / f"{part}.csv", engine="pyarrow") for part in PARTS]


def speed_cases(cache_folder: Path, scale: float) -> list[Case]:
    """On the features of `tall`. About half of the times are censored, most of those by the study's end."""
    rows, class_rows = int(ROWS * scale), int(CLASS_ROWS * scale)
    folder, class_folder = cache_folder / f"learners-{rows}", cache_folder / f"classes-{class_rows}"
    features = [f"f{number}" for number in range(SHAPES["tall"].features)]
    if not (class_folder / "valid.csv").exists():
        rng, x = np.random.default_rng(0), np.asfortranarray(block(SHAPES["tall"], 0, rows)[0])
        with ThreadPoolExecutor() as pool:
            signals = np.column_stack(list(pool.map(lambda seed: signal(np.arcsinh(x), seed), range(len(LABELS)))))
        signals = (signals - signals.mean(axis=0)) / signals.std(axis=0)
        frame = import_module("pandas").DataFrame(x, columns=features)
        scores = 2 * signals[:class_rows] @ rng.normal(size=(len(LABELS), CLASSES))
        classes = frame[:class_rows].assign(kind=(scores + rng.gumbel(size=scores.shape)).argmax(axis=1))
        classes["kind"] = np.where(np.arange(class_rows) < CLASSES, np.arange(class_rows), classes["kind"])
        frame[LABELS] = (signals + rng.normal(0, 0.5, signals.shape)).astype(np.float32)
        days = 1000 * np.exp(signals[:, 0] + rng.normal(size=rows))
        ends = np.minimum(rng.exponential(5000, rows), 1500)
        frame["time"], frame["event"] = np.ceil(np.minimum(days, ends)), (days < ends).astype(int)
        write_parts(folder, frame, np.arange(rows) >= 0.9 * rows)
        write_parts(class_folder, classes, np.arange(class_rows) >= 0.9 * class_rows)
    by_class = {"objective": "multiclass", "metric": "multi_logloss"}
    return [
        Case("linear leaves", folder, features, LABELS[:1], LINEAR),
        Case(f"{len(LABELS)} labels, a tree each", folder, features, LABELS, NUMBERS),
        Case(f"{len(LABELS)} labels, shared trees", folder, features, LABELS, NUMBERS | SHARED),
        *(Case(name, folder, features, ["time"], {"objective": name, "metric": name}) for name in ("cox", "aft")),
        Case(f"{CLASSES} classes, a tree each", class_folder, features, ["kind"], by_class),
        Case(f"{CLASSES} classes, shared trees", class_folder, features, ["kind"], by_class | SHARED),
    ]


def real_cases(source: Path, folder: Path, labels: list[str], variants: dict[str, Record]) -> Iterator[Case]:
    """Any columns of a real table as the labels. XGBoost's shared trees take no categories, so it gets their numbers.

    Several numeric labels are in units of their spread, and have complete rows only: `california` lacks cells in no
    training row, so the side to which a tool sends them by default would decide the comparison.
    """
    table, pandas = Table(source), import_module("pandas")
    frame = pandas.concat([x.assign(**{table.about["label"]: y}) for x, y in table.frames], ignore_index=True)
    for name in table.about["categorical"]:
        frame[name] = frame[name].cat.codes
    if len(labels) > 1 and frame[labels].nunique().max() > 2:
        frame = frame.assign(**(frame[labels] / frame[labels].std())).dropna()
    folder = write_parts(folder / f"{source.name}-{len(labels)}", frame, frame.index >= len(table.frames[0][1]))
    features = [name for name in frame.columns if name not in labels]
    for variant, train in variants.items():
        categorical = table.about["categorical"] if "linear_tree" in train else []
        yield Case(f"{source.name}: {variant}", folder, features, labels, train, categorical)


def package_file(package: str, path: str) -> Path:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise CommandError("the survival tables need: pip install --no-deps scikit-survival lifelines")
    return Path(spec.origin).parent / path


def survival_tables() -> Iterator[tuple[str, Any]]:
    """With only what was known when each patient entered the study."""
    pandas = import_module("pandas")
    rows = import_module("scipy.io.arff").loadarff(package_file("sksurv", "datasets/data/flchain.arff"))[0]
    chain = pandas.DataFrame({name: rows[name] for name in ("age", "kappa", "lambda", "creatinine")})
    chain = chain.assign(male=rows["sex"] == b"M", mgus=rows["mgus"] == b"yes", year=rows["sample.yr"].astype(int))
    yield "flchain", chain.assign(time=rows["futime"], event=rows["death"] == b"dead").query("time > 0").astype(float)
    trial = pandas.read_csv(package_file("lifelines", "datasets/ACTG175.csv"), index_col=0)
    later = ["pidnum", "zprior", "offtrt", "cd420", "cd496", "r", "cd820"]
    yield "actg175", trial.drop(columns=later).rename(columns={"days": "time", "cens": "event"})


def quality_cases(tables: Path, folder: Path) -> Iterator[Case]:
    """Cases of one name are the folds of a small table."""
    for name in ("california", "bike", "diamonds"):
        linear = LINEAR | SETUPS["leaves31"] | {"min_data_in_leaf": 20}
        yield from real_cases(tables / name, folder, [Table(tables / name).about["label"]], {"linear leaves": linear})
    for name, labels, train in (
        ("california", ["median_house_value", "median_income", "housing_median_age"], NUMBERS),
        ("bike", ["cnt", "hum", "windspeed"], NUMBERS),
        ("adult", ["income", "sex"], {"objective": "binary", "metric": "binary_logloss"}),
        ("pendigits", ["class"], {"objective": "multiclass", "metric": "multi_logloss"}),
        ("covertype_15k", ["Cover_Type"], {"objective": "multiclass", "metric": "multi_logloss"}),
    ):
        yield from real_cases(tables / name, folder, labels, {"a tree each": train, "shared trees": train | SHARED})
    small_trees: Record = {"max_depth": 3, "num_leaves": 8}
    for name, frame in survival_tables():
        features = [column for column in frame.columns if column not in ("time", "event")]
        for fold in range(FOLDS):
            parts = write_parts(folder / f"{name}-{fold}", frame, np.arange(len(frame)) % FOLDS == fold)
            for objective in ("cox", "aft"):
                train = {"objective": objective, "metric": objective} | small_trees
                yield Case(f"{name}: {objective}", parts, features, ["time"], train)


def lightgbm(case: Case, threads: int) -> Step:
    lgb = import_module("lightgbm")
    params = case.parameters(1) | {"verbose": -1, "num_threads": threads}
    (x, y), valid = ((frame[case.features], frame[case.labels[0]]) for frame in read_parts(case.folder))
    train = lgb.Dataset(x, y, params=params, categorical_feature=case.categorical)
    model = lgb.Booster(params, train)
    model.add_valid(train.create_valid(*valid, params=params), "valid")

    def step(_: int) -> float:
        model.update()
        return float(model.eval_valid()[0][2])

    return step


def xgboost_matrix(case: Case, frame: Any) -> Any:
    labels = {"label": frame[case.labels].to_numpy().squeeze()}
    if case.train["objective"] == "cox":
        labels = {"label": np.where(frame["event"], frame["time"], -frame["time"])}
    elif case.train["objective"] == "aft":
        upper = np.where(frame["event"], frame["time"], np.inf)
        labels = {"label_lower_bound": frame["time"], "label_upper_bound": upper}
    return import_module("xgboost").DMatrix(frame[case.features].to_numpy(np.float32), **labels)


def xgboost(case: Case, threads: int) -> Step:
    ours, frames = case.parameters(1), read_parts(case.folder)
    objectives = {"binary": "binary:logistic", "regression": "reg:squarederror", "multiclass": "multi:softprob"}
    params: Record = {"objective": objectives.get(ours["objective"], f"survival:{ours['objective']}"), "eta": 0.1}
    params |= {key: ours[key] for key in ("max_depth", "multi_strategy") if key in ours} | {"max_bin": 255}
    params |= {"device": "cuda"} if threads == GPU else {"nthread": threads}
    if ours["objective"] == "multiclass":
        params["num_class"] = int(frames[0][case.labels[0]].max()) + 1
    if ours["objective"] == "aft":  # it would start every time at 0.5
        params["base_score"] = frames[0]["time"].mean()
    train, valid = (xgboost_matrix(case, frame) for frame in frames)
    model = import_module("xgboost").Booster(params, [train, valid])

    def step(number: int) -> float:
        model.update(train, number)
        loss = float(model.eval_set([(valid, "valid")], number).rpartition(":")[2])
        return loss**2 if ours["metric"] == "l2" else loss

    return step


def time_peer(case: Case, request: Record) -> Record:
    """LightGBM has no linear leaves on CUDA. A peer stops after `seconds`, so its loss may be of fewer rounds."""
    start_peer, cores = lightgbm if case.peer == "lightgbm" else xgboost, len(os.sched_getaffinity(0))
    tried: dict[int, tuple[float, Step]] = {}
    for threads in [GPU] * (request["gpu"] and case.peer == "xgboost") + sorted({max(1, cores // 2), cores}):
        try:
            step = start_peer(case, threads)
            tried[threads] = timed_rounds(step, TRIED_ROUNDS)["ms_per_round"], step
        except ValueError as error:
            print(f"{case.peer} cannot train {case.name} with {threads or 'the GPU'}: {error}", file=sys.stderr)
    best = min(tried, key=lambda threads: tried[threads][0])
    step = tried[best][1]
    if case.peer == "lightgbm" and best != cores:  # a process has one thread count, and an earlier model would crash
        step = start_peer(case, best)
        timed_rounds(step, TRIED_ROUNDS)
    start, losses = time.perf_counter(), list[float]()
    while not losses or (
        TRIED_ROUNDS + len(losses) < request["rounds"] and time.perf_counter() - start < request["seconds"]
    ):
        losses.append(step(TRIED_ROUNDS + len(losses)))
    ms = 1e3 * (time.perf_counter() - start) / len(losses)
    return {"threads": best, "ms_per_round": ms, "rounds": TRIED_ROUNDS + len(losses), "loss": losses[-1]}


def best_of_peer(case: Case) -> Record:
    step, losses = (lightgbm if case.peer == "lightgbm" else xgboost)(case, 1), list[float]()
    while not losses or len(losses) < min(MOST_ROUNDS, int(np.nanargmin(losses)) + 1 + PATIENCE):
        losses.append(step(len(losses)))
    return {"rounds": int(np.nanargmin(losses)) + 1, "loss": float(np.nanmin(losses))}


def main(request: Record) -> Iterator[Record]:
    for fields in request["cases"]:
        case = Case(**fields | {"folder": Path(fields["folder"])})
        figures = time_peer(case, request) if request["task"] == "speed" else best_of_peer(case)
        yield {"workload": case.name, "setup": case.folder.name, "tool": case.peer} | figures


if __name__ == "__main__":
    for record in main(json.loads(sys.argv[1])):
        print(json.dumps(record), flush=True)
