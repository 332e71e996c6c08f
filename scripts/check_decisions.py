#!/usr/bin/env python3
"""Measures calibration, thresholds, intervals and drift on public datasets, and prints the tables of docs/decisions.md.

    .venv/bin/python scripts/check_decisions.py --data ../shared/data [calibration] [intervals] [drift]

A quarter of each training file is held out, at random, to fit the decision on. Everything is judged on the validation
file, which nothing was fitted on.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from mapie.regression import SplitConformalRegressor

ROUNDS = 100
COVERAGE = 0.8
HELD_OUT = 0.25
# A set with fewer test rows than this shows the mean over several splits.
SMALL_ROWS = 5000
SMALL_SPLITS = 5
# Each training run tries one calibrator, one weighting and one rule.
RUNS = [
    ("isotonic", False, "min_precision"),
    ("platt", False, "min_recall"),
    ("isotonic", True, "max_fpr"),
    ("platt", True, "min_recall"),
]


class Job:
    """One dataset, split and written to a folder."""

    def __init__(self, program: Path, source: Path, folder: Path) -> None:
        self.program, self.name, self.folder = program, source.name, folder
        self.about = json.loads((source / "about.json").read_text())
        self.label = self.about["label"]
        self.rows, self.test = (pd.read_csv(source / f"{name}.csv.gz") for name in ("train", "valid"))
        self.rows.to_csv(folder / "all.csv", index=False)
        self.test.to_csv(folder / "test.csv", index=False)

    def splits(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The training and held-out rows of each split, which are written too."""
        for seed in range(SMALL_SPLITS if len(self.test) < SMALL_ROWS else 1):
            held_out = np.random.default_rng(seed).random(len(self.rows)) < HELD_OUT
            train, valid = self.rows[~held_out], self.rows[held_out]
            train.to_csv(self.folder / "train.csv", index=False)
            valid.to_csv(self.folder / "valid.csv", index=False)
            yield train, valid

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [self.program, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )
        if result.returncode not in (0, 5):
            raise SystemExit(f"{self.name}: {result.stderr}")
        return result

    def fit(self, settings: dict[str, Any]) -> None:
        keys = {
            f"data.{key}": self.about[key] for key in ("label", "positive", "categorical", "group") if key in self.about
        }
        keys |= {"data.train": "train.csv", "data.valid": "valid.csv", "train.objective": self.about["objective"]}
        keys |= {"train.num_iterations": ROUNDS, "device.backend": "cpu"} | settings
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None]
        (self.folder / "config.toml").write_text("".join(lines))
        self.run("train", "config.toml")

    def predict(self) -> pd.DataFrame:
        self.run("predict", "model.bin", "test.csv", "-o", "out.csv")
        return pd.read_csv(self.folder / "out.csv", dtype={"decision": str})


def show(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def check_calibration(job: Job) -> None:
    """A rule's result is followed by its distance from the bound, in standard errors of both sets' sampling."""
    # Without a preset, a table of text alone leaves nothing to rank by.
    if job.about["objective"] != "binary" or job.about.get("text"):
        return
    positive = str(job.about.get("positive", 1))
    y = (job.test[job.label].astype(str) == positive).to_numpy()
    bounds = {"min_precision": round((1 + y.mean()) / 2, 2), "min_recall": 0.8, "max_fpr": 0.05}

    def run(method: str, unbalanced: bool, rule: str) -> tuple[float, float, float]:
        bound = float(bounds[rule])
        job.fit({"decision.calibrate": method, "train.is_unbalance": unbalanced, f"decision.threshold.{rule}": bound})
        table = job.predict()
        flagged = (table["decision"] == positive).to_numpy()
        outcomes = {"min_precision": y[flagged], "min_recall": flagged[y], "max_fpr": flagged[~y]}[rule]
        error = np.sqrt(bound * (1 - bound) / len(outcomes) * (1 + len(y) / (HELD_OUT * len(job.rows))))
        return table["prediction"].mean() - y.mean(), outcomes.mean(), (outcomes.mean() - bound) / error

    results = np.mean([[run(*settings) for settings in RUNS] for _ in job.splits()], axis=0)
    rules = [f"{value:.3f} ({distance:+.1f})" for _, value, distance in results]
    rules[0] = f"{bounds['min_precision']}: {rules[0]}"
    show(job.name, len(y), f"{y.mean():.3f}", *(f"{gap:+.4f}" for gap in results[:, 0]), *rules)


def check_intervals(job: Job) -> None:
    if job.about["objective"] not in ("regression", "poisson"):
        return
    y = job.test[job.label].to_numpy()
    frame = pd.concat([job.rows, job.test], ignore_index=True).drop(columns=job.label)
    for name in frame:
        if name in job.about.get("dates", []):
            frame[name] = pd.to_datetime(frame[name]).astype("int64")
        elif name in job.about["categorical"] or not pd.api.types.is_numeric_dtype(frame[name]):
            frame[name] = frame[name].astype("category")

    results = []
    for train, valid in job.splits():
        job.fit({"decision.coverage": COVERAGE})
        ours = job.predict()[["lower", "upper"]].to_numpy()
        model = lightgbm.LGBMRegressor(objective=job.about["objective"], n_estimators=ROUNDS, verbose=-1, n_jobs=1)
        peer = SplitConformalRegressor(model.fit(frame.loc[train.index], train[job.label]), COVERAGE, prefit=True)
        peer.conformalize(frame.loc[valid.index], valid[job.label])
        theirs = peer.predict_interval(frame.iloc[len(job.rows) :])[1][:, :, 0]
        results.append([(np.mean((one[:, 0] <= y) & (y <= one[:, 1])), np.diff(one).mean()) for one in (ours, theirs)])
    (coverage, width), (their_coverage, their_width) = np.mean(results, axis=0)
    error = np.sqrt(COVERAGE * (1 - COVERAGE) * (1 / (HELD_OUT * len(job.rows)) + 1 / len(y)))
    show(
        job.name, len(y), f"±{2 * error:.1%}", f"{coverage:.1%}", f"{their_coverage:.1%}", f"{width / their_width:.3f}"
    )


def check_drift(job: Job) -> None:
    """Changes the columns of most gain: the first numeric one, and the first two of a kind for the swap."""

    def failed(table: pd.DataFrame) -> tuple[set[str], dict[str, Any]]:
        table.drop(columns=job.label).to_csv(job.folder / "new.csv", index=False)
        result = json.loads(job.run("drift", "model.bin", "new.csv").stdout)
        checks = result["columns"] | {"prediction": result["prediction"]}
        return {name for name, check in checks.items() if not check.get("passed", True)}, result

    job.fit({"data.train": "all.csv", "data.valid": None})
    false_alarms, result = failed(job.test)
    for seed, rows in enumerate((30, 300)):
        false_alarms |= failed(job.test.sample(rows, random_state=seed))[0]

    features = json.loads(job.run("inspect", "model.bin", "--json").stdout)["features"]
    features = [one for one in sorted(features, key=lambda one: -one["gain"]) if one["name"] == one["column"]]
    numeric = [one["name"] for one in features if one["type"] == "numeric" and job.test[one["name"]].dtype.kind in "if"]
    changes: list[dict[str, Any]] = [{}, {}, {}]
    if numeric:
        changes[:2] = {numeric[0]: job.test[numeric[0]] * 100}, {numeric[0]: 0}
    pair = numeric[:2] if len(numeric) > 1 else [one["name"] for one in features if one["type"] == "categorical"][:2]
    if len(pair) == 2:
        changes[2] = {pair[0]: job.test[pair[1]], pair[1]: job.test[pair[0]]}
    named = [
        failed(job.test.assign(**change))[0] - {"prediction"} == set(change) if change else "" for change in changes
    ]
    largest = max(column["psi"] for column in result["columns"].values())
    show(job.name, len(job.test), f"{largest:.3f}", f"{result['prediction']['psi']:.3f}", sorted(false_alarms), *named)


CHECKS = {
    "calibration": (
        check_calibration,
        "set | rows | rate | " + " | ".join(f"{run}" for run in RUNS) + " | the same runs' rules",
    ),
    "intervals": (check_intervals, "set | rows | two standard errors | coverage | MAPIE's | width / MAPIE's"),
    "drift": (check_drift, "set | rows | largest PSI | the prediction's | false alarms | unit | zeroed | swapped"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", help="by default all three")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", help="names, separated by commas; by default all")
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[1] / "build" / "trainer")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "X does not have valid feature names")  # MAPIE's own check of the model
    sources = sorted(path.parent for path in options.data.glob("*/about.json"))
    sources = [source for source in sources if not options.sets or source.name in options.sets.split(",")]
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [Job(options.program.resolve(), source, Path(tempfile.mkdtemp(dir=scratch))) for source in sources]
        for name in options.checks or CHECKS:
            check, heading = CHECKS[name]
            show(heading)
            for job in jobs:
                check(job)


if __name__ == "__main__":
    main()
