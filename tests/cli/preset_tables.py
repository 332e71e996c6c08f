"""Tables with what derived features are for."""

import numpy as np

WORDS = [f"{start}{end}" for start in ("ba", "ko", "mi", "tu", "ze", "ra") for end in ("nd", "ff", "sk", "lp", "rt")]


def shop_columns(row_count, seed):
    """The label follows a large category, a pair of small ones, two words and a difference of numbers."""
    draw = np.random.default_rng(seed)
    truth = np.random.default_rng(99)
    shop, day, town = draw.integers(0, 150, row_count), draw.integers(0, 7, row_count), draw.integers(0, 8, row_count)
    a, b = draw.normal(size=(2, row_count)).round(3)
    words = draw.choice(WORDS, (row_count, 6))
    mood = (words == "band").any(axis=1) * 1.0 - (words == "koff").any(axis=1)
    y = truth.normal(size=150)[shop] + truth.normal(size=(7, 8))[day, town] + 2 * mood + (a - b)
    return {
        "shop": [f"s{value}" for value in shop],
        "day": day,
        "town": [f"t{value}" for value in town],
        "a": [None if row % 50 == 0 else value for row, value in enumerate(a)],
        "b": b,
        "note": [" ".join(row) for row in words],
        "y": (y + draw.normal(0, 0.3, row_count)).round(3),
    }


def write_shops(trainer, row_count=1500):
    trainer.table("train.csv", shop_columns(row_count, 1))
    trainer.table("test.csv", shop_columns(500, 2))


def noise_columns(row_count):
    """The label has nothing to do with the id, the category of 10,000 levels, or the text."""
    draw = np.random.default_rng(5)
    return {
        "id": [f"row-{number}" for number in range(row_count)],
        "level": [f"l{value}" for value in draw.permutation(row_count) % 10000],
        "small": draw.integers(0, 20, row_count),
        "note": [" ".join(row) for row in draw.choice(WORDS, (row_count, 3))],
        "y": draw.integers(0, 2, row_count),
    }
