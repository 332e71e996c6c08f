"""LibSVM tables: what an absent entry means, and that cost follows the entries."""

import lightgbm
import numpy as np
import pytest
import scipy.sparse


def write_rows(trainer, name, matrix, labels):
    rows = [" ".join(f"{index}:{value}" for index, value in zip(row.indices, row.data, strict=True)) for row in matrix]
    trainer.write(name, "".join(f"{label} {row}\n" for label, row in zip(labels, rows, strict=True)))


def spread_rows(width, seed=0):
    """700 rows over 60 indices that lie far apart."""
    draw = np.random.default_rng(seed)
    values = (draw.random((700, 60)) * (draw.random((700, 60)) < 0.2)).round(2)
    rows, places = values.nonzero()
    matrix = scipy.sparse.csr_matrix((values[rows, places], (rows, places * ((width - 1) // 59))))
    return matrix, (values[:, :8] @ np.arange(8) + 3 * values[:, 59]).round(3)


def test_declaring_zero_missing_reaches_absent_entries(trainer):
    matrix, labels = spread_rows(60)
    matrix.data -= 0.505
    write_rows(trainer, "train.svm", matrix, labels)
    dense = {f"f{place}": np.where(column == 0, None, column) for place, column in enumerate(matrix.toarray().T)}
    trainer.table("train.csv", dense | {"y": labels})
    trainer.train(train={"num_iterations": 8})
    expected = trainer.predictions("train.csv")
    assert trainer.predictions("train.svm") != expected
    assert trainer.predictions("train.svm", "--set", "data.missing=0") == expected
    trainer.train(data={"train": "train.svm", "missing": "0"}, train={"num_iterations": 8})
    assert trainer.predictions("train.svm") == expected


def test_indices_that_never_occur_cost_nothing_and_keep_their_places_in_the_export(trainer):
    results = []
    for width in (60, 999_990, 9000):
        matrix, labels = spread_rows(width)
        write_rows(trainer, "train.svm", matrix, labels)
        trainer.train("--strict", data={"train": "train.svm"}, train={"num_iterations": 8})
        results.append((trainer.predictions("train.svm"), len(trainer.bytes()) // 2000))
    assert results[0][0] == results[1][0] == results[2][0] and results[1][1] <= results[0][1] + 1
    trainer.run("export", "model.bin", "--format", "lightgbm", "-o", "model.txt")
    booster = lightgbm.Booster(model_file=trainer.folder / "model.txt")
    assert booster.predict(matrix, num_threads=1) == pytest.approx(results[0][0], abs=1e-9)


def test_a_continued_model_takes_up_new_indices_and_is_its_own_baseline(trainer):
    matrix, labels = spread_rows(200_000)
    write_rows(trainer, "old.svm", matrix[:, :100_000], labels)
    write_rows(trainer, "new.svm", matrix, labels)
    trainer.train(data={"train": "old.svm", "valid": "new.svm"}, train={"num_iterations": 30})
    before = trainer.json("metrics.json")["metrics"]["valid"]["l2"]
    data, train = {"train": "new.svm", "valid": "new.svm"}, {"num_iterations": 30, "input_model": "model.bin"}
    (gate,) = trainer.train(data=data, train=train, gates=[{"metric": "l2", "baseline": "model.bin"}])["gates"]
    assert gate["baseline_value"] == pytest.approx(before, rel=1e-12)
    assert trainer.inspect()["features"][-1]["splits"] > 0
    assert np.mean((trainer.predictions("new.svm") - labels) ** 2) == pytest.approx(gate["value"], rel=1e-5)


@pytest.mark.parametrize(
    ("ending", "key"), [("weight", "data.weight"), ("query", "data.group"), ("init", "data.init_score")]
)
def test_a_file_that_lightgbm_would_read_beside_the_table_is_named(trainer, ending, key):
    write_rows(trainer, "train.svm", *spread_rows(60))
    trainer.write(f"train.svm.{ending}", "1\n")
    (warning,) = trainer.train(data={"train": "train.svm"}, train={"num_iterations": 1})["warnings"]
    assert f"train.svm.{ending}" in warning and key in warning
    assert key in trainer.error("eval", "model.bin", "train.svm", "--strict", code=3)


def test_sparse_rows_score_as_the_same_rows_written_in_full(trainer, backend):
    matrix, labels = spread_rows(60)
    labels = np.where(np.arange(700) % 9 == 5, np.nan, labels)
    matrix, labels = scipy.sparse.vstack([matrix] * 7).tocsr(), np.tile(labels, 7)  # more than one batch of them
    write_rows(trainer, "train.svm", matrix, labels)
    trainer.table(
        "full.csv", {f"f{place}": cells for place, cells in enumerate(matrix.toarray().T)} | {"label": labels}
    )
    data = {"train": "train.svm", "drop_unlabelled": True, "categorical": "f3"}
    trainer.train(data=data, train={"num_iterations": 3, "num_leaves": 8})
    for command in (["predict", "--leaf", "--contrib"], ["eval", "--config", "config.toml"], ["drift"]):
        if backend == "vulkan" and command[0] != "eval":
            continue
        sparse, full = (
            trainer.run(*command, "model.bin", name, "--backend", backend) for name in ("train.svm", "full.csv")
        )
        assert sparse.stdout == full.stdout


def test_a_lightgbm_model_reads_the_libsvm_file_that_it_was_trained_on(trainer):
    matrix, labels = spread_rows(60)
    write_rows(trainer, "train.svm", matrix, labels)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(trainer.folder / "train.svm"), 4)
    booster.save_model(trainer.folder / "theirs")
    trainer.run("import", "theirs", "-o", "model.bin")
    assert trainer.predictions("train.svm", "--strict") == pytest.approx(booster.predict(matrix), abs=1e-9)
