"""A sparse table of 10,000 one-hot columns, as LibSVM text. `one_hot.py JOB` times LightGBM on it."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from workloads import BLOCK

ROWS, COLUMNS, ENTRIES = 1_000_000, 10_000, 30


def table_file(cache: Path, scale: float) -> Path:
    """A row has one entry in each of 30 blocks of columns, whose first columns are the most frequent."""
    rows = max(1, int(ROWS * scale))
    path = cache / f"one-hot-{rows}.svm"
    if path.exists():
        return path
    rng = np.random.default_rng(7)
    effects = rng.normal(0, 0.5, COLUMNS)
    entries = pa.array([f"{column}:1" for column in range(COLUMNS)])
    starts = np.linspace(0, COLUMNS, ENTRIES + 1).astype(int)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
    cache.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as file:
        for first in range(0, rows, BLOCK):
            hot = starts[:-1] + (rng.random((min(BLOCK, rows - first), ENTRIES)) ** 2 * np.diff(starts)).astype(int)
            labels = (effects[hot].sum(axis=1) + rng.logistic(size=len(hot)) > 0).astype(int)
            columns = {"label": labels} | {str(place): entries.take(hot[:, place]) for place in range(ENTRIES)}
            pyarrow.csv.write_csv(pa.table(columns), file, options)
    return unfinished.rename(path)


if __name__ == "__main__":
    job, lgb = json.loads(sys.argv[1]), import_module("lightgbm")
    params = {"objective": "binary", "verbose": -1}
    start = time.perf_counter()
    data = lgb.Dataset(job["path"], params=params).construct()
    binned = time.perf_counter()
    lgb.train(params, data, job["rounds"])
    end = time.perf_counter()
    print(json.dumps({"seconds": end - start, "ms_per_round": 1e3 * (end - binned) / job["rounds"]}))
