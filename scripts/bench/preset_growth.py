#!/usr/bin/env python3
"""How the time and memory of the preset `good` grow with ten times the rows, the levels or the words of a table."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from process import Record, run

ROOT = Path(__file__).resolve().parents[2]
BASE = {"rows": 20_000, "levels": 500, "words": 10}


def write_table(path: Path, rows: int, levels: int, words: int) -> None:
    """The label follows a category, the first word of a text, and the difference of two numbers."""
    import numpy as np
    import pandas as pd

    draw = np.random.default_rng(0)
    level, terms = draw.integers(0, levels, rows), draw.zipf(1.3, (rows, words)) % (500 * words)
    a, b, noise = draw.normal(size=(3, rows)).round(3)
    score = draw.normal(size=levels)[level] + draw.normal(size=500 * words)[terms[:, 0]] + a - b + noise
    texts = [" ".join(f"word{term}" for term in row) for row in terms.tolist()]
    columns = {"shop": [f"s{value}" for value in level], "note": texts, "a": a, "b": b, "y": score > 0}
    pd.DataFrame(columns).to_csv(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "trainer")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on one thread")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def measure(name: str) -> Record:
            path = Path(scratch) / f"{name}.csv"
            flags = ["--label", "y", "--backend", "cpu", "--threads", 1, f"--set=output.dir={scratch}/{name}"]
            return run([options.program, "train", path, *flags]).cost

        names = ["base", *BASE]
        # In other processes: a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(options.jobs) as writers:
            sizes = [[size * (10 if key == name else 1) for key, size in BASE.items()] for name in names]
            list(writers.map(write_table, [Path(scratch) / f"{name}.csv" for name in names], *zip(*sizes, strict=True)))
        with ThreadPoolExecutor(options.jobs) as pool:
            base, *larger = pool.map(measure, names)
    print(f"{BASE}: {base['seconds']:.2f} s, {base['peak_host_bytes'] / 1e6:.0f} MB")
    for name, cost in zip(BASE, larger, strict=True):
        time, memory = (cost[key] / base[key] for key in ("seconds", "peak_host_bytes"))
        print(f"ten times the {name}: {time:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    main()
