"""The noisy table that the tests of boosting, resuming, cv and tune share."""

import numpy as np


def noisy_columns(row_count, seed):
    draw = np.random.default_rng(seed)
    a, b, c = draw.random((3, row_count)).round(4)
    kind = draw.integers(0, 12, row_count)
    y = 3 * a + np.sin(9 * b) - 2 * c * a + kind * 5 % 3 + draw.normal(0, 0.7, row_count)
    return {"a": a, "b": b, "c": c, "kind": [f"k{value}" for value in kind], "y": y.round(4)}


def write_noisy(trainer, row_count=1200):
    """Writes train.csv and valid.csv, and returns the latter's columns."""
    trainer.table("train.csv", noisy_columns(row_count, 1))
    valid = noisy_columns(500, 2)
    trainer.table("valid.csv", valid)
    return valid
