"""What predict writes, and how it streams."""

import contextlib
import csv
import os
import subprocess
import threading

import numpy as np
import pytest
from model_sets import distance, made_columns, made_set, numbers


@pytest.fixture(scope="module")
def binary(module_trainer):
    made_set(module_trainer, "binary").fit(module_trainer, num_iterations=3)
    return module_trainer


def warnings(result):
    return [line for line in result.stderr.splitlines() if line.startswith("warning: ")]


def test_flags_combine_in_the_documented_order(binary):
    table = binary.predict("valid.csv", "--contrib", "--leaf", "--raw", "--keep", "kind,a")
    assert list(table) == [
        "kind", "a", "prediction", "raw", "leaf_0", "leaf_1", "leaf_2",
        "contrib_a", "contrib_b", "contrib_count", "contrib_kind", "bias",
    ]  # fmt: skip
    rows = list(csv.DictReader((binary.folder / "valid.csv").read_text().splitlines()))
    assert all(table[name] == [row[name] for row in rows] for name in ("kind", "a"))
    assert distance(numbers(table, "prediction"), 1 / (1 + np.exp(-numbers(table, "raw")))) < 1e-15
    assert table["prediction"] == binary.predict("valid.csv")["prediction"]


def test_multiclass_columns_repeat_for_each_class(trainer):
    trainer.table("train.csv", {"x": range(90), "y": ["low"] * 30 + ["mid"] * 30 + ["top"] * 30})
    trainer.train(train={"num_iterations": 2})
    table = trainer.predict("train.csv", "--raw", "--contrib")
    assert list(table) == [
        "prediction", "p_low", "p_mid", "p_top", "raw:low", "raw:mid", "raw:top",
        "contrib_x:low", "bias:low", "contrib_x:mid", "bias:mid", "contrib_x:top", "bias:top",
    ]  # fmt: skip
    assert table["prediction"][::44] == ["low", "mid", "top"]


def test_init_score_joins_the_raw_score_and_the_bias(trainer):
    columns = made_columns("poisson", 300, 1)
    trainer.table("train.csv", columns)
    trainer.train(data={"init_score": "a"}, train={"objective": "poisson", "num_iterations": 3})
    full, bare = (trainer.predict("train.csv", "--raw", "--contrib", *more) for more in ([], ["--no-init-score"]))
    for name in ("raw", "bias"):
        assert distance(numbers(full, name) - numbers(bare, name), columns["a"]) < 1e-12


@pytest.mark.usefixtures("vulkan")
def test_device_without_float64_explains_in_float32_and_says_so(binary):
    arguments = ("predict", "model.bin", "valid.csv", "--contrib", "--backend")
    exact, narrow = (binary.run(*arguments, name, env={"TRAINER_VULKAN_BASELINE": "1"}) for name in ("cpu", "vulkan"))
    assert "no float64" in narrow.stderr
    found, expected = (np.loadtxt(run.stdout.splitlines()[1:], delimiter=",") for run in (narrow, exact))
    assert 0 < distance(found, expected) < 1e-4


def test_header_alone_gives_a_header(binary, backend):
    result = binary.run("predict", "model.bin", "-", "--raw", "--backend", backend, input="a,b,count,kind\n")
    assert result.stdout == "prediction,raw\n"


def test_bad_row_leaves_the_previous_output(binary):
    (binary.folder / "out.csv").write_text("before")
    text = (binary.folder / "valid.csv").read_text() + "1,2,three,k1,0\n"
    assert "three" in binary.error("predict", "model.bin", "-", "-o", "out.csv", input=text, code=3)
    assert binary.bytes("out.csv") == b"before"


def test_formulas_stay_text_and_numbers_stay_numbers(trainer):
    classes = ["=1+1", "<script>", "@x"]
    trainer.table("train.csv", {"=1+1": range(-45, 45), "note": ["+A1", "a;=1", "-"] * 30, "y": np.repeat(classes, 30)})
    trainer.train(data={"ignore": ["note"]}, train={"num_iterations": 2})
    arguments = ("train.csv", "--keep", "=1+1,note", "--contrib")
    table = trainer.predict(*arguments)
    assert table["'=1+1"][0] == "-45"
    assert table["note"][:3] == ["'+A1", "a;=1", "-"]
    assert set(table["prediction"]) == {"'=1+1", "<script>", "'@x"}
    assert "contrib_=1+1:<script>" in table
    result = trainer.run("predict", "model.bin", *arguments)
    assert len(warnings(result)) == 1 and '"a;=1"' in result.stdout

    assert set(trainer.predict(*arguments, "--verbatim")["prediction"]) == set(classes)
    assert not warnings(trainer.run("predict", "model.bin", *arguments, "--verbatim"))


@pytest.mark.parametrize(("column", "cell", "words"), [("a", None, "is missing"), ("kind", "new", "unseen")])
def test_drift_is_warned_of(binary, column, cell, words):
    columns = made_columns("binary", 200, 3)
    assert not warnings(binary.run("predict", "model.bin", binary.table("rows.csv", columns)))
    binary.table("rows.csv", columns | {column: [cell] * 120 + list(columns[column][120:])})
    (line,) = warnings(binary.run("predict", "model.bin", "rows.csv"))
    assert f'"{column}"' in line and words in line and "60.0%" in line
    binary.error("predict", "model.bin", "rows.csv", "--strict", "-o", "drifted.csv", code=3)
    assert not (binary.folder / "drifted.csv").exists()


def test_endless_input_is_answered_as_it_comes_until_the_reader_leaves(binary):
    header, rows = binary.bytes("valid.csv").split(b"\n", 1)
    expected = binary.run("predict", "model.bin", "valid.csv").stdout.encode()
    reading, writing = os.pipe()

    def feed():
        with contextlib.suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(header + b"\n")
            while True:
                pipe.write(rows)

    command = [binary.program, "predict", binary.folder / "model.bin", "-", "--threads", "2"]
    with subprocess.Popen(command, stdin=reading, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        os.close(reading)
        threading.Thread(target=feed, daemon=True).start()
        assert child.stdout.read(len(expected)) == expected
        child.stdout.close()
        assert b"Broken pipe" in child.stderr.read()
    assert child.returncode == 1


def test_fixture_of_format_1_still_predicts_the_same(trainer, root, backend):
    folder = root / "tests" / "model" / "fixtures"
    flags = ["--keep", "a,b,count,kind", "--raw", "--leaf", "--backend", backend]
    result = trainer.run("predict", folder / "format-1.bin", folder / "format-1.csv", *flags)
    assert result.stdout == (folder / "format-1.csv").read_text()
