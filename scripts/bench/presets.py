#!/usr/bin/env python3
"""Compares the presets with CatBoost's defaults on real tables: test loss, time to train and time to predict.

Each folder of DATA has train.csv.gz, valid.csv.gz, which is the untouched test set here, and about.json. Both tools are
told the objective and the categorical columns, and CatBoost also the text columns and the parts of dates.

examples:
  presets.py ../shared/data --out results.jsonl
  presets.py ../shared/data --cores 16 --tools best-gpu,catboost,catboost-gpu --sets adult,flights
  presets.py --read results.jsonl
"""

import argparse
import gzip
import json
import math
import os
import queue
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from process import Record, run

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ["good", "best", "good-gpu", "best-gpu", "catboost", "catboost-gpu"]
CATBOOST_LOSSES = {"binary": "Logloss", "multiclass": "MultiClass", "regression": "RMSE", "poisson": "Poisson"}
CATBOOST_ROUNDS = 1000
PREDICTED_ROWS = 100_000  # the test file is repeated up to this, so that no start-up is timed


def loss(about: Record, labels: pd.Series, predicted: pd.DataFrame) -> float:
    """`predicted` has a column for each class, or else one."""
    first = predicted.iloc[: len(labels), 0].to_numpy(float)
    if about["objective"] == "multiclass":
        own = predicted.to_numpy(float)[np.arange(len(labels)), predicted.columns.get_indexer(labels)]
        return float(-np.log(own).mean())
    if about["objective"] == "binary":
        return float(-np.log(np.where(labels == about["positive"], first, 1 - first)).mean())
    values = labels.to_numpy(float)
    if about["objective"] == "poisson":
        return float(2 * (values * np.log(np.maximum(values, 1e-300) / first) - values + first).mean())
    return float(np.sqrt(((values - first) ** 2).mean()))


def catboost_features(path: Path, about: Record) -> pd.DataFrame:
    texts = about["categorical"] + about.get("text", [])
    table = pd.read_csv(
        path, dtype=dict.fromkeys([*texts, about["label"]], object), keep_default_na=False, na_values=""
    )
    table[texts] = table[texts].fillna("")
    for column in about.get("dates", []):
        dates = pd.to_datetime(table.pop(column))
        table[f"{column}.instant"] = (dates - pd.Timestamp(0)).dt.total_seconds()
        for part in ("month", "day", "weekday"):
            table[f"{column}.{part}"] = getattr(dates.dt, part)
    return table


class Pace:
    """Takes CatBoost's log, as its GPU back end has no callbacks. Ends the process with the time that 1,000 rounds
    would take, once they have run for `seconds`."""

    def __init__(self, start: float, seconds: float) -> None:
        self.start, self.seconds, self.first_end = start, seconds, 0.0

    def write(self, text: str) -> None:
        number, now = text.partition(":")[0], time.perf_counter()
        if number == "0":
            self.first_end = now
        elif number.isdigit() and now > self.first_end + self.seconds:
            rest = (now - self.first_end) * (CATBOOST_ROUNDS - 1) / int(number)
            print(json.dumps({"seconds": self.first_end - self.start + rest, "rounds": int(number) + 1}), flush=True)
            os._exit(0)


def run_catboost(folder: Path, on_gpu: bool, most_seconds: float) -> None:
    """In a process of its own. Neither its start nor the import is timed."""
    import catboost

    about = json.loads((folder / "about.json").read_text())
    objective, threads = about["objective"], len(os.sched_getaffinity(0))
    start = time.perf_counter()
    table = catboost_features(folder / "train.csv", about)
    labels = table.pop(about["label"])
    if objective != "multiclass":
        labels = (labels == about["positive"] if objective == "binary" else labels).astype(float)
    kind = catboost.CatBoostClassifier if objective in ("binary", "multiclass") else catboost.CatBoostRegressor
    model = kind(
        loss_function=CATBOOST_LOSSES[objective],
        task_type="GPU" if on_gpu else "CPU",
        thread_count=threads,
        verbose=int(most_seconds > 0),
        allow_writing_files=False,
    )
    columns = {"cat_features": about["categorical"], "text_features": about.get("text")}
    model.fit(table, labels, **columns, log_cout=Pace(start, most_seconds) if most_seconds else None)
    record = {"seconds": time.perf_counter() - start, "rounds": model.tree_count_}
    start = time.perf_counter()
    table = catboost_features(folder / "new.csv", about).drop(columns=about["label"])
    if objective == "multiclass":
        predicted = pd.DataFrame(model.predict_proba(table, thread_count=threads), columns=model.classes_)
    elif objective == "binary":
        predicted = pd.DataFrame(model.predict_proba(table, thread_count=threads)[:, 1])
    else:
        predicted = pd.DataFrame(model.predict(table, thread_count=threads))
    record["predict_seconds"] = time.perf_counter() - start
    print(json.dumps(record | {"loss": loss(about, test_labels(folder, about), predicted)}))


def test_labels(folder: Path, about: Record) -> pd.Series:
    return pd.read_csv(folder / "valid.csv", usecols=[about["label"]], dtype=object)[about["label"]]


def run_trainer(folder: Path, tool: str, pinned: list[str], options: argparse.Namespace) -> Record:
    about = json.loads((folder / "about.json").read_text())
    preset, _, gpu = tool.partition("-")
    settings = [f"train.objective={about['objective']}", f"output.dir={folder / tool}", *options.set]
    if about["categorical"]:
        settings.append(f"data.categorical={json.dumps(about['categorical'])}")
    if "positive" in about:
        settings.append(f"data.positive={json.dumps(about['positive'])}")
    program = [*pinned, options.program]
    flags = ["--label", about["label"], "--preset", preset, "--backend", "vulkan" if gpu else "cpu"]
    command = [*program, "train", folder / "train.csv", *flags, *(f"--set={setting}" for setting in settings)]
    if gpu:  # not timed: the kernels are compiled once, and then cached
        run(command)
    trained = run(command)
    output = folder / tool / "predictions.csv"
    scored = run(
        [*program, "predict", folder / tool / "model.bin", folder / "new.csv", "-o", output, "--backend", "cpu"]
    )
    labels = test_labels(folder, about)
    predicted = pd.read_csv(output, nrows=len(labels))
    classes = {column: column.removeprefix("p_") for column in predicted if column.startswith("p_")}
    predicted = predicted[list(classes) or ["prediction"]].rename(columns=classes)
    metrics = json.loads((folder / tool / "metrics.json").read_text())
    return trained.cost | {
        "predict_seconds": scored.cost["seconds"],
        "loss": loss(about, labels, predicted),
        "sha256": metrics["model_sha256"],
        "recipe": metrics["recipe"],
    }


def unpack(source: Path, folder: Path) -> None:
    folder.mkdir()
    shutil.copy(source / "about.json", folder)
    for name in ("train.csv", "valid.csv"):
        (folder / name).write_bytes(gzip.decompress((source / f"{name}.gz").read_bytes()))
    header, rows = (folder / "valid.csv").read_bytes().split(b"\n", 1)
    (folder / "new.csv").write_bytes(header + b"\n" + rows * math.ceil(PREDICTED_ROWS / rows.count(b"\n")))


def measure(options: argparse.Namespace, scratch: Path) -> list[Record]:
    """Each run has cores of its own, and as many run at once as that allows."""
    cores = sorted(os.sched_getaffinity(0))
    free: queue.Queue[list[int]] = queue.Queue()
    for first in range(0, max(len(cores) - options.cores + 1, 1), options.cores):
        free.put(cores[first : first + options.cores])
    sources = {path.parent.name: path.parent for path in sorted(options.data.glob("*/about.json"))}
    names = options.sets or [
        name for name in sources if "group" not in json.loads((sources[name] / "about.json").read_text())
    ]
    for name in names:
        unpack(sources[name], scratch / name)

    def measure_one(job: tuple[str, str]) -> Record:
        name, tool = job
        own = free.get()
        pinned = ["taskset", "-c", ",".join(map(str, own))]
        try:
            if tool.startswith("catboost"):
                flags = ["--child", scratch / name, "--tools", tool, "--most-seconds", options.most_seconds]
                record = json.loads(run([*pinned, sys.executable, __file__, *flags]).output.splitlines()[-1])
            else:
                record = run_trainer(scratch / name, tool, pinned, options)
        finally:
            free.put(own)
        record = {"set": name, "tool": tool, "cores": len(own), **record}
        if options.out:
            with options.out.open("a") as file:
                file.write(json.dumps(record) + "\n")
        return record

    with ThreadPoolExecutor(free.qsize()) as pool:
        return list(pool.map(measure_one, [(name, tool) for tool in options.tools for name in names]))


def table(records: list[Record]) -> str:
    """Ratios to CatBoost: to its loss on the CPU, and to the time of its faster back end."""
    by_set: dict[str, Record] = {}
    for record in records:
        by_set.setdefault(record["set"], {})[record["tool"]] = record
    tools = [tool for tool in TOOLS[:4] if any(tool in runs for runs in by_set.values())]
    measures = {"loss": "loss", "seconds": "time", "predict_seconds": "predict"}
    if not all("loss" in runs["catboost"] for runs in by_set.values() if "catboost" in runs):
        measures = {"seconds": "time"}
    headings = [f"`{tool}` {word}" for word in measures.values() for tool in tools]
    own = [key for key in ("loss", "seconds") if key in measures]
    lines = [["Set", *(f"CatBoost's {key}" for key in own), *headings], ["---"] * (1 + len(own) + len(headings))]
    all_ratios = []
    for name, runs in sorted(by_set.items()):
        if not {"catboost", *tools} <= runs.keys():
            continue
        faster = min((runs[tool]["seconds"], tool) for tool in TOOLS[4:] if tool in runs)[1]
        peer = runs["catboost"] | {key: runs[faster][key] for key in ("seconds", "rounds")}
        ratios = [runs[tool][key] / peer[key] for key in measures for tool in tools]
        all_ratios.append(ratios)
        cells = {"loss": f"{peer.get('loss', 0):.5g}", "seconds": f"{peer['seconds']:.1f}"}
        if faster != "catboost":
            cells["seconds"] += ", GPU"
        if peer["rounds"] < CATBOOST_ROUNDS:
            cells["seconds"] += f" (from {peer['rounds']} rounds)"
        lines.append([name, *(cells[key] for key in own), *(f"{ratio:.3f}" for ratio in ratios)])
    for title, summary in (("Geometric mean", statistics.geometric_mean), ("Worst", max)):
        figures = [f"{summary(column):.3f}" for column in zip(*all_ratios, strict=True)]
        lines.append([f"**{title}**", *[""] * len(own), *figures])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("data", nargs="?", type=Path)
    add("--sets", type=lambda text: text.split(","), help="by default all but those for ranking")
    add("--tools", type=lambda text: text.split(","), default="catboost,best,good", help=",".join(TOOLS))
    add("--cores", type=int, default=2, help="for each run")
    add("--most-seconds", type=float, default=0, help="stops CatBoost, and projects its time from its pace")
    add("--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="passed to trainer")
    add("--program", type=Path, default=ROOT / "build" / "trainer")
    add("--read", type=Path, action="append", default=[], help="earlier records, to show with the new ones")
    add("--out", type=Path, help="appends the records to this file, as JSON lines")
    add("--child", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return run_catboost(options.child, options.tools == ["catboost-gpu"], options.most_seconds)
    if not (options.data or options.read) or not set(options.tools) <= set(TOOLS):
        parser.error(f"name a folder of sets or records to --read, and tools among {', '.join(TOOLS)}")
    records = [json.loads(line) for path in options.read for line in path.read_text().splitlines()]
    if options.data:
        with tempfile.TemporaryDirectory() as scratch:
            records += measure(options, Path(scratch))
    print(table(records))


if __name__ == "__main__":
    main()
