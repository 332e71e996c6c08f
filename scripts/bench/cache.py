"""Workloads on disk. Each is generated once, on every core: as arrays for the peers and as CSV for trainer."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, islice, repeat
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from workloads import BLOCK, QUERY_ROWS, SHAPES, Shape, block

PARTS = ("train", "valid")


def default_folder() -> Path:
    """In memory where there is room for every workload, so that no disk is timed."""
    memory = Path("/dev/shm")
    roomy = memory.is_dir() and shutil.disk_usage(memory).total > 48 << 30
    return (memory if roomy else Path(tempfile.gettempdir())) / f"trainer-bench-{os.getuid()}"


@dataclass(frozen=True)
class Workload:
    """The last tenth of the rows is for validation."""

    name: str
    scale: float
    cache: Path

    @property
    def shape(self) -> Shape:
        return SHAPES[self.name]

    @property
    def rows(self) -> int:
        unit = 10 * QUERY_ROWS
        return max(1, int(self.shape.rows * self.scale) // unit) * unit

    @property
    def folder(self) -> Path:
        return self.cache / f"{self.name}-{self.rows}"

    def span(self, part: str) -> range:
        cut = self.rows // 10 * 9
        return range(cut) if part == "train" else range(cut, self.rows)

    def csv(self, part: str) -> Path:
        return self.folder / f"{part}.csv"

    def arrays(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        span = self.span(part)
        x, y = (np.load(self.folder / f"{name}.npy", mmap_mode="c")[span.start : span.stop] for name in "xy")
        return np.asarray(x), np.array(y)

    def parquet(self) -> Path:
        """The training rows as float32, written with pyarrow's defaults."""
        path = self.folder / "train.parquet"
        if not path.exists():
            x, y = self.arrays("train")
            columns = {f"f{j}": np.ascontiguousarray(values) for j, values in enumerate(x.T)}
            pyarrow.parquet.write_table(pa.table({"label": y} | columns), path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
        return path

    def first_rows(self, count: int) -> Path:
        """A CSV file of that many training rows."""
        if count == len(self.span("train")):
            return self.csv("train")
        with self.csv("train").open("rb") as source, self.csv("first").open("wb") as target:
            target.writelines(islice(source, count + 1))
        return self.csv("first")

    def pieces(self, part: str) -> list[Path]:
        return sorted(self.folder.glob(f"{part}.*.piece"))


def generate_block(workload: Workload, first: int) -> None:
    x, y = block(workload.shape, first, min(BLOCK, workload.rows - first))
    for name, values in (("x", x), ("y", y)):
        np.load(workload.folder / f"{name}.npy", mmap_mode="r+")[first : first + len(y)] = values
    columns = {"label": y}
    if workload.shape.task == "lambdarank":
        columns["query"] = (first + np.arange(len(y))) // QUERY_ROWS
    table = pa.table(columns | {f"f{j}": values for j, values in enumerate(np.ascontiguousarray(x.T))})
    for part in PARTS:
        span = workload.span(part)
        start, stop = max(span.start, first), min(span.stop, first + len(y))
        if start < stop:
            options = pyarrow.csv.WriteOptions(include_header=start == span.start)
            piece = workload.folder / f"{part}.{start:012}.piece"
            pyarrow.csv.write_csv(table.slice(start - first, stop - start), piece, options)


def move_piece(piece: Path, target: Path, offset: int) -> None:
    with piece.open("rb") as source, target.open("r+b") as file:
        file.seek(offset)
        shutil.copyfileobj(source, file, 1 << 22)
    piece.unlink()


def start_afresh(workload: Workload) -> None:
    shutil.rmtree(workload.folder, ignore_errors=True)
    workload.folder.mkdir(parents=True)
    for name, shape in (("x", (workload.rows, workload.shape.features)), ("y", (workload.rows,))):
        np.lib.format.open_memmap(workload.folder / f"{name}.npy", "w+", np.float32, shape)
    for part in PARTS:
        workload.csv(part).touch()


def prepare(workloads: Iterable[Workload]) -> None:
    missing = [workload for workload in set(workloads) if not (workload.folder / "complete").exists()]
    missing.sort(key=lambda workload: -workload.shape.features)  # the slowest blocks start first
    for workload in missing:
        start_afresh(workload)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        blocks = [pool.map(generate_block, repeat(one), range(0, one.rows, BLOCK)) for one in missing]
        moves = []
        for workload, generating in zip(missing, blocks, strict=True):
            list(generating)
            for part in PARTS:
                pieces = workload.pieces(part)
                offsets = list(accumulate((piece.stat().st_size for piece in pieces), initial=0))
                moves.append(pool.map(move_piece, pieces, repeat(workload.csv(part)), offsets))
        for moving in moves:
            list(moving)
    for workload in missing:
        (workload.folder / "complete").touch()
