"""train.input_model on rows that the old model's bins know nothing of."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

NEW = {"train": "new.csv", "valid": "new.csv"}
MORE = {"input_model": "old.bin", "metric": "rmse", "num_iterations": 60, "num_leaves": 8, "learning_rate": 0.3}


def write_days(trainer):
    """The new rows have later days, new shops, missing cells, and numbers in a column that was empty."""
    draw = np.random.default_rng(0)
    day, b, c = draw.random((3, 900))
    shop, gap = draw.integers(0, 6, 900), draw.random(900) < 0.3
    old = {"day": day, "b": b, "shop": np.array(list("abc"))[shop % 3], "c": [None] * 900, "y": 10 * day + 5 * b}
    trainer.table("train.csv", old)
    labels = 10 * (day + 1) + np.where(gap, 20, 5 * b) + 6 * (shop == 4) + 4 * (c > 0.5)
    shops = np.array(list("abcdef"))[shop]
    trainer.table("new.csv", {"day": day + 1, "b": np.where(gap, None, b), "shop": shops, "c": c, "y": labels})
    trainer.train(output={"model": "old.bin"}, train={"num_iterations": 20})
    return labels


def rmse(trainer, labels):
    return np.sqrt(np.mean((trainer.predictions("new.csv") - labels) ** 2))


def test_a_continued_model_learns_new_values_categories_and_gaps(trainer, backend):
    labels = write_days(trainer)
    result = trainer.train("--strict", data=NEW, train=MORE)
    assert rmse(trainer, labels) == pytest.approx(result["metrics"]["valid"]["rmse"], rel=1e-5)
    assert rmse(trainer, labels) < 0.5
    old, both = (trainer.predict("new.csv", "--leaf", model=name) for name in ("old.bin", "model.bin"))
    assert all(both[name] == old[name] for name in old if name != "prediction")
    if backend == "vulkan":
        trainer.train(data=NEW, train=MORE, device={"backend": backend}, output={"model": "again.bin"})
        assert trainer.bytes("again.bin") == trainer.bytes()


def test_a_binned_dataset_continues_as_its_table_does(trainer):
    write_days(trainer)
    for table, at_binning in [("new.csv", []), ("train.csv", ["--unset", "train.input_model"])]:
        fraction = 0 if at_binning else 0.2
        trainer.train(data={"train": table, "valid_fraction": fraction}, train=MORE | {"num_iterations": 5})
        expected = trainer.bytes()
        trainer.run("bin", "config.toml", "-o", "rows.tds", *at_binning)
        trainer.run("train", "config.toml", "--set", "data.train=rows.tds")
        assert trainer.bytes() == expected
    coarse = ["config.toml", "--set", "train.max_bin=7"]
    trainer.run("bin", *coarse, "-o", "rows.tds", "--unset", "train.input_model")
    assert "trainer bin" in trainer.error("train", *coarse, "--set", "data.train=rows.tds", code=2)


def test_an_imported_model_is_continued(trainer):
    labels = write_days(trainer)
    frame = pd.read_csv(trainer.folder / "train.csv").astype({"shop": "category"})
    rows = lightgbm.Dataset(frame.drop(columns="y"), frame["y"])
    lightgbm.train({"verbose": -1, "num_threads": 1}, rows, 10).save_model(trainer.folder / "theirs")
    trainer.run("import", "theirs", "-o", "old.bin")
    result = trainer.train(data=NEW, train=MORE)
    assert rmse(trainer, labels) == pytest.approx(result["metrics"]["valid"]["rmse"], rel=1e-5)
    assert rmse(trainer, labels) < 0.5


def test_the_quantile_and_the_missing_marks_of_the_old_model_hold(trainer):
    x, y = np.random.default_rng(0).random((2, 2000))
    trainer.table("train.csv", {"x": np.where(x < 0.1, "gone", x), "z": np.where(x > 0.9, "lost", x // 0.3), "y": y})
    few = {"num_iterations": 30, "num_leaves": 2}
    trainer.train(data={"missing": ["gone", "lost"]}, train={"objective": "quantile", "alpha": 0.2, **few})
    trainer.train(data={"missing": "-9"}, train={"input_model": "model.bin", **few})
    assert np.mean(y < trainer.predictions("train.csv")) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("more", [{}, {"boosting": "dart"}, {"early_stopping_round": 2, "learning_rate": 1.5}], ids=str)
def test_a_retry_that_continues_its_own_output_adds_the_rounds_once(trainer, more):
    write_days(trainer)
    train = MORE | {"num_iterations": 12} | more
    trainer.train(data=NEW, train=train)
    expected = trainer.bytes()
    trainer.write("model.bin", trainer.bytes("old.bin"))
    command = ["train", "config.toml", "--resume", "--set", "train.input_model=model.bin"]
    trainer.run(*command, "--set", "train.max_seconds=1e-9")
    for _ in range(2):
        trainer.run(*command)
        assert trainer.bytes() == expected

    next_day = ["--set", "data.train=train.csv"]
    trainer.run(
        "train", "config.toml", "--set", "train.input_model=model.bin", "--set", "output.model=b.bin", *next_day
    )
    for _ in range(2):
        trainer.run(*command, *next_day)
        assert trainer.bytes() == trainer.bytes("b.bin")
