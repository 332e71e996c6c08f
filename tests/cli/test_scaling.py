"""Several MPI ranks, or several devices in one process, give the bytes of one device, and fail as one."""

import gzip
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

# Ranks meet in shared memory, and their launcher on the loopback.
MPIRUN = ["mpirun", "--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--quiet"]
MPI_SETTINGS = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo", "odls_base_sigkill_timeout": "1"}
FEATURES = ["a", "b", "late", "kind", *(f"hot{place}" for place in range(4))]
SHORT = {"num_iterations": 6, "num_leaves": 12, "learning_rate": 0.5, "bin_construct_sample_cnt": 1000}
CASES = {
    "binary": (
        {"label": "flag", "positive": "up", "valid_fraction": 0.2},
        {"objective": "binary", "bagging_fraction": 0.6, "bagging_freq": 1, "is_unbalance": True, "metric": "auc"},
    ),
    "multiclass": ({"label": "class"}, {"objective": "multiclass", "feature_fraction": 0.6}),
    "quantile": ({"weight": "weight"}, {"objective": "quantile", "alpha": 0.8}),
    "quantiles": ({"init_score": "offset"}, {"objective": "quantile", "alpha": [0.2, 0.8]}),
    "goss": ({"init_score": "offset"}, {"objective": "regression", "data_sample_strategy": "goss"}),
    "fine": ({"label": "grade", "weight": "uneven", "init_score": "offset"}, {"objective": "tweedie"}),
    "preset": ({"valid": None}, {"preset": "best", "num_iterations": 3}),
    "bags": ({"test_fraction": 0.1, "target_statistics": "auto"}, {"bags": 2, "refit": True, "num_iterations": 3}),
    "cox": ({"label": "weight", "event": "hot0", "weight": "uneven"}, {"objective": "cox"}),
    "aft": ({"label": "weight", "event": "hot0", "weight": "weight"}, {"objective": "aft"}),
    "labels": ({"label": ["y", "offset"]}, {"objective": "huber"}),
    "shared classes": ({"label": "class"}, {"objective": "multiclass", "multi_strategy": "multi_output_tree"}),
    "shared": ({"label": ["y", "offset"], "weight": "weight"}, {"multi_strategy": "multi_output_tree"}),
    "linear": ({"weight": "weight"}, {"objective": "regression", "linear_tree": True}),
    "ranking": ({"label": "grade", "group": "query", "weight": "weight"}, {"objective": "lambdarank"}),
}


def columns(row_count, seed):
    """The rows drift, so that no rank's own rows would give the schema or the bundles of all."""
    draw = np.random.default_rng(seed)
    place = np.arange(row_count) / row_count
    a, b, noise = draw.random((3, row_count))
    kind = (draw.random(row_count) * (3 + 12 * place)).astype(int)
    hot = draw.integers(0, 30, row_count)
    y = 2 * a + np.sin(7 * b) + kind % 3 + (hot == 1) + noise + place
    return {
        "a": a.round(5),
        "b": (b + place).round(5),
        "late": [None if row == row_count - 2 else round(value, 3) for row, value in enumerate(noise)],
        "kind": [f"kind\n{value}" for value in kind],
        **{f"hot{flag}": ((hot == flag) | ((hot == 9) & (place > 0.9))).astype(int) for flag in range(4)},
        "weight": np.where(hot == 5, 0, (0.1 + 3 * noise * place).round(3)),
        "uneven": np.where((hot == 7) & (place > 0.9), 1e6, 1),
        "offset": (b / 3).round(3),
        "query": draw.integers(0, row_count // 20, row_count),
        "y": y.round(4),
        "flag": np.where(y > 4, "up", "down"),
        "class": np.where((place > 0.95) & (a > 0.5), "rare", np.where(y > 3, "high", "low")),
        "grade": np.clip(y - 1, 0, 4).astype(int),
    }


@pytest.fixture(scope="module")
def tables(module_trainer):
    """The training file is a few times the size at which ranks can divide it."""
    module_trainer.table("train.csv", columns(12000, 1))
    module_trainer.table("valid.csv", columns(600, 2))
    return module_trainer.folder


@pytest.fixture
def configure(trainer, tables):
    def write(case="goss", data=None, train=None, **sections):
        case_data, case_train = CASES[case]
        valid = {} if "valid_fraction" in case_data else {"valid": tables / "valid.csv"}
        data = {"train": tables / "train.csv", "features": FEATURES} | valid | case_data | (data or {})
        return trainer.config(data=data, train=SHORT | case_train | (train or {}), **sections)

    return write


@pytest.fixture
def launch(trainer):
    """Starts a rank for each list of arguments."""
    if shutil.which("mpirun") is None:
        pytest.skip("Open MPI is not installed")

    def start(*ranks):
        command = list(MPIRUN)
        for arguments in ranks:
            command += ["-n", "1", trainer.program, "train", "config.toml", "--threads", "1", *arguments, ":"]
        env = os.environ | {f"OMPI_MCA_{name}": value for name, value in MPI_SETTINGS.items()}
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command[:-1], cwd=trainer.folder, env=env, **streams)

    return start


def finish(process, code=0):
    try:
        log = process.communicate(timeout=300)[1]
    finally:
        process.terminate()
    assert (process.returncode != 0) if code is None else (process.returncode == code), log
    return log


def error_line(log):
    (line,) = [line for line in log.splitlines() if line.startswith("error: ")]
    return line


def outcome(trainer):
    """Takes the model away, so that the next run must write its own."""
    result = trainer.json("metrics.json")
    model = trainer.bytes()
    (trainer.folder / "model.bin").unlink()
    return model, *(result[key] for key in ("history", "metrics", "data", "iterations", "best_iteration"))


def alone(trainer):
    trainer.run("train", "config.toml")
    return outcome(trainer)


def shares(*values):
    return ["--set", f"device.shares={list(values)}"]


@pytest.mark.parametrize("case", CASES)
def test_ranks_give_the_bytes_of_one_process(trainer, configure, launch, case):
    configure(case)
    expected = alone(trainer)
    for parts in ([1], [1, 3], [5, 0, 2] if case in ("binary", "ranking") else [4, 1, 2]):
        log = finish(launch(*[shares(*parts)] * len(parts)))
        assert log.count("wrote ") == 1
        assert trainer.json("metrics.json")["ranks"] == len(parts)
        assert outcome(trainer) == expected


@pytest.mark.parametrize("case", [case for case in CASES if case != "preset"])
def test_two_devices_give_the_bytes_of_one(trainer, configure, vulkan, case):
    configure(case)
    expected = alone(trainer)
    devices = ["--backend", "vulkan", "--device", f"{vulkan['index']},{vulkan['index']}"]
    trainer.run("train", "config.toml", *devices, *shares(1, 2), env={"TRAINER_VULKAN_VALIDATE": "1"})
    assert trainer.json("metrics.json")["devices"] == 2
    assert outcome(trainer) == expected


def test_ranks_may_mix_backends(trainer, configure, launch, vulkan):
    configure("quantile", train={"data_sample_strategy": "goss"})
    expected = alone(trainer)
    finish(launch([], ["--backend", "vulkan"]))
    assert trainer.json("metrics.json")["device"] == f"1 thread (cpu), {vulkan['name']} (vulkan)"
    assert outcome(trainer) == expected


def test_ranks_stop_early_together_and_write_one_report(trainer, configure, launch):
    train = {"num_iterations": 200, "early_stopping_round": 2, "learning_rate": 1.5}
    configure("multiclass", train=train, decision={"calibrate": "isotonic"}, output={"report": "report.html"})
    expected = alone(trainer)
    assert expected[-2] < 200
    (trainer.folder / "report.html").unlink()
    finish(launch(*[shares(0, 1, 1)] * 3))
    assert outcome(trainer) == expected
    assert b"kind" in trainer.bytes("report.html")


def test_ranks_continue_a_model_once_and_judge_it_against_itself(trainer, configure, launch):
    trainer.run("train", configure())
    earlier = trainer.bytes()
    gates = [{"metric": "l2", "baseline": "model.bin", "max_regression": 1e9}]
    configure(
        data={"valid": None, "valid_fraction": 0.2}, train={"input_model": "model.bin", "max_bin": 40}, gates=gates
    )
    expected, verdicts = alone(trainer), trainer.json("metrics.json")["gates"]
    trainer.write("model.bin", earlier)
    finish(launch(["--resume"], ["--resume"]))
    assert trainer.json("metrics.json")["gates"] == verdicts
    finish(launch(["--resume"], ["--resume"]))
    assert outcome(trainer) == expected


def test_ranks_divide_part_files_and_binned_datasets(trainer, configure, launch):
    for part in range(3):
        path = trainer.folder / trainer.table(f"part{part}.csv", columns(900 + 700 * part, part))
        if part != 1:
            path.write_bytes(gzip.compress(path.read_bytes()))
    configure("ranking", data={"train": "part*.csv"})
    expected = alone(trainer)
    trainer.run("bin", "config.toml", "-o", "train.bins")
    for arguments in ([], ["--set", "data.train=train.bins"]):
        finish(launch(*[arguments] * 3))
        assert outcome(trainer) == expected


def test_bad_input_on_one_rank_ends_all_with_one_message(trainer, configure, launch):
    table = columns(12000, 1)
    table["offset"] = [*table["offset"][:-1], "much"]
    configure(data={"train": trainer.table("train.csv", table)})
    expected = trainer.error("train", "config.toml", code=3).removeprefix("error: ")
    line = error_line(finish(launch([], [], []), code=3))
    assert line.startswith("error: rank 2 on ")
    assert line.endswith(expected)
    assert not (trainer.folder / "model.bin").exists()


@pytest.mark.parametrize(
    ("ranks", "code", "words"),
    [
        ([["--set", "train.lambda_l2=1"], ["--set", "train.lambda_l2=2"]], 3, "differ in train.lambda_l2"),
        ([shares(1, 1, 1)] * 2, 2, "device.shares has 3 entries, but there are 2 ranks"),
        ([["--set", "data.train=-"]] * 2, 2, "standard input is a stream"),
    ],
    ids=["settings", "shares", "stream"],
)
def test_jobs_that_ranks_cannot_share_are_refused(configure, launch, ranks, code, words):
    configure()
    assert words in error_line(finish(launch(*ranks), code=code))


def ranks_of(launcher):
    children = subprocess.run(["pgrep", "--parent", str(launcher.pid)], capture_output=True, check=True)
    return sorted(map(int, children.stdout.split()))


def test_a_killed_rank_leaves_no_hang_and_any_number_of_ranks_resumes(trainer, configure, launch):
    train = {"learning_rate": 0.01, "bagging_fraction": 0.5, "bagging_freq": 1, "num_iterations": 1000000}
    configure("ranking", train=train, output={"checkpoint_every": 5})
    launcher = launch([], [], [])
    while launcher.poll() is None and not (trainer.folder / "model.bin.checkpoint").exists():
        time.sleep(0.002)
    ranks = ranks_of(launcher)
    assert len(ranks) == 3
    os.kill(ranks[-1], signal.SIGKILL)
    finish(launcher, code=None)

    # The launcher may end rank 0 before it reports how many rounds it saved, so a short run finds out.
    configure("ranking", train=train | {"max_seconds": 0.05})
    finish(launch(*[["--resume"]] * 4))
    assert trainer.json("metrics.json")["resumed_from"] >= 5
    saved = trainer.json("metrics.json")["iterations"]

    configure("ranking", train=train | {"num_iterations": saved + 5})
    finish(launch(["--resume"], ["--resume"]))
    assert trainer.json("metrics.json")["resumed_from"] == saved
    assert outcome(trainer) == alone(trainer)
