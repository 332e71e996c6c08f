"""`trainer bin`, and training from the file that it writes."""

import random
import resource

import pytest

TRAIN = {"objective": "binary", "num_iterations": 5, "bagging_fraction": 0.7, "bagging_freq": 1}


@pytest.fixture
def job(trainer):
    rng = random.Random(0)
    count = 600
    x = [rng.random() for _ in range(count)]
    columns = {
        "x": x,
        "shop": rng.choices(["north", "south", None], k=count),
        "w": rng.choices([0, 1, 2.5], k=count),
        "offset": [rng.gauss(0, 0.1) for _ in x],
        "query": [row % 37 for row in range(count)],
        "y": [int(value + rng.gauss(0, 0.3) > 0.5) for value in x],
    }
    trainer.table("train.csv", columns)
    return trainer


@pytest.mark.parametrize(
    ("data", "train"),
    [
        ({"valid": "train.csv"}, {}),
        ({"weight": "w", "init_score": "offset", "valid_fraction": 0.2}, {"max_bin": 400, "min_data_in_bin": 1}),
        ({"group": "query", "valid_fraction": 0.3}, {"objective": "lambdarank"}),
    ],
)
def test_the_file_gives_the_texts_model_and_metrics(job, data, train):
    gates = [{"metric": "l2", "max": 100, "by": "shop", "min_rows": 1}]
    from_text = job.train(data=data, train={**TRAIN, **train}, gates=gates)
    job.run("bin", "config.toml", "-o", "train.tds")
    job.run("train", "config.toml", "--set", "data.train=train.tds")
    for key in ("model_sha256", "data", "metrics", "gates"):
        assert job.json("metrics.json")[key] == from_text[key]


@pytest.mark.parametrize(
    "setting",
    [
        "train.max_bin=63",
        "train.min_data_in_bin=9",
        "train.seed=5",
        "train.objective=regression",
        "data.label=query",
        "data.weight=w",
        "data.ignore=shop",
        "data.valid_fraction=0.5",
    ],
)
def test_a_config_that_disagrees_with_the_file_is_refused(job, setting):
    job.run("bin", job.config(data={"valid_fraction": 0.2}, train=TRAIN), "-o", "train.tds")
    error = job.error("train", "config.toml", "--set", "data.train=train.tds", "--set", setting, code=2)
    assert setting.split("=")[0] in error and "trainer bin" in error


def test_a_damaged_or_newer_file_is_refused(job):
    job.run("bin", job.config(train=TRAIN), "-o", "train.tds")
    whole = job.bytes("train.tds")
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    newer = whole[:8] + b"\x03" + whole[9:]
    for content, cause in (
        (whole[:middle], "damaged"),
        (whole[:9], "damaged"),
        (flipped, "damaged"),
        (newer, "version 3"),
    ):
        config = job.config(data={"train": job.write("bad.tds", content)}, train=TRAIN)
        assert cause in job.error("train", config, code=3)


def test_the_file_is_not_taken_for_text_or_written_over_its_input(job):
    assert "also the input" in job.error("bin", job.config(train=TRAIN), "-o", "train.csv", code=2)
    job.run("bin", "config.toml", "-o", "train.tds")
    assert "only data.train" in job.error("train", "config.toml", "--set", "data.valid=train.tds", code=3)


def test_bins_larger_than_memory_are_built_on_disk(trainer):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    rows = "".join(f"{row % 7},{int(row % 9 == 0)},{row % 3 % 2}\n" for row in range(1000))
    trainer.write("train.csv", "a,flag,y\n" + rows * 2500)
    config = trainer.config(train=TRAIN, device={"threads": 1})
    assert "memory" in trainer.error("train", config, code=1, preexec_fn=cap_memory)
    assert "2500000 training rows" in trainer.run("bin", config, "-o", "/dev/null", preexec_fn=cap_memory).stderr


def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(job):
    job.run("bin", job.config(train=TRAIN), "-o", "train.tds")
    earlier, files = job.bytes("train.tds"), sorted(job.folder.iterdir())
    limit = (4096, 4096)
    job.error(
        "bin",
        "config.toml",
        "-o",
        "train.tds",
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert job.bytes("train.tds") == earlier and sorted(job.folder.iterdir()) == files
