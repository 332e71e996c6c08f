"""However a run ends, --resume gives the bytes of one that was never interrupted."""

import resource
import signal
import subprocess
import time

import pytest
from loop_tables import noisy_columns, write_noisy

DATA = {"valid": "valid.csv"}
TRAIN = {"bagging_fraction": 0.7, "bagging_freq": 3, "early_stopping_round": 8, "num_leaves": 8, "num_iterations": 300}
DART = {"boosting": "dart", "drop_rate": 0.4}
ENDLESS = {"num_iterations": 1000000, "num_leaves": 4}


def outcome(trainer):
    result = trainer.json("metrics.json")
    return trainer.bytes(), result["history"], result["metrics"], result["best_iteration"], result["iterations"]


def uninterrupted(trainer, train):
    trainer.train(data=DATA, train=train)
    expected = outcome(trainer)
    (trainer.folder / "model.bin").unlink()
    return expected


def start(trainer, *arguments):
    command = [trainer.program, "train", "config.toml", *arguments]
    return subprocess.Popen(command, cwd=trainer.folder, stderr=subprocess.PIPE, text=True)


def wait_for_new_checkpoint(trainer, process):
    path = trainer.folder / "model.bin.checkpoint"
    size = path.stat().st_size if path.exists() else 0
    while process.poll() is None and not (path.exists() and path.stat().st_size > size):
        time.sleep(0.0005)


def test_killed_runs_resume_on_either_backend(trainer, backend):
    write_noisy(trainer)
    train = TRAIN | {"learning_rate": 0.04}
    expected = uninterrupted(trainer, train)
    assert 100 < expected[-1] < 300
    trainer.config(data=DATA, train=train, output={"checkpoint_every": 1})
    codes = []
    for attempt in range(8):
        # The cap leaves rounds for the later attempts, however late a kill comes.
        cap = f"--set=train.num_iterations={12 * (attempt + 1)}"
        with start(trainer, "--resume", cap, "--backend", backend if attempt % 4 == 1 else "cpu") as process:
            wait_for_new_checkpoint(trainer, process)
            time.sleep(attempt * 0.0003)
            process.kill()
        codes.append(process.returncode)
    assert -signal.SIGKILL in codes
    assert set(codes) <= {0, -signal.SIGKILL}
    trainer.run("train", "config.toml", "--resume")
    assert trainer.json("metrics.json")["resumed_from"] >= 8
    assert outcome(trainer) == expected


@pytest.mark.parametrize(
    ("more", "backend"),
    [
        ({}, "cpu"),
        (DART, "cpu"),
        (DART, "vulkan"),
        ({"boosting": "rf"}, "cpu"),
        ({"objective": "regression_l1"}, "cpu"),
    ],
    ids=["gbdt", "dart", "dart-vulkan", "rf", "l1"],
    indirect=["backend"],
)
def test_a_finished_run_extends_and_shortens(trainer, backend, more):
    write_noisy(trainer)
    short, long = (TRAIN | more | {"num_iterations": count} for count in (7, 14))
    expected_short, expected_long = uninterrupted(trainer, short), uninterrupted(trainer, long)
    assert trainer.train("--resume", data=DATA, train=short)["resumed_from"] == 0
    assert trainer.train("--resume", data=DATA, train=long, device={"backend": backend})["resumed_from"] == 7
    assert outcome(trainer) == expected_long
    checkpoint = trainer.bytes("model.bin.checkpoint")
    trainer.train("--resume", data=DATA, train=short)
    assert outcome(trainer) == expected_short
    assert trainer.bytes("model.bin.checkpoint") == checkpoint


def check_extends(trainer, least_rounds):
    """Resumes to a few rounds past the checkpoint."""
    saved = trainer.train("--resume", data=DATA, train=ENDLESS | {"max_seconds": 1e-9})["resumed_from"]
    assert saved >= least_rounds
    train = ENDLESS | {"num_iterations": saved + 3}
    trainer.train("--resume", data=DATA, train=train)
    assert outcome(trainer) == uninterrupted(trainer, train)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_checkpoint(trainer, number):
    write_noisy(trainer)
    trainer.config(data=DATA, train=ENDLESS, output={"checkpoint_every": 400})
    # A shell starts background jobs with SIGINT ignored, and children inherit that.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with start(trainer) as process:
        signal.signal(signal.SIGINT, earlier)
        wait_for_new_checkpoint(trainer, process)
        process.send_signal(number)
        log = process.communicate()[1]
    assert process.returncode == 128 + number
    assert f"stopped by {number.name}" in log
    assert not (trainer.folder / "model.bin").exists()
    check_extends(trainer, int(log.split(" rounds are saved")[0].split()[-1]))


def test_max_seconds_saves_what_there_is(trainer):
    write_noisy(trainer)
    result = trainer.train(data=DATA, train=ENDLESS | {"max_seconds": 0.1})
    assert 1 <= result["iterations"] < ENDLESS["num_iterations"]
    assert len(trainer.predictions("valid.csv")) == 500
    check_extends(trainer, result["iterations"])


@pytest.mark.usefixtures("vulkan")
def test_a_lost_device_leaves_a_checkpoint(trainer):
    write_noisy(trainer)
    config = trainer.config(data=DATA, train=ENDLESS, device={"backend": "vulkan"})
    error = trainer.error("train", config, code=4, env={"TRAINER_LOSE_DEVICE_AFTER": "60"})
    assert "lost" in error
    check_extends(trainer, int(error.split(" rounds are saved")[0].split()[-1]))


def test_a_checkpoint_that_cannot_be_written_ends_the_run_and_spares_the_last(trainer):
    write_noisy(trainer)
    trainer.train(data=DATA, train=ENDLESS | {"num_iterations": 10}, output={"checkpoint_every": 5})
    checkpoint = trainer.bytes("model.bin.checkpoint")
    limit = (len(checkpoint), len(checkpoint))
    arguments = ["train", "config.toml", "--resume", "--set=train.num_iterations=1000000"]
    error = trainer.error(*arguments, code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert "model.bin.checkpoint" in error
    assert trainer.bytes("model.bin.checkpoint") == checkpoint
    assert not list(trainer.folder.glob(".*"))


def test_resume_refuses_what_has_changed(trainer):
    write_noisy(trainer)
    trainer.train("--set", "train.max_seconds=1e-9", data=DATA, train=TRAIN)
    checkpoint = trainer.bytes("model.bin.checkpoint")

    def refusal(*settings, code):
        return trainer.error("train", "config.toml", "--resume", *(f"--set={item}" for item in settings), code=code)

    assert "num_leaves was 8 and is now 9" in refusal("train.num_leaves=9", code=2)
    assert "max_bin was 255" in refusal("train.max_bin=20", code=2)
    assert "early_stopping_round was 8" in refusal("train.early_stopping_round=9", code=2)
    assert "metric" in refusal("train.metric=l1", code=2)
    columns = noisy_columns(1200, 1)
    columns["y"][700] += 0.001
    trainer.table("other.csv", columns)
    assert "set train has changed" in refusal("data.train=other.csv", code=3)
    assert "set valid has changed" in refusal("data.valid=other.csv", code=3)
    assert trainer.bytes("model.bin.checkpoint") == checkpoint

    (trainer.folder / "model.bin.checkpoint").write_bytes(checkpoint[:-100])
    assert "damaged" in refusal(code=3)


@pytest.mark.parametrize(
    ("setting", "why"),
    [("data.train=other.csv", "set train has changed"), ("train.num_leaves=9", "num_leaves was 8 and is now 9")],
)
@pytest.mark.parametrize("rounds", [[12], [300], [12, 6]], ids=["whole", "stopped early", "shortened"])
def test_after_a_finished_run_the_next_job_starts_afresh(trainer, setting, why, rounds):
    write_noisy(trainer)
    trainer.table("other.csv", noisy_columns(1200, 5))
    train = TRAIN | {"num_iterations": rounds[-1], "learning_rate": 0.5}
    trainer.train("--set", setting, data=DATA, train=train)
    expected = outcome(trainer)
    for count in rounds:
        trainer.run("train", "config.toml", "--resume", f"--set=train.num_iterations={count}")
    log = trainer.run("train", "config.toml", "--resume", "--strict", "--set", setting).stderr
    assert why in log and "starts afresh" in log
    assert outcome(trainer) == expected
