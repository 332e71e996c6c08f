#!/usr/bin/env python3
"""Shows that every backend trains the same model, on real datasets and on seeded random mixes of all features.

    scripts/same_model.py --data ../shared/data --combinations 100 --on cpu:1 cpu vulkan

Prints a line for each case with the SHA-256 of its model, and exits 1 if the targets disagree, a run fails or a dataset
misses its limit. The lines hold no time or device, so the output of two machines can be compared with diff.
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Section = dict[str, Any]

NUMERIC = ["a", "b", "c", "coarse", "hot0", "hot1", "hot2"]
FEATURES = [*NUMERIC, "few", "many"]
LABELS = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile"], "amount"),
    **dict.fromkeys(["mape", "gamma"], "size"),
    **dict.fromkeys(["poisson", "tweedie"], "count"),
    **dict.fromkeys(["multiclass", "multiclassova"], "kind"),
    **dict.fromkeys(["lambdarank", "rank_xendcg"], "count"),
    "binary": "flag",
    "cross_entropy": "share",
}
SHARED = {"multi_strategy": "multi_output_tree"}
# The objective of the random case that each starts from, and its own keys in [data] and [train].
LEARNERS: dict[str, tuple[str, Section, Section]] = {
    "linear": ("regression", {}, {"linear_tree": True, "linear_lambda": 0.1}),
    "cox": ("gamma", {"event": "hot0"}, {"objective": "cox"}),
    "shared labels": ("regression", {"label": ["amount", "size", "share"]}, SHARED),
    "aft": ("gamma", {"event": "flag"}, {"objective": "aft"}),
    "linear classes": ("multiclass", {}, {"linear_tree": True}),
    "labels": ("poisson", {"label": ["count", "size"]}, {}),
    "shared classes": ("multiclass", {}, SHARED),
    "linear ranking": ("lambdarank", {}, {"linear_tree": True}),
}
# Each of these is set in about a third of the combinations.
CHOICES: dict[str, list[Any]] = {
    "learning_rate": [0.03, 0.3, 0.7],
    "num_leaves": [2, 7, 63, 200],
    "max_depth": [1, 3, 6],
    "min_data_in_leaf": [0, 3, 50],
    "min_sum_hessian_in_leaf": [0.0, 1.5],
    "lambda_l1": [0.1, 2.0],
    "lambda_l2": [0.5, 20.0],
    "min_gain_to_split": [0.01, 0.5],
    "max_delta_step": [0.0, 0.4],
    "path_smooth": [1.0, 30.0],
    "extra_trees": [True],
    "grow_policy": ["depthwise"],
    "feature_fraction": [0.4, 0.8],
    "feature_fraction_bynode": [0.3, 0.7],
    "interaction_constraints": [[["a", "b", "many"], ["b", "c", "few", "hot0"]], [[0], [1, 2, 3]]],
    "max_cat_to_onehot": [1, 64],
    "max_cat_threshold": [2, 8],
    "min_data_per_group": [1, 20],
    "cat_smooth": [1.0, 25.0],
    "cat_l2": [0.0],
    "max_bin": [15, 63, 700],
    "enable_bundle": [False],
    "use_quantized_grad": [True],
    "boost_from_average": [False],
    "early_stopping_round": [2, 50],
}


@dataclass
class Case:
    name: str
    data: Section
    train: Section
    limit: float | None = None


@dataclass
class Outcome:
    sha256: str
    summary: str  # the first metric, or why the run failed
    sound: bool


def random_row(draw: random.Random) -> dict[str, str]:
    """Uses no libm, so that the table is the same on every machine."""
    a, b, c, noise = (draw.random() for _ in range(4))
    few, many, hot = draw.randrange(3), draw.randrange(40), draw.randrange(12)
    share = (a + b * c + (many * 7 % 5 + few + (hot == 1)) / 7 + noise) / 4
    numbers = {
        **{"a": a, "b": b - 0.5, "c": c, "coarse": int(noise * 2 + a * 3)},
        **{f"hot{place}": hot == place for place in range(3)},
        **{"weight": 0.2 + 5 * draw.random() * draw.random(), "offset": (b - 0.5) / 4, "query": draw.randrange(60)},
        **{"amount": 100 * share - 20, "size": 0.1 + 9 * share * share, "count": int(8 * share * share)},
        **{"share": share, "flag": share > 0.5, "kind": int(share * 9) % 3},
    }
    row = {name: f"{value:.5g}" for name, value in numbers.items()} | {"few": f"f{few}", "many": f"m{many}"}
    return row | {name: "" for name in ("b", "c", "many") if draw.random() < 0.1}


def write_random_tables(folder: Path) -> None:
    draw = random.Random(0)
    for name, row_count in (("train.csv", 1500), ("valid.csv", 400)):
        rows = [random_row(draw) for _ in range(row_count)]
        lines = [",".join(rows[0]), *(",".join(row.values()) for row in rows)]
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def random_sampling(draw: random.Random, objective: str) -> Section:
    bagging = {"bagging_freq": draw.choice([1, 3]), "bagging_fraction": draw.choice([0.3, 0.8])}
    balanced = {"bagging_freq": 1, "pos_bagging_fraction": 0.9, "neg_bagging_fraction": 0.4}
    # GOSS starts after 1 / learning_rate rounds.
    goss = {"data_sample_strategy": "goss", "top_rate": 0.3, "other_rate": 0.2, "learning_rate": 0.5}
    dart = {"boosting": "dart", "drop_rate": 0.4, "skip_drop": 0.2, "max_drop": draw.choice([2, 50])}
    dart |= {"uniform_drop": draw.random() < 0.5, "xgboost_dart_mode": draw.random() < 0.5}
    sampling: Section = draw.choice([{}, bagging, goss, balanced if objective == "binary" else bagging])
    return draw.choice([sampling, sampling, sampling | dart, bagging | {"boosting": "rf"}])


def random_case(number: int, folder: Path) -> Case:
    """Objectives take turns, so that any 15 cases in a row cover them all."""
    draw = random.Random(number)
    objective = list(LABELS)[number % len(LABELS)]
    data: Section = {"train": str(folder / "train.csv"), "valid": str(folder / "valid.csv"), "features": FEATURES}
    data["label"] = LABELS[objective]
    if "rank" in objective:
        data["group"] = "query"
    if draw.random() < 0.4:
        data["weight"] = "weight"
    if draw.random() < 0.2 and not objective.startswith("multiclass"):
        data["init_score"] = "offset"

    train: Section = {"objective": objective, "num_iterations": draw.randrange(5, 10), "seed": number}
    train |= {key: draw.choice(values) for key, values in CHOICES.items() if draw.random() < 0.3}
    train |= random_sampling(draw, objective)
    if objective not in ("regression_l1", "quantile", "mape") and draw.random() < 0.3:
        train["monotone_constraints"] = {"a": 1, "b": draw.choice([-1, 1])}
    if objective == "binary":
        train |= draw.choice([{}, {"is_unbalance": True}, {"scale_pos_weight": 3.0}, {"metric": "auc"}])
    return Case(f"{number}:{objective}", data, train)


def learner_case(number: int, folder: Path) -> Case:
    """A random case, turned to one of LEARNERS and rid of what that refuses."""
    name = list(LEARNERS)[number % len(LEARNERS)]
    like, data, train = LEARNERS[name]
    case = random_case(number * len(LABELS) + list(LABELS).index(like), folder)
    refused = []
    if "linear_tree" in train or "multi_strategy" in train:
        refused += ["monotone_constraints"]
    if "linear_tree" in train and case.train.get("boosting") == "rf":
        refused += ["boosting"]
    if "multi_strategy" in train:
        refused += ["data_sample_strategy", "top_rate", "other_rate"]
    if isinstance(data.get("label"), list):
        refused += ["init_score", "pos_bagging_fraction", "neg_bagging_fraction"]
    if name == "aft":
        train = train | {"aft_loss_distribution": random.Random(number).choice(["normal", "logistic", "extreme"])}
    data, train = (
        {key: value for key, value in keys.items() if key not in refused}
        for keys in (case.data | data, case.train | train)
    )
    return Case(f"{number}:{name}", data, train)


def real_case(folder: Path, round_count: int) -> Case:
    about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
    data = {"train": str(folder / "train.csv.gz"), "valid": str(folder / "valid.csv.gz")}
    data |= {key: about[key] for key in ("label", "group") if key in about}
    train = {"objective": about["objective"], "metric": about["metric"], "num_iterations": round_count}
    return Case(folder.name, data, train, about["limit"] if round_count == 200 else None)


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def config_text(case: Case) -> str:
    sections = {"data": case.data, "train": case.train}
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items())
        for name, keys in sections.items()
    )


def target_flags(target: str) -> list[str]:
    backend, _, number = target.partition(":")
    return ["--backend", backend, *(["--threads" if backend == "cpu" else "--device", number] if number else [])]


def target_command(program: Path, target: str) -> list[str]:
    train = [str(program), "train", "config.toml"]
    if target.startswith("ranks:"):
        return ["mpirun", "--oversubscribe", "-n", target.removeprefix("ranks:"), *train, *target_flags("cpu:1")]
    return [*train, *target_flags(target)]


def run_case(program: Path, case: Case, target: str) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.toml").write_text(config_text(case), encoding="utf-8")
        command = target_command(program, target)
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            return Outcome("-", f"exit {run.returncode}: {run.stderr.strip().splitlines()[-1:]}", sound=False)
        sha256 = hashlib.sha256((folder / "model.bin").read_bytes()).hexdigest()
        metrics = json.loads((folder / "metrics.json").read_text(encoding="utf-8"))["metrics"]["valid"]
    metric, value = next(iter(metrics.items()))
    if case.limit is None:
        return Outcome(sha256, f"{metric} {value}", sound=True)
    within = value >= case.limit if metric.startswith("ndcg") else value <= case.limit
    return Outcome(sha256, f"{metric} {value:.6g}, {'within' if within else 'OUTSIDE'} {case.limit}", within)


def report(case: Case, outcomes: dict[str, Outcome]) -> bool:
    first = next(iter(outcomes.values()))
    if all(outcome == first for outcome in outcomes.values()):
        print(f"{case.name:<18} {first.sha256} {first.summary}", flush=True)
        return first.sound
    print(f"{case.name:<18} DIFFERS with {json.dumps(case.train)}")
    for target, outcome in outcomes.items():
        print(f"  {target:<16} {outcome.sha256} {outcome.summary}", flush=True)
    return False


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "trainer")
    parser.add_argument(
        "--on", nargs="+", default=["cpu:1", "cpu", "vulkan"], help="cpu[:THREADS], vulkan[:INDEX,..] or ranks:COUNT"
    )
    parser.add_argument("--data", type=Path, help="a folder of folders with about.json, train.csv.gz and valid.csv.gz")
    parser.add_argument("--sets", nargs="+", help="only these folders of --data")
    parser.add_argument("--rounds", type=int, default=200, help="for --data; limits are checked at 200")
    parser.add_argument("--combinations", type=int, default=0, help="how many random cases to run")
    parser.add_argument("--learners", type=int, default=0, help="how many with linear leaves, labels or survival")
    parser.add_argument("--first", type=int, default=0, help="the number of the first random case")
    parser.add_argument("--jobs", type=int, default=min(8, os.cpu_count() or 1), help="runs at once")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    cases = []
    if options.data:
        names = options.sets or sorted(path.parent.name for path in options.data.glob("*/about.json"))
        cases += [real_case(options.data.resolve() / name, options.rounds) for name in names]
    with tempfile.TemporaryDirectory() as tables, ThreadPoolExecutor(options.jobs) as pool:
        write_random_tables(Path(tables))
        cases += [random_case(options.first + place, Path(tables)) for place in range(options.combinations)]
        cases += [learner_case(options.first + place, Path(tables)) for place in range(options.learners)]
        if not cases:
            sys.exit("there is nothing to compare; give --data, --combinations or --learners")
        program = options.program.resolve()
        runs = [{target: pool.submit(run_case, program, case, target) for target in options.on} for case in cases]
        passed = sum(
            report(case, {target: run.result() for target, run in targets.items()})
            for case, targets in zip(cases, runs, strict=True)
        )
    print(f"{passed} of {len(cases)} cases passed")
    return 0 if passed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
