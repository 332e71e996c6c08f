"""Seeded synthetic tables with the shapes of the field's standard benchmarks, and the measure of a fit to them."""

from dataclasses import dataclass

import numpy as np

BLOCK = 50_000
QUERY_ROWS = 125


@dataclass(frozen=True)
class Shape:
    like: str
    task: str
    rows: int
    dense: int  # continuous columns
    coarse: int = 0  # columns with a few distinct values
    flags: int = 0  # columns of one one-hot block
    classes: int = 1

    @property
    def features(self) -> int:
        return self.dense + self.coarse + self.flags


SHAPES = {
    "tall": Shape("Higgs", "binary", 11_650_000, dense=24, coarse=4),
    "wide": Shape("Epsilon", "binary", 450_000, dense=2000),
    "mid": Shape("YearPrediction", "regression", 550_000, dense=90),
    "multi": Shape("Covertype", "multiclass", 650_000, dense=10, flags=44, classes=7),
    "rank": Shape("MSLR-WEB30K", "lambdarank", 2_500_000, dense=96, coarse=40),
}
SETUPS = {
    "depth6": {"max_depth": 6, "num_leaves": 64},
    "depth10": {"max_depth": 10, "num_leaves": 1024},
    "leaves255": {"max_depth": 0, "num_leaves": 255},
    "leaves63": {"max_depth": 0, "num_leaves": 63},
    "leaves31": {"max_depth": 0, "num_leaves": 31},
    "depth8": {"max_depth": 8, "num_leaves": 256},
}


def signal(x: np.ndarray, seed: int) -> np.ndarray:
    """A fixed mix of slopes, products, bumps and corners, with a long tail of weak terms."""
    rng = np.random.default_rng(seed)
    total = np.zeros(len(x), np.float32)
    for term in range(60):
        a, b, c = (x[:, j] for j in rng.integers(0, x.shape[1], 3))
        u, v = rng.normal(0, 0.7, 2).astype(np.float32)
        if term % 4 == 0:
            part = a
        elif term % 4 == 1:
            part = np.tanh(a - u) * np.tanh(b - v) * 2
        elif term % 4 == 2:
            part = np.exp(-((a + b - u) ** 2)) * 2
        else:
            part = ((a > u) & (b < v) & (c > 0)) * np.float32(3)
        total += part * np.float32(rng.choice([-1, 1]) / (2 + term) ** 0.6)
    return total


def block(shape: Shape, index: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng([7, index])
    z = rng.standard_normal((rows, shape.dense + shape.coarse), np.float32)
    z[:, 1::2] += np.float32(0.5) * z[:, : z.shape[1] // 2 * 2 : 2]
    z[:, shape.dense :] = np.clip(np.round(z[:, shape.dense :]), 0, 3)
    if shape.flags:
        hot = np.minimum(rng.geometric(0.12, rows) - 1, shape.flags - 1)
        z = np.hstack([z, np.eye(shape.flags, dtype=np.float32)[hot]])
    scores = np.stack([signal(z, k) for k in range(shape.classes)], axis=1)
    if shape.task == "multiclass":
        y = (3 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    else:
        y = scores[:, 0] + rng.logistic(size=rows)
        if shape.task == "binary":
            y = y > 0
        elif shape.task == "lambdarank":
            y = np.digitize(y, [0, 2, 4, 5.5])
    z[:, : shape.dense : 3] = np.exp(z[:, : shape.dense : 3])
    return z, y.astype(np.float32)


def quality(shape: Shape, y: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
    """The validation metric, computed here for every tool. Multiclass predictions are [row][class]."""
    p = predictions.astype(float)
    if shape.task == "regression":
        return {"rmse": float(np.sqrt(np.mean((y - p) ** 2)))}
    if shape.task == "lambdarank":
        gain, discount = (2**y - 1).reshape(-1, QUERY_ROWS), 1 / np.log2(np.arange(10) + 2)
        top = np.take_along_axis(gain, np.argsort(-p.reshape(gain.shape), axis=1)[:, :10], axis=1)
        return {"ndcg@10": float(np.mean(top @ discount / (-np.sort(-gain, axis=1)[:, :10] @ discount)))}
    right = np.where(y == 1, p, 1 - p) if shape.task == "binary" else p[np.arange(len(y)), y.astype(int)]
    return {"logloss": float(-np.log(np.maximum(right, 1e-15)).mean())}
