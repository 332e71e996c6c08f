#!/usr/bin/env python3
"""Times libtrainer: one row beside LightGBM's fast single-row call, and a fit from a DataFrame beside its CSV file.

Both libraries score the same trees. Each figure is the least CPU time of several runs, on one thread.
"""

import argparse
import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from ctypes import c_size_t, c_void_p
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
REPEATS = 5


def cpu_seconds(work: Callable[[], object]) -> float:
    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    work()
    return now() - start


def time_fits(program: Path, frame: Any, label: str, rounds: int, folder: Path) -> None:
    frame.to_csv(folder / "train.csv", index=False)
    (folder / "config.toml").write_text(
        f'[data]\ntrain = "train.csv"\nlabel = "{label}"\n[train]\nobjective = "binary"\nnum_iterations = {rounds}\n'
    )
    command = [str(program), "train", "config.toml", "--backend", "cpu", "--threads", "1", "--quiet"]
    estimator = import_module("trainer_gbdt").Classifier(num_iterations=rounds, backend="cpu", threads=1)
    from_file, from_frame = [], []
    for _ in range(REPEATS):
        from_file.append(cpu_seconds(lambda: subprocess.run(command, cwd=folder, check=True)))
        from_frame.append(cpu_seconds(lambda: estimator.fit(frame.drop(columns=label), frame[label])))
    estimator.save(folder / "frame.bin")
    if (folder / "frame.bin").read_bytes() != (folder / "model.bin").read_bytes():
        sys.exit("the frame and its file gave different models")
    print(f"| fit, {rounds} rounds, from the CSV file | {1e3 * min(from_file):.0f} ms |")
    print(f"| fit, {rounds} rounds, from the DataFrame | {1e3 * min(from_frame):.0f} ms |")


def time_rows(program: Path, frame: Any, folder: Path) -> None:
    binding, lightgbm = import_module("trainer_gbdt._library"), import_module("lightgbm")
    subprocess.run([program, "export", "model.bin", "--format", "lightgbm", "-o", "model.txt"], cwd=folder, check=True)
    source = Path(__file__).with_name("one_row.c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", "one_row.so"], cwd=folder, check=True)
    timer, model = ctypes.CDLL(str(folder / "one_row.so")), binding.Model.load(folder / "model.bin")
    timer.time_ours.restype = timer.time_theirs.restype = ctypes.c_double

    table = binding.Table("rows")
    table.add_arrow(frame)
    features = model.predict(table, binding.Answer.FEATURES, 1)
    texts = frame[model.names(binding.Names.COLUMNS)].to_numpy(object)
    cells = (ctypes.c_char_p * texts.size)(*(None if pd.isna(cell) else str(cell).encode() for cell in texts.flat))
    codes = features - [feature["type"] == "categorical" for feature in model.describe()["features"]]
    booster, config, theirs = lightgbm.Booster(model_file=folder / "model.txt"), c_void_p(), lightgbm.basic._LIB
    as_doubles = 1
    theirs.LGBM_BoosterPredictForMatSingleRowFastInit(
        booster._handle, 0, 0, -1, as_doubles, codes.shape[1], b"num_threads=1", ctypes.byref(config)
    )
    ours = binding._LIBRARY
    calls = [
        (timer.time_theirs, theirs.LGBM_BoosterPredictForMatSingleRowFast, config, codes),
        (timer.time_ours, ours.trainer_predict_features, model, features),
        (timer.time_ours, ours.trainer_predict_cells, model, np.frombuffer(cells, np.uint64).reshape(texts.shape)),
    ]
    wanted = model.predict(table, binding.Answer.RESULTS, 1)[:, 0]
    for time_call, call, handle, rows in calls:
        out = np.empty(len(rows))
        arguments = (
            c_void_p(rows.ctypes.data),
            c_size_t(rows.strides[0]),
            c_size_t(len(rows)),
            c_void_p(out.ctypes.data),
        )
        seconds = min(time_call(call, handle, *arguments) for _ in range(REPEATS))
        if seconds < 0 or not np.allclose(out, wanted, rtol=0, atol=1e-9):
            sys.exit(f"{call.__name__} failed, or gave other predictions")
        print(f"| one row, `{call.__name__}` | {1e6 * seconds / len(rows):.2f} µs |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "trainer", help="libtrainer.so is beside it")
    parser.add_argument("--file", type=Path, default=ROOT.parent / "shared" / "data" / "adult" / "train.csv.gz")
    parser.add_argument("--label", default="income", help="it has two classes")
    options = parser.parse_args()
    program = options.program.resolve()
    os.environ.setdefault("TRAINER_LIBRARY", str(program.with_name("libtrainer.so")))
    sys.path.append(str(ROOT / "app" / "python"))
    frame = pd.read_csv(options.file)
    print("| Task | CPU time |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for rounds in (1, 500):
            time_fits(program, frame, options.label, rounds, Path(folder))
        time_rows(program, frame.head(5000), Path(folder))


if __name__ == "__main__":
    main()
