"""Tables for the tests of models, and the ways to compare trainer's numbers with another library's."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

REAL_SETS = [
    "adult", "ames", "bank", "bike", "california", "covertype_15k", "credit_default", "diamonds", "higgs_7k",
    "insurance_be", "magic", "pendigits", "rank_lgbm", "rank_mq2008",
]  # fmt: skip
MADE_SETS = ["regression", "binary", "multiclass", "poisson"]


@dataclass
class Set:
    objective: str
    train: Path
    valid: Path
    label: str = "y"
    group: str | None = None
    rounds: int = 12

    def frame(self, path):
        """As pandas users read it, with text as `category` columns."""
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        for name in frame.select_dtypes(exclude="number"):
            frame[name] = frame[name].str.strip().astype("category")
        return frame

    def features(self, path):
        return self.frame(path).drop(columns=[self.label, self.group], errors="ignore")

    def labels(self):
        labels = self.frame(self.train)[self.label]
        return pd.factorize(labels, sort=True)[0] if self.objective in ("binary", "multiclass") else labels.to_numpy()

    def group_sizes(self):
        return self.frame(self.train).groupby(self.group, sort=False).size().to_numpy() if self.group else None

    def fit(self, trainer, **parameters):
        data = {"train": self.train, "label": self.label, "group": self.group}
        trainer.train(data=data, train={"objective": self.objective, "num_iterations": self.rounds, **parameters})


def made_columns(objective, row_count, seed):
    """With missing cells, exact zeros, a large scale, and categories that are text or that look like numbers."""
    draw = np.random.default_rng(seed)
    a, b = draw.normal(size=(2, row_count)).round(3)
    count, kind = draw.integers(-2, 3, row_count), draw.integers(0, 40, row_count)
    gap, blank = draw.random((2, row_count)) < 0.15
    score = a * count + np.where(gap, 1, np.sin(3 * b)) + np.where(blank, 2, kind * 7 % 3) + draw.normal(size=row_count)
    labels = {"binary": score > 1, "multiclass": np.digitize(score, [0, 2]), "poisson": np.abs(score).round()}
    return {
        "a": a,
        "b": np.where(gap, None, b),
        "count": count,
        "kind": np.where(blank, None, [f"k{value}" for value in kind]),
        "y": 1 * labels.get(objective, 1e5 * score),
    }


def made_set(trainer, objective):
    trainer.table("train.csv", made_columns(objective, 2500, 1))
    valid = made_columns(objective, 300, 2)
    valid["a"] = np.where(np.arange(300) % 10 == 0, None, valid["a"])  # never missing in training
    trainer.table("valid.csv", valid)
    return Set(objective, trainer.folder / "train.csv", trainer.folder / "valid.csv")


def real_set(shared, name):
    folder = shared / "data" / name
    about = json.loads((folder / "about.json").read_text())
    files = (folder / "train.csv.gz", folder / "valid.csv.gz")
    return Set(about["objective"], *files, about["label"], about.get("group"), rounds=30)


def find_set(request, trainer):
    """The set that a fixture's parameter names."""
    if request.param in MADE_SETS:
        return made_set(trainer, request.param)
    return real_set(request.getfixturevalue("shared"), request.param)


ALL_SETS = MADE_SETS + [pytest.param(name, marks=pytest.mark.all_sets) for name in REAL_SETS]


def numbers(table, *prefixes):
    """The columns of predict's output that start so, as [row][column]."""
    return np.array([cells for name, cells in table.items() if name.startswith(prefixes)], float).T


def outputs(table):
    """The probability of each class, or else the one prediction."""
    return numbers(table, "p_" if any(name.startswith("p_") for name in table) else "prediction")


def distance(found, expected):
    """The largest difference, relative to the larger of 1 and the value."""
    expected = np.asarray(expected, float).reshape(found.shape)
    return np.max(np.abs(found - expected) / np.maximum(1, np.abs(expected)))
