#!/usr/bin/env python3
"""Trains every objective and method with trainer and with LightGBM, and prints their validation results as a table.

    .venv/bin/python scripts/compare_lightgbm.py --data ../shared/data

Both get the same rows and parameters, and this script judges both sets of predictions. Methods that draw at random
take the mean over several seeds. Ranking takes the mean over five folds of all the queries, because NDCG on the 50 of
the validation file moves by more than 2% with any small change. Exits 1 if trainer is more than 2% worse in any row.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from same_model import Case, Section, config_text
from sklearn import metrics

ALLOWANCE = 0.02
FOLDS = 5
BAGGING = {"bagging_fraction": 0.7, "bagging_freq": 1}
# Not in LightGBM's training call, which gets the same weights by row.
BALANCED = {"class_weight": "balanced"}


@dataclass
class Method:
    name: str
    dataset: str
    train: Section  # over the dataset's own objective
    metric: str = ""  # the dataset's own if empty
    data: Section = field(default_factory=dict)  # label, weight and init_score columns
    random: bool = False


def objective(name: str, dataset: str, metric: str = "", **train: float) -> Method:
    return Method(name, dataset, {"objective": name, **train}, metric)


def setting(dataset: str, *, random: bool = False, **train: object) -> Method:
    return Method(next(iter(train)), dataset, train, random=random)


METHODS = [
    objective("regression", "california"),
    objective("regression_l1", "california", "l1"),
    objective("quantile", "california", "quantile", alpha=0.9),
    objective("mape", "diamonds", "mape"),
    objective("huber", "bike", "huber", alpha=30),
    objective("fair", "bike", "fair", fair_c=30),
    objective("poisson", "insurance_be"),
    objective("gamma", "diamonds", "gamma_deviance"),
    objective("tweedie", "insurance_be", "tweedie_deviance"),
    objective("binary", "adult"),
    Method("cross_entropy", "bike", {"objective": "cross_entropy"}, "cross_entropy", {"label": "hum"}),
    objective("multiclass", "covertype_15k"),
    objective("multiclassova", "covertype_15k"),
    objective("lambdarank", "rank_lgbm"),
    objective("rank_xendcg", "rank_lgbm"),
    setting("rank_lgbm", lambdarank_truncation_level=5),
    setting("rank_lgbm", lambdarank_norm=False),
    setting("rank_lgbm", label_gain=[0, 1, 2, 3, 4]),
    Method("weight", "adult", {}, data={"weight": "fnlwgt"}),
    Method("init_score", "insurance_be", {}, data={"init_score": "log_exposure"}),
    setting("bank", scale_pos_weight=3),
    setting("bank", is_unbalance=True),
    Method("class_weight", "bank", BALANCED),
    Method("bagging", "magic", BAGGING, random=True),
    Method("class-balanced bagging", "bank", {"neg_bagging_fraction": 0.4, "bagging_freq": 1}, random=True),
    Method("GOSS", "california", {"data_sample_strategy": "goss"}, random=True),
    Method("DART", "magic", {"boosting": "dart"}, random=True),
    Method("random forest", "magic", {"boosting": "rf", **BAGGING}, random=True),
    setting("california", random=True, feature_fraction=0.7),
    setting("california", random=True, feature_fraction_bynode=0.5),
    setting("california", random=True, extra_trees=True),
    setting("california", path_smooth=20),
    setting("california", monotone_constraints=[0, 0, 0, 1, 0, -1, 0, 1, 0]),
    setting("california", interaction_constraints=[[0, 1, 8], [2, 3, 4, 5, 6, 7]]),
    # A full tree of this depth is the same under either policy.
    Method("depthwise", "california", {"grow_policy": "depthwise", "max_depth": 5, "num_leaves": 32}),
    setting("magic", random=True, use_quantized_grad=True),
]

Array = np.ndarray
LOSSES: dict[str, Callable[[Array, Array, Section], Array]] = {
    "rmse": lambda y, p, _: (y - p) ** 2,
    "l1": lambda y, p, _: abs(y - p),
    "quantile": lambda y, p, train: (y - p) * (train["alpha"] - (y < p)),
    "mape": lambda y, p, _: abs(y - p) / np.maximum(abs(y), 1),
    "huber": lambda y, p, train: (inner := np.minimum(abs(y - p), train["alpha"])) * (abs(y - p) - inner / 2),
    "fair": lambda y, p, train: train["fair_c"] ** 2 * ((size := abs(y - p) / train["fair_c"]) - np.log1p(size)),
    "poisson_deviance": lambda y, p, _: 2 * (y * np.log(np.maximum(y, 1e-300) / p) - y + p),
    "gamma_deviance": lambda y, p, _: 2 * (y / p - np.log(y / p) - 1),
    "tweedie_deviance": lambda y, p, _: 4 * (np.sqrt(y) - np.sqrt(p)) ** 2 / np.sqrt(p),
    **dict.fromkeys(["binary_logloss", "cross_entropy"], lambda y, p, _: -y * np.log(p) - (1 - y) * np.log1p(-p)),
    "multi_logloss": lambda y, p, _: -np.log(p[np.arange(len(y)), y]),
}


class Problem:
    """A method's tables, with classes as numbers from 0. In ranking, the seed also chooses the fold."""

    def __init__(self, method: Method, folder: Path, round_count: int, seed: int) -> None:
        about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
        self.metric = method.metric or about["metric"]
        self.train: Section = {"objective": about["objective"], "num_iterations": round_count, "seed": seed}
        self.train |= method.train
        self.columns: Section = {key: about[key] for key in ("label", "group") if key in about} | method.data
        parts = {part: pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "valid")}
        table = pd.concat(parts).astype(dict.fromkeys(about["categorical"], "category"))
        if about["objective"] in ("binary", "multiclass"):
            table[about["label"]] = pd.factorize(table[about["label"]], sort=True)[0]
        if "init_score" in self.columns:
            table[self.columns["init_score"]] = np.log(table.pop("expo"))
        self.tables = {part: table.loc[part] for part in parts}
        if "group" in self.columns:
            queries = table.groupby([table.index.get_level_values(0), self.columns["group"]]).ngroup()
            table[self.columns["group"]] = queries
            self.tables = {"train": table[queries % FOLDS != seed], "valid": table[queries % FOLDS == seed]}
        self.features = [name for name in table if name not in self.columns.values()]

    def column(self, part: str, role: str) -> Array | None:
        return np.asarray(self.tables[part][self.columns[role]]) if role in self.columns else None

    def judge(self, predictions: Array) -> float:
        labels = np.asarray(self.column("valid", "label"))
        if (groups := self.column("valid", "group")) is not None:
            return float(np.mean([ndcg(labels[groups == one], predictions[groups == one]) for one in set(groups)]))
        losses = LOSSES[self.metric](labels, predictions, self.train)
        mean = float(np.average(losses, weights=self.column("valid", "weight")))
        return float(np.sqrt(mean)) if self.metric == "rmse" else mean


def ndcg(labels: Array, scores: Array) -> float:
    return float(metrics.ndcg_score([2.0**labels - 1], [scores], k=10)) if labels.any() and len(labels) > 1 else 1.0


def predict_ours(problem: Problem, program: Path) -> Array:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part, table in problem.tables.items():
            table.to_csv(folder / f"{part}.csv", index=False)
        case = Case("", {"train": "train.csv", **problem.columns}, problem.train)
        (folder / "config.toml").write_text(config_text(case), encoding="utf-8")
        for command in (["train", "config.toml"], ["predict", "model.bin", "valid.csv", "-o", "predictions.csv"]):
            subprocess.run([program, *command, "--quiet"], cwd=folder, check=True)
        predictions = pd.read_csv(folder / "predictions.csv")
    return np.asarray(predictions.filter(regex="^p_") if len(predictions.columns) > 1 else predictions).squeeze()


def predict_lightgbm(problem: Problem) -> Array:
    params = {key: value for key, value in problem.train.items() if key not in ("grow_policy", *BALANCED)}
    params |= {"verbose": -1, "num_threads": 1}
    labels = np.asarray(problem.column("train", "label"))
    weights = problem.column("train", "weight")
    if "class_weight" in problem.train:
        weights = len(labels) / (labels.max() + 1) / np.bincount(labels)[labels]
    if params["objective"].startswith("multiclass"):
        params["num_class"] = labels.max() + 1
    rows = lightgbm.Dataset(problem.tables["train"][problem.features], labels, weight=weights)
    rows.set_init_score(problem.column("train", "init_score"))
    if (groups := problem.column("train", "group")) is not None:
        rows.set_group(np.bincount(pd.factorize(groups)[0]))
    predictions = np.asarray(lightgbm.train(params, rows).predict(problem.tables["valid"][problem.features]))
    offsets = problem.column("valid", "init_score")
    return predictions if offsets is None else np.asarray(predictions * np.exp(offsets))


def compare(method: Method, options: argparse.Namespace) -> bool:
    results = []
    for seed in range(FOLDS if method.dataset.startswith("rank") else options.seeds if method.random else 1):
        problem = Problem(method, options.data / method.dataset, options.rounds, seed)
        predictions = predict_ours(problem, options.program.resolve()), predict_lightgbm(problem)
        results.append([problem.judge(one) for one in predictions])
    ours, theirs = np.mean(results, axis=0)
    lead = float(ours / theirs - 1) * (1 if "group" in problem.columns else -1)
    cells = [method.name, method.dataset, problem.metric, f"{ours:.5g}", f"{theirs:.5g}", f"{lead:+.1%}"]
    print(f"| {' | '.join(cells)} |", flush=True)
    return lead >= -ALLOWANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "trainer")
    parser.add_argument("--data", type=Path, required=True, help="folders with about.json, train.csv.gz, valid.csv.gz")
    parser.add_argument("--only", nargs="+", choices=[method.name for method in METHODS], metavar="METHOD")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=3, help="for methods that draw at random")
    options = parser.parse_args()
    print("| Objective or method | Dataset | Metric | trainer | LightGBM | Better by |\n|---|---|---|---|---|---|")
    results = [compare(method, options) for method in METHODS if not options.only or method.name in options.only]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
