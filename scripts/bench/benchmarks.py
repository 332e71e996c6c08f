"""The benchmarks. Each yields records; tables.py turns those into tables. Only one thing is timed at a time."""

import json
import re
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import learners
import one_hot
import real_tables
from cache import Workload, prepare
from ours import Trained, Trainer, parameters, text_data
from peers import PEERS
from predictors import PREDICTORS, model_file
from process import CommandError, Record, run, watch_device_memory

FILE_SETUP, FILE_ROUNDS = "depth8", 500
SMALL_ROUNDS = 200
FOLDS = 8
COMPARED_ROUNDS = 5
CHOICE_JOBS = [("train", 100), ("train", 600), (f"cv --folds {FOLDS}", 100)]
# The most rows to score and to explain.
PREDICTED_ROWS = {"gpu": (20_000_000, 200_000), "cpu": (200_000, 512)}
MEMORY_SETUP, STREAMED_ROUNDS = "depth6", 5
MEMORY_PASSES = 7  # one a level, and one that places the rows
MEMORY_SHARES = (1, 0.9, 0.5, 0.25)


@dataclass(frozen=True)
class Bench:
    options: Namespace
    trainer: Trainer

    def workloads(self, *names: str, share: float = 1) -> list[Workload]:
        workloads = [Workload(name, self.options.scale * share, self.options.cache) for name in names]
        prepare(workloads)
        return workloads

    def peer_command(self, script: str = "peers.py", /, **request: object) -> list[str]:
        keys = ("workloads", "setups", "scale", "cache", "rounds", "seconds")
        request = {key: getattr(self.options, key) for key in keys} | {"gpu": self.options.device == "gpu"} | request
        return [sys.executable, str(Path(__file__).with_name(script)), json.dumps(request, default=str)]

    def train(self, data: Record, train: Record, **device: object) -> Trained:
        trained = self.trainer.train(data, train, **device)
        if self.options.profile:
            print(trained.outcome.log + trained.outcome.output, file=sys.stderr)
        return trained


def our_rounds(bench: Bench, workload: Workload) -> Iterator[Record]:
    options = bench.options
    data = text_data(workload) if options.from_text else bench.trainer.binned_data(workload)
    runs = [bench.train(data, parameters(workload, setup, options.rounds)) for setup in options.setups]
    with ThreadPoolExecutor() as pool:
        fits = list(pool.map(partial(bench.trainer.quality, workload), runs))
    for setup, trained, fit in zip(options.setups, runs, fits, strict=True):
        record = {"workload": workload.name, "setup": setup, "tool": "trainer", "rounds": options.rounds}
        record |= {"ms_per_round": trained.ms_per_round, "quality": fit, "seconds": trained.outcome.cost["seconds"]}
        yield record | {key: trained.metrics[key] for key in ("device", "model_sha256")}


def peer_records(tool: str, command: list[str]) -> Iterator[Record]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
        yield from (json.loads(line) for line in peer.stdout or () if line.startswith("{"))
    if peer.returncode != 0:
        raise CommandError(f"{tool} ended with {peer.returncode}")


def rounds(bench: Bench) -> Iterator[Record]:
    """Time per round, and validation quality, in each cell."""
    workloads, tools = bench.workloads(*bench.options.workloads), bench.options.tools
    for workload in workloads if "trainer" in tools else ():
        yield from noting_failure(our_rounds(bench, workload))
    for tool in tools:
        if tool in PEERS:
            yield from noting_failure(peer_records(tool, bench.peer_command(task="rounds", tool=tool)))


def our_real_rounds(bench: Bench, table: real_tables.Table, setup: str) -> Iterator[Record]:
    rounds = bench.options.rounds
    trained = bench.train(table.data("train", "valid"), table.parameters(setup, rounds))
    record = {"workload": table.folder.name, "setup": setup, "tool": "trainer", "rounds": rounds}
    record |= {"ms_per_round": trained.ms_per_round, "loss": trained.metrics["history"]["valid"][table.metric][-1]}
    seconds = bench.trainer.time_folds(table.data("train"), table.parameters(setup, rounds), FOLDS)
    yield record | {"folds": FOLDS, "folds_ms_per_round": 1e3 * seconds / rounds}


def real(bench: Bench) -> Iterator[Record]:
    """Time per round on real tables with validation, for one model and eight folds, with each peer at its fastest."""
    options = bench.options
    for name in options.tables if "trainer" in options.tools else ():
        for setup in options.real_setups:
            yield from noting_failure(our_real_rounds(bench, real_tables.Table(options.table_folder / name), setup))
    request = {"folder": options.table_folder, "tables": options.tables, "setups": options.real_setups}
    for tool in options.tools:
        if tool in real_tables.PEERS:
            yield from noting_failure(peer_records(tool, bench.peer_command("real_tables.py", tool=tool, **request)))


def choice(bench: Bench) -> Iterator[Record]:
    """Whole-process time on the real tables on each backend, and what `auto` takes, for one model and for many."""
    for name in bench.options.tables:
        table = real_tables.Table(bench.options.table_folder / name)
        for command, rounds in CHOICE_JOBS:
            config = bench.trainer.write_config(table.data("train", "valid"), table.parameters("leaves63", rounds))
            words = [bench.trainer.program, *command.split(), config, "--backend"]
            runs = {backend: run([*words, backend]) for backend in ("cpu", "vulkan", "auto")}
            record = {"workload": name, "job": f"{command}, {rounds} rounds"}
            record |= {backend: outcome.cost["seconds"] for backend, outcome in runs.items()}
            yield record | {"chosen": "vulkan" if "(vulkan)" in runs["auto"].log else "cpu"}


def validation(bench: Bench) -> Iterator[Record]:
    """What a validation set, scored every round, adds to a round on `tall`."""
    (tall,) = bench.workloads("tall")
    for setup in bench.options.setups:
        for metric in (None, "binary_logloss", "auc"):
            data = bench.trainer.binned_data(tall) | ({"valid": tall.csv("valid")} if metric else {})
            train = parameters(tall, setup, bench.options.rounds) | ({"metric": metric} if metric else {})
            trained = bench.train(data, train)
            if metric and len(trained.metrics["history"].get("valid", {}).get(metric, ())) != bench.options.rounds:
                raise CommandError(f"trainer did not report {metric} in every round")
            yield {"setup": setup, "metric": metric, "ms_per_round": trained.ms_per_round}


def our_file(bench: Bench, workload: Workload, tool: str, data: Record) -> Record:
    watched: Record = {}
    with watch_device_memory(watched):
        trained = bench.train(data, parameters(workload, FILE_SETUP, FILE_ROUNDS))
    stages = {stage: trained.metrics["seconds"][stage] for stage in ("read", "bin", "boost")}
    return {"tool": tool, "stages": stages} | trained.outcome.cost | watched


def file(bench: Bench) -> Iterator[Record]:
    """From `tall` as text to a saved model: time and peak memory, also at a tenth of the rows."""
    (tall,), (tenth,) = bench.workloads("tall"), bench.workloads("tall", share=0.1)
    if "trainer" in bench.options.tools:
        yield our_file(bench, tenth, "trainer, a tenth of the rows", text_data(tenth))
        yield our_file(bench, tall, "trainer", text_data(tall))
        yield our_file(bench, tall, "trainer, from Parquet", text_data(tall) | {"train": tall.parquet()})
        yield our_file(bench, tall, "trainer, from its binned file", bench.trainer.binned_data(tall))
    if "xgboost" not in bench.options.tools:
        return
    for place in ("host", "GPU") if bench.options.device == "gpu" else ("host",):
        request = {"workloads": ["tall"], "setups": [FILE_SETUP], "rounds": FILE_ROUNDS, "bin_on_gpu": place == "GPU"}
        watched: Record = {}
        with watch_device_memory(watched):
            outcome = run(bench.peer_command("peers.py", task="pipeline", **request))
        yield (
            {"tool": f"pyarrow and xgboost, bins on the {place}"} | outcome.cost | watched | json.loads(outcome.output)
        )


def small(bench: Bench) -> Iterator[Record]:
    """A small binary job with backend = "auto", file to model, beside LightGBM's training call. Medians of five."""
    path, label = bench.options.small_file.resolve(), bench.options.small_label
    if "trainer" in bench.options.tools:
        trainer = replace(bench.trainer, backend="auto")
        train = {"objective": "binary", "num_iterations": SMALL_ROUNDS}
        runs = [trainer.train({"train": path, "label": label}, train) for _ in range(5)]
        median = sorted(runs, key=lambda trained: trained.outcome.cost["seconds"])[2]
        yield {"tool": "trainer", "seconds": median.outcome.cost["seconds"], "device": median.metrics["device"]}
    if "lightgbm" in bench.options.tools:
        outcome = run(bench.peer_command(task="small", path=path, label=label, rounds=SMALL_ROUNDS))
        yield {"tool": "lightgbm, training call alone"} | json.loads(outcome.output)


def sparse(bench: Bench) -> Iterator[Record]:
    """From 1M rows of 10,000 one-hot columns in LibSVM text to a model, with default parameters, beside LightGBM."""
    path = one_hot.table_file(bench.options.cache, bench.options.scale)
    if "trainer" in bench.options.tools:
        trained = bench.train({"train": path}, {"objective": "binary", "num_iterations": bench.options.rounds})
        yield {"tool": "trainer", "ms_per_round": trained.ms_per_round} | trained.outcome.cost
    if "lightgbm" in bench.options.tools:
        outcome = run(bench.peer_command("one_hot.py", path=path))
        yield {"tool": "lightgbm, on the CPU"} | outcome.cost | json.loads(outcome.output.splitlines()[-1])


def one_prediction(bench: Bench, tall: Workload, tool: str, explain: bool) -> Iterator[Record]:
    rows = min(len(tall.span("train")), PREDICTED_ROWS[bench.options.device][explain])
    record = {"tool": tool, "output": "contributions" if explain else "scores", "rows": rows}
    if tool == "trainer":
        yield record | bench.trainer.time_prediction(model_file(tall, "bin"), tall.first_rows(rows), explain)
    else:
        command = bench.peer_command("predictors.py", task="predict", tool=tool, explain=explain, rows=rows)
        yield record | json.loads(run(command).output.splitlines()[-1])


def predict(bench: Bench) -> Iterator[Record]:
    """Raw scores and contributions from 500 trees of depth 8 on `tall`, on the GPU or on one thread."""
    (tall,), program = bench.workloads("tall"), bench.trainer.program
    if not model_file(tall, "json").exists():
        run(bench.peer_command("predictors.py", task="train"))
    run([program, "import", model_file(tall, "json"), "-o", model_file(tall, "bin")])
    run([program, "export", model_file(tall, "bin"), "--format", "lightgbm", "-o", model_file(tall, "txt")])
    able = ["trainer", "xgboost"] if bench.options.device == "gpu" else ["trainer", *PREDICTORS]
    for explain in (False, True):
        for tool in bench.options.tools:
            if tool in able and not (explain and tool == "lleaves"):
                yield from noting_failure(one_prediction(bench, tall, tool, explain))


def large(bench: Bench) -> Iterator[Record]:
    """Time per row on `tall`, and on its training rows repeated --copies times."""
    (tall,) = bench.workloads("tall")
    for copies in (1, bench.options.copies):
        data = bench.trainer.binned_data(tall, copies=copies)
        trained = bench.train(data, parameters(tall, MEMORY_SETUP, bench.options.rounds))
        record = {"rows": copies * len(tall.span("train")), "ms_per_round": trained.ms_per_round}
        yield record | {"peak_device_bytes": trained.metrics["peak_device_bytes"]}


def devices(bench: Bench) -> Iterator[Record]:
    """A round on `tall` with one device, and with two logical devices on the same GPU."""
    (tall,) = bench.workloads("tall")
    for setup in bench.options.setups:
        data, train = bench.trainer.binned_data(tall), parameters(tall, setup, bench.options.rounds)
        one, two = (bench.train(data, train, index=[0] * count) for count in (1, 2))
        if one.model.read_bytes() != two.model.read_bytes():
            raise CommandError("two devices gave another model")
        yield {"setup": setup, "whole_ms": one.ms_per_round, "ms_per_round": two.ms_per_round}


def paged_bytes(log: str) -> float:
    """Of the bins that cross the bus in each pass."""
    found = re.search(r"([\d.]+) ([KMG])iB for the bins", log)
    return float(found[1]) * (1 << 10 * (1 + "KMG".index(found[2]))) if found else 0


def streaming(bench: Bench) -> Iterator[Record]:
    """The same repeated rows, in a share of the device memory that they take, beside XGBoost's external memory."""
    (tall,), copies = bench.workloads("tall"), bench.options.copies
    rows = copies * len(tall.span("train"))
    if "trainer" in bench.options.tools:
        data, train = bench.trainer.binned_data(tall, copies=copies), parameters(tall, MEMORY_SETUP, STREAMED_ROUNDS)
        whole = bench.train(data, train)
        bus = (
            json.loads(run(bench.peer_command(task="bus")).output)["bytes_per_second"]
            if bench.options.device == "gpu"
            else 0
        )
        for share in MEMORY_SHARES:
            limit = f"{int(share * whole.metrics['peak_device_bytes'])}B"
            limited = whole if share == 1 else bench.train(data, train, memory_limit=limit)
            if limited.model.read_bytes() != whole.model.read_bytes():
                raise CommandError("under the memory limit, trainer gave another model")
            record = {"tool": f"trainer, {share:.0%}", "rows": rows, "ms_per_round": limited.ms_per_round}
            copy_ms = 1e3 * MEMORY_PASSES * paged_bytes(limited.outcome.log) / bus if bus else 0
            yield record | {"copy_ms": copy_ms, "bus": bus, "peak_device_bytes": limited.metrics["peak_device_bytes"]}
    if "xgboost" in bench.options.tools:
        request = {"workloads": ["tall"], "setups": [MEMORY_SETUP], "rounds": STREAMED_ROUNDS, "copies": copies}
        watched: Record = {}
        with watch_device_memory(watched):
            outcome = run(bench.peer_command(task="batches", **request))
        yield {"tool": "xgboost", "rows": rows} | json.loads(outcome.output) | watched


def our_ranks(bench: Bench, tall: Workload, setup: str) -> Iterator[Record]:
    data = text_data(tall) if bench.options.from_text else bench.trainer.binned_data(tall)
    models = set()
    for count in bench.options.ranks:
        trainer = replace(bench.trainer, backend="cpu", launcher=["mpirun", "--oversubscribe", "-n", count])
        trained = replace(bench, trainer=trainer).train(data, parameters(tall, setup, bench.options.rounds), threads=1)
        models.add(trained.metrics["model_sha256"])
        if len(models) > 1:
            raise CommandError(f"{count} ranks gave another model")
        record = {"tool": "trainer", "setup": setup, "ranks": count, "ms_per_round": trained.ms_per_round}
        traffic = {key: total / bench.options.rounds for key, total in trained.metrics.get("traffic", {}).items()}
        yield record | traffic | trained.outcome.cost


def ranks(bench: Bench) -> Iterator[Record]:
    """MPI ranks of one CPU thread each on `tall`, beside LightGBM's data-parallel learner."""
    (tall,) = bench.workloads("tall")
    for setup in bench.options.setups:
        if "trainer" in bench.options.tools:
            yield from our_ranks(bench, tall, setup)
        for count in bench.options.ranks if "lightgbm" in bench.options.tools else ():
            outcome = run(bench.peer_command("lightgbm_ranks.py", setup=setup, ranks=count))
            yield {"tool": "lightgbm", "setup": setup, "ranks": count} | json.loads(outcome.output.splitlines()[-1])


def our_learner(bench: Bench, case: learners.Case, rounds: int, **train: object) -> Record:
    trained = bench.train(case.data(), case.parameters(rounds) | train)
    losses = trained.metrics["history"]["valid"][case.train["metric"]]
    record = {"workload": case.name, "setup": case.folder.name, "tool": "trainer", "ms_per_round": trained.ms_per_round}
    return record | {"losses": losses, "model_sha256": trained.metrics["model_sha256"]}


def our_learner_rounds(bench: Bench, case: learners.Case) -> Iterator[Record]:
    if bench.options.device == "gpu":
        on_cpu = replace(bench, trainer=replace(bench.trainer, backend="cpu"))
        if len({our_learner(each, case, COMPARED_ROUNDS)["model_sha256"] for each in (bench, on_cpu)}) > 1:
            raise CommandError(f"{case.name}: the GPU's model is not the CPU's")
    yield our_learner(bench, case, bench.options.rounds) | {"compared": bench.options.device == "gpu"}


def learner_peers(bench: Bench, task: str, cases: list[learners.Case]) -> Iterator[Record]:
    chosen = [asdict(case) for case in cases if case.peer in bench.options.tools]
    yield from noting_failure(peer_records("a peer", bench.peer_command("learners.py", task=task, cases=chosen)))


def learner_speed(bench: Bench) -> Iterator[Record]:
    """Time per round of linear leaves, several labels, shared trees and survival; on a GPU, also the CPU's bytes."""
    cases = learners.speed_cases(bench.options.cache, bench.options.scale)
    cases = [case for case in cases if re.search(bench.options.learners, case.name)]
    for case in cases if "trainer" in bench.options.tools else ():
        yield from noting_failure(our_learner_rounds(bench, case))
    yield from learner_peers(bench, "speed", [case for case in cases if case.train["objective"] != "multiclass"])


def learner_quality(bench: Bench) -> Iterator[Record]:
    """The same learners' best validation loss on real tables, beside their peers'."""
    cases = list(learners.quality_cases(bench.options.table_folder, bench.options.cache / "learner-tables"))
    cases = [case for case in cases if re.search(bench.options.learners, case.name)]
    for case in cases if "trainer" in bench.options.tools else ():
        record = our_learner(bench, case, learners.MOST_ROUNDS, early_stopping_round=learners.PATIENCE)
        losses = record.pop("losses")
        yield record | {"loss": min(losses), "rounds": losses.index(min(losses)) + 1}
    yield from learner_peers(bench, "quality", cases)


def noting_failure(records: Iterator[Record]) -> Iterator[Record]:
    """One tool's failure must not cost the results of the others."""
    try:
        yield from records
    except CommandError as error:
        yield {"error": str(error)}


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Record]]] = {
    "real": real,
    "choice": choice,
    "learners": learner_speed,
    "learner-quality": learner_quality,
    "rounds": rounds,
    "validation": validation,
    "file": file,
    "small": small,
    "sparse": sparse,
    "predict": predict,
    "large": large,
    "devices": devices,
    "streaming": streaming,
    "ranks": ranks,
}
