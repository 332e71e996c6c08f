"""Markdown tables and the plot, from the benchmarks' records. Of two records for one cell, the later counts."""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean, mean

from process import Record

# Speed-ups are against the fastest of these. Falcata has a column, but its gradients are coarser than theirs.
RIVALS = ("xgboost", "lightgbm", "catboost")
Cells = dict[tuple[str, str], dict[str, Record]]


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def by_cell(records: list[Record]) -> Cells:
    cells: Cells = {}
    for record in records:
        cells.setdefault((record["workload"], record["setup"]), {})[record["tool"]] = record
    return cells


def speed_up(cell: dict[str, Record]) -> float | None:
    rivals = [cell[tool]["ms_per_round"] for tool in RIVALS if tool in cell]
    return min(rivals) / cell["trainer"]["ms_per_round"] if rivals and "trainer" in cell else None


def quality_text(cell: dict[str, Record], tool: str) -> str:
    """The value, and how much better it is than XGBoost's after as many rounds."""
    record, reference = cell[tool], cell.get("xgboost", cell[tool])
    ((metric, value),) = record["quality"].items()
    if record["rounds"] != reference["rounds"]:
        return f"stopped at {record['rounds']}"
    if record is reference:
        return f"{value:.4f}"
    change = value / reference["quality"][metric] - 1
    return f"{value:.4f} ({change if metric.startswith('ndcg') else -change:+.2%})"


def rounds(records: list[Record]) -> str:
    cells, tools = by_cell(records), list(dict.fromkeys(record["tool"] for record in records))
    times, fits = [], []
    for names, cell in cells.items():
        ratio = speed_up(cell)
        figures = [f"{cell[tool]['ms_per_round']:.2f}" if tool in cell else "" for tool in tools]
        times.append([*names, *figures, f"{ratio:.2f}×" if ratio else ""])
        metric = next(iter(next(iter(cell.values()))["quality"]))
        fits.append([*names, metric, *(quality_text(cell, tool) if tool in cell else "" for tool in tools)])
    if ratios := [ratio for ratio in map(speed_up, cells.values()) if ratio]:
        times.append(["geometric mean", "", *[""] * len(tools), f"{geometric_mean(ratios):.2f}×"])
    return "\n\n".join(
        [
            "Milliseconds per round, and the speed-up over the fastest of XGBoost, LightGBM and CatBoost:",
            markdown(["workload", "trees", *tools, "speed-up"], times),
            "Validation quality; a positive percentage is better than XGBoost's:",
            markdown(["workload", "trees", "metric", *tools], fits),
        ]
    )


def peer_time(record: Record) -> str:
    return f"{record['ms_per_round']:.2f} ({record['threads'] or 'GPU'})"


def real(records: list[Record]) -> str:
    rows, ratios = [], []
    for names, cell in by_cell(records).items():
        ours, rivals = cell.get("trainer"), [cell[tool] for tool in RIVALS if tool in cell]
        row = [*names, *(f"{ours[key]:.3f}" if ours else "" for key in ("ms_per_round", "folds_ms_per_round"))]
        row += [peer_time(cell[tool]) if tool in cell else "" for tool in RIVALS]
        if ours and rivals:
            fastest = min(rivals, key=lambda record: record["ms_per_round"])
            ms = fastest["ms_per_round"]
            ratios.append((ms / ours["ms_per_round"], ours["folds"] * ms / ours["folds_ms_per_round"]))
            row += [*(f"{ratio:.1f}×" for ratio in ratios[-1]), f"{1 - ours['loss'] / fastest['loss']:+.2%}"]
        rows.append(row)
    if ratios:
        rows.append(
            ["geometric mean", *[""] * 6, *(f"{geometric_mean(each):.1f}×" for each in zip(*ratios, strict=True))]
        )
    header = ["table", "trees", "trainer", "its folds", *RIVALS, "speed-up", "of the folds", "quality"]
    return "Milliseconds per round; a peer's threads, or its GPU, are in brackets:\n\n" + markdown(header, rows)


def learners(records: list[Record]) -> str:
    """Losses are after as many rounds as the peer ran. Shared trees of classes stand beside our own tree each."""
    rows, earlier = [], None
    for (name, _), cell in by_cell(records).items():
        ours = cell.get("trainer")
        rival = next((cell[tool] for tool in RIVALS if tool in cell), None)
        if ours is None:
            continue
        row = [name, f"{ours['ms_per_round']:.2f}", "same" if ours["compared"] else ""]
        if rival is None and earlier and name.replace("shared trees", "a tree each") == earlier["workload"] != name:
            rival = earlier | {"tool": "a tree each", "rounds": len(earlier["losses"]), "loss": earlier["losses"][-1]}
        if rival:
            times = peer_time(rival) if "threads" in rival else f"{rival['ms_per_round']:.2f}"
            row += [rival["tool"], times, f"{rival['ms_per_round'] / ours['ms_per_round']:.1f}×", str(rival["rounds"])]
            row += [f"{ours['losses'][: rival['rounds']][-1]:.4f}", f"{rival['loss']:.4f}"]
        rows.append(row)
        earlier = ours
    header = ["learner", "trainer", "the CPU's bytes", "against", "its time", "speed-up", "rounds", "loss", "its loss"]
    return "Milliseconds per round; a peer's threads, or its GPU, are in brackets:\n\n" + markdown(header, rows)


def learner_quality(records: list[Record]) -> str:
    folds: dict[str, dict[str, list[Record]]] = {}
    for (name, _), cell in by_cell(records).items():
        for tool, record in cell.items():
            folds.setdefault(name, {}).setdefault("trainer" if tool == "trainer" else "peer", []).append(record)
    rows = []
    for name, sides in folds.items():
        losses = {side: mean(run["loss"] for run in runs) for side, runs in sides.items()}
        cells = [
            f"{losses[side]:.5g} ({mean(run['rounds'] for run in sides[side]):.0f})" if side in sides else ""
            for side in ("trainer", "peer")
        ]
        rows.append([name, *cells, f"{1 - losses['trainer'] / losses['peer']:+.1%}" if len(sides) == 2 else ""])
    return "The best validation loss, with its round in brackets:\n\n" + markdown(
        ["", "trainer", "peer", "better by"], rows
    )


def choice(records: list[Record]) -> str:
    rows = []
    for record in records:
        excess = record[record["chosen"]] / min(record["cpu"], record["vulkan"]) - 1
        times = [f"{record[backend]:.2f}" for backend in ("cpu", "vulkan", "auto")]
        rows.append([record["workload"], record["job"], *times, record["chosen"], f"{excess:.0%}"])
    return markdown(["table", "job", "cpu, s", "vulkan, s", "auto, s", "auto takes", "which is slower by"], rows)


def validation(records: list[Record]) -> str:
    times = {(record["setup"], record["metric"]): record["ms_per_round"] for record in records}
    rows = [
        [setup, metric or "none", f"{ms:.2f}", f"{ms / times[setup, None] - 1:+.0%}" if metric else ""]
        for (setup, metric), ms in times.items()
    ]
    return markdown(["trees", "validation metric", "ms per round", "added"], rows)


def by_tool(records: list[Record]) -> dict[str, Record]:
    return {record["tool"]: record for record in records}


def against_ours(tools: dict[str, Record], record: Record) -> str:
    return f"{record['seconds'] / tools['trainer']['seconds']:.2f}×" if "trainer" in tools else ""


def mebibytes(record: Record, key: str) -> str:
    return f"{record[key] / 2**20:,.0f}" if key in record else ""


def file(records: list[Record]) -> str:
    tools, rows = by_tool(records), []
    for tool, record in tools.items():
        seconds = [f"{value:.2f}" for value in (*record["stages"].values(), record["seconds"])]
        peaks = [mebibytes(record, key) for key in ("peak_host_bytes", "peak_device_bytes")]
        rows.append([tool, *seconds, against_ours(tools, record), *peaks])
    return markdown(
        ["", "read, s", "bin, s", "boost, s", "total, s", "time / trainer's", "host MiB", "device MiB"], rows
    )


def small(records: list[Record]) -> str:
    tools = by_tool(records)
    rows = [[tool, f"{record['seconds']:.3f}", against_ours(tools, record)] for tool, record in tools.items()]
    return markdown(["", "seconds", "time / trainer's"], rows)


def sparse(records: list[Record]) -> str:
    tools, rows = by_tool(records), []
    for tool, record in tools.items():
        times = [f"{record['ms_per_round']:.1f}", f"{record['seconds']:.2f}", against_ours(tools, record)]
        rows.append([tool, *times, mebibytes(record, "peak_host_bytes")])
    return markdown(["", "ms per round", "total, s", "time / trainer's", "host MiB"], rows)


def predict(records: list[Record]) -> str:
    """All tools run the same trees, so their mean scores should agree."""
    rows = []
    for output in ("scores", "contributions"):
        tools = by_tool([record for record in records if record["output"] == output])
        for tool, record in tools.items():
            whole = f"{record['command_seconds']:.2f}" if "command_seconds" in record else ""
            times = [f"{1e6 * record['seconds'] / record['rows']:,.4f}", against_ours(tools, record), whole]
            rows.append([output, tool, f"{record['rows']:,}", *times, f"{record['mean_score']:.5f}"])
    return markdown(["", "", "rows", "µs per row", "time / trainer's", "whole command, s", "mean raw score"], rows)


def large(records: list[Record]) -> str:
    sizes, rows = {record["rows"]: record for record in records}, []
    per_row = {count: 1e6 * record["ms_per_round"] / count for count, record in sizes.items()}
    for count, record in sizes.items():
        times = [
            f"{record['ms_per_round']:.2f}",
            f"{per_row[count]:.3f}",
            f"{per_row[count] / per_row[min(sizes)]:.2f}×",
        ]
        rows.append([f"{count:,}", *times, mebibytes(record, "peak_device_bytes")])
    return markdown(["rows", "ms per round", "ns per row", "per row / the smallest's", "device MiB"], rows)


def devices(records: list[Record]) -> str:
    rows = []
    for setup, record in {record["setup"]: record for record in records}.items():
        one, two = record["whole_ms"], record["ms_per_round"]
        rows.append([setup, f"{one:.2f}", f"{two:.2f}", f"{two / one:.2f}×"])
    return markdown(["trees", "ms per round, one device", "two logical devices", "slowdown"], rows)


def streaming(records: list[Record]) -> str:
    rows = []
    for (count, tool), record in {(record["rows"], record["tool"]): record for record in records}.items():
        times = [f"{record['ms_per_round']:.1f}", f"{record['copy_ms']:.1f}" if record.get("copy_ms") else ""]
        rows.append([f"{count:,}", tool, *times, mebibytes(record, "peak_device_bytes")])
    return markdown(["rows", "", "ms per round", "ms to copy its passes", "device MiB"], rows)


def ranks(records: list[Record]) -> str:
    runs, rows = {(record["tool"], record["setup"], record["ranks"]): record for record in records}, []
    for (tool, setup, count), record in runs.items():
        one = runs.get((tool, setup, 1))
        efficiency = f"{one['ms_per_round'] / record['ms_per_round'] / count:.0%}" if one else ""
        traffic = (
            [f"{record['sent_bytes'] / 1e6:.2f}", f"{record['exchanges']:.0f}"] if "exchanges" in record else ["", ""]
        )
        times = [f"{record['ms_per_round']:.1f}", efficiency]
        rows.append([tool, setup, str(count), *times, mebibytes(record, "peak_host_bytes"), *traffic])
    header = ["", "trees", "ranks", "ms per round", "efficiency", "MiB, largest rank"]
    return markdown([*header, "MB sent per rank and round", "exchanges per round"], rows)


TABLES: dict[str, Callable[[list[Record]], str]] = {
    "real": real,
    "choice": choice,
    "learners": learners,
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


def by_run(records: list[Record]) -> dict[tuple[str, str, float], list[Record]]:
    """Groups the records that can be compared: one benchmark, kind of device and scale."""
    runs: dict[tuple[str, str, float], list[Record]] = {}
    for record in records:
        if "error" not in record:
            runs.setdefault((record["benchmark"], record["on"], record["scale"]), []).append(record)
    return runs


def report(records: list[Record]) -> str:
    parts = [
        f"### {name} ({on}, scale {scale:g})\n\n{TABLES[name](run)}"
        for (name, on, scale), run in by_run(records).items()
    ]
    return "\n\n".join(parts)


def plot(records: list[Record], path: Path) -> None:
    """Each tool's speed relative to the fastest rival, one panel for each run of the rounds benchmark."""
    pyplot = import_module("matplotlib.pyplot")
    runs = {key: run for key, run in by_run(records).items() if key[0] == "rounds"}
    figure, panels = pyplot.subplots(len(runs), figsize=(11, 3.6 * len(runs)), squeeze=False, layout="constrained")
    for panel, ((_, on, _), run) in zip(panels.flat, runs.items(), strict=True):
        cells = {names: cell for names, cell in by_cell(run).items() if speed_up(cell)}
        tools = list(dict.fromkeys(record["tool"] for record in run))
        width = 0.8 / len(tools)
        for place, tool in enumerate(tools):
            speeds = {
                index + (place + 0.5) * width - 0.4: (speed_up(cell) or 0)
                * cell["trainer"]["ms_per_round"]
                / cell[tool]["ms_per_round"]
                for index, cell in enumerate(cells.values())
                if tool in cell
            }
            bars = panel.bar(speeds.keys(), speeds.values(), width, label=tool)
            if tool == "trainer":
                panel.bar_label(bars, fmt="%.1f×", fontsize=8)
        panel.axhline(1, color="grey", linewidth=0.8)
        panel.set_xticks(range(len(cells)), ["\n".join(names) for names in cells], fontsize=8)
        panel.set(title=f"Boosting rounds on the {on.upper()}", ylabel="speed / fastest of the three peers")
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path, dpi=120)
