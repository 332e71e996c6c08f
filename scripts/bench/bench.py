#!/usr/bin/env python3
"""Times trainer beside XGBoost, LightGBM, CatBoost and Falcata, and prints Markdown tables.

examples:
  bench.py real --rounds 300
  bench.py rounds validation file --out results.jsonl
  bench.py rounds --device cpu --scale 0.1
  bench.py rounds --workloads tall,mid --setups depth6,leaves255 --tools trainer --profile
  bench.py predict --device cpu --scale 0.05 --tools trainer,xgboost,lightgbm,lleaves
  bench.py --read results.jsonl --plot speed.png
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import real_tables
import tables
from benchmarks import BENCHMARKS, Bench, noting_failure
from cache import default_folder
from ours import Trainer
from peers import PEERS
from process import Record
from workloads import SETUPS, SHAPES

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ["trainer", *PEERS, "lleaves"]
DEFAULT_TOOLS = {"gpu": ["trainer", "xgboost", "lightgbm", "catboost"], "cpu": ["trainer", "xgboost", "lightgbm"]}


def list_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := [name for name in text.split(",") if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(choices)}")
        return text.split(",")

    return parse


def parse_options() -> argparse.Namespace:
    listing = "".join(f"\n  {name}: {benchmark.__doc__}" for name, benchmark in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"benchmarks:{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("benchmarks", nargs="*", type=list_of(BENCHMARKS))
    add("--device", choices=DEFAULT_TOOLS, default="gpu")
    add("--scale", type=float, default=1.0, help="multiplies the row counts")
    add("--workloads", type=list_of(SHAPES), default=list(SHAPES), help=",".join(SHAPES))
    add("--setups", type=list_of(SETUPS), default="depth6,depth10,leaves255", help=",".join(SETUPS))
    add("--tools", type=list_of(TOOLS), help=",".join(TOOLS))
    add("--rounds", type=int, default=100)
    add("--copies", type=int, default=20, help="how often `large` and `streaming` repeat the rows of `tall`")
    add("--ranks", type=int, nargs="+", default=[1, 2, 4, 8], help="the rank counts of `ranks`")
    add("--seconds", type=float, default=4.0, help="stops a slow peer after this much boosting in a cell")
    add("--profile", action="store_true", help="prints trainer's time per stage, which slows its rounds")
    add("--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="passed to trainer")
    add("--from-text", action="store_true", help="trains each cell from the CSV file, not from a binned one")
    add("--program", type=Path, default=ROOT / "build" / "trainer")
    add("--cache", type=Path, default=default_folder(), help="keeps the workloads: 27 GB for all five")
    add("--table-folder", type=Path, default=ROOT.parent / "shared" / "data", help="holds the tables of `real`")
    add("--tables", type=lambda text: text.split(","), default=real_tables.NAMES, help=",".join(real_tables.NAMES))
    add("--real-setups", type=list_of(SETUPS), default="depth6,leaves63", help="the trees of `real`")
    add("--learners", default="", metavar="PATTERN", help="only the learners whose row of the table matches")
    add("--small-file", type=Path, default=ROOT.parent / "shared" / "data" / "adult" / "train.csv.gz")
    add("--small-label", default="income")
    add("--read", type=Path, action="append", default=[], help="earlier records, to show with the new ones")
    add("--out", type=Path, help="appends the records to this file, as JSON lines")
    add("--plot", type=Path, help="draws the rounds benchmark to this file")
    options = parser.parse_args()
    if not options.benchmarks and not options.read:
        parser.error("name a benchmark, or records to --read")
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")
    options.tools = options.tools or DEFAULT_TOOLS[options.device]
    if options.benchmarks and "trainer" in options.tools and not options.program.is_file():
        parser.error(f"{options.program} is not built; run scripts/build.sh")
    options.cache, options.table_folder = options.cache.resolve(), options.table_folder.resolve()
    return options


def measure(options: argparse.Namespace) -> Iterator[Record]:
    flags = [f"--set={setting}" for setting in options.set] + ["--profile"] * options.profile
    with tempfile.TemporaryDirectory() as scratch:
        trainer = Trainer(
            options.program.resolve(), "vulkan" if options.device == "gpu" else "cpu", Path(scratch), flags
        )
        for name in (name for names in options.benchmarks for name in names):
            for record in noting_failure(BENCHMARKS[name](Bench(options, trainer))):
                yield {"benchmark": name, "on": options.device, "scale": options.scale} | record


def main() -> int:
    options, start = parse_options(), time.perf_counter()
    records = [json.loads(line) for path in options.read for line in path.read_text().splitlines()]
    failed = False
    for record in measure(options):
        records.append(record)
        failed |= "error" in record
        brief = " ".join(
            str(record[key]) for key in ("tool", "workload", "setup", "metric", "error") if record.get(key)
        )
        figure = f"{record['ms_per_round']:.2f} ms" if "ms_per_round" in record else ""
        print(f"[{time.perf_counter() - start:5.1f} s] {brief} {figure}", file=sys.stderr)
        if options.out:
            with options.out.open("a") as out:
                print(json.dumps(record), file=out)
    print(tables.report(records))
    if options.plot:
        tables.plot(records, options.plot)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
