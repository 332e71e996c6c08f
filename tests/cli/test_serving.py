"""`predict` on a pipe that stays open, and past rows that it cannot read."""

import csv
import io
import json
import os
import select
import subprocess
from contextlib import contextmanager

import pandas as pd
import pytest

ROWS = [("0.1", "north"), ("0.9", "south"), ("", ""), ("0.6", "two\nlines"), ("0.4", "Zürich")]


@pytest.fixture(scope="module")
def job(module_trainer):
    a = [row % 100 / 100 for row in range(600)]
    region = ["north", "south", "Zürich"] * 200
    module_trainer.table(
        "train.csv", {"a": a, "region": region, "y": [x + len(r) for x, r in zip(a, region, strict=True)]}
    )
    module_trainer.train(train={"num_iterations": 10})
    return module_trainer


@pytest.fixture(scope="module")
def wanted(job):
    return job.predict(job.table("rows.csv", dict(zip(("a", "region"), zip(*ROWS, strict=True), strict=True))))[
        "prediction"
    ]


@contextmanager
def served(job, *flags):
    """Gives a function that sends bytes, and returns that many lines of answer."""
    command = [job.program, "predict", "model.bin", "-", "--quiet", *flags]
    with subprocess.Popen(command, cwd=job.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:

        def ask(data, line_count=1):
            child.stdin.write(data)
            answer = b""
            while answer.count(b"\n") < line_count:
                assert select.select([child.stdout], [], [], 60)[0], "no answer came"
                answer += (more := os.read(child.stdout.fileno(), 1 << 16))
                assert more, "the program has ended"
            return answer.decode().splitlines()

        yield ask
        child.stdin.close()
        assert child.stdout.read() == b""
    assert child.returncode == 0


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "windows-1252")])
def test_each_csv_line_is_answered_before_the_next_is_sent(job, wanted, ending, encoding):
    with served(job, "--set", f"data.encoding={encoding}") as ask:
        assert ask(f"a,region{ending}".encode()) == ["prediction"]
        for (a, region), prediction in zip(ROWS, wanted, strict=True):
            assert ask(f'{a},"{region}"{ending}'.encode(encoding)) == [prediction]


def test_a_row_that_is_half_sent_holds_up_no_other(job, wanted):
    with served(job) as ask:
        assert ask(b"a,region\n0.1,north\n0.9,so", 2) == ["prediction", wanted[0]]
        assert ask(b'uth\n\n0.6,"two\n') == [wanted[1]]
        assert ask(b'lines"\n') == [wanted[3]]
        assert ask(b"0.1,north\n" * 3000, 3000) == [wanted[0]] * 3000


def test_each_json_line_is_answered_and_a_bad_one_ends_nothing(job, wanted):
    with served(job, "--output-format", "jsonl", "--on-error", "row") as ask:
        for (a, region), prediction in zip(ROWS, wanted, strict=True):
            line = json.dumps({"a": float(a) if a else None, "region": region}) + "\n"
            assert json.loads(*ask(line.encode())) == {"prediction": float(prediction), "error": None}
        for line, cause in [
            (b'{"a": \n', "not one JSON object"),
            (b'{"a": [1]}\n', "nested"),
            (b'{"a": "x"}\n', '"x"'),
        ]:
            answer = json.loads(*ask(line))
            assert answer["prediction"] is None and cause in answer["error"]


def test_bad_rows_get_their_messages_and_the_others_their_predictions(job, wanted):
    bad = {700: (b"many,north", '"many" is not a number'), 701: (b"1,2,3", "has 4 cells"), 7999: (b"1,\xff", "UTF-8")}
    lines = [b"%d," % row + bad.get(row, (b"0.9,south",))[0] for row in range(8000)]
    job.write("bad.csv", b"\n".join([b"id,a,region", *lines, b""]))
    flags = ["predict", "model.bin", "bad.csv", "--keep", "id", "--raw"]
    job.error(*flags, code=3)
    result = job.run(*flags, "--on-error", "row")
    assert "3 of 8000 rows have no prediction" in result.stderr
    header, *rows = csv.reader(io.StringIO(result.stdout))
    assert header == ["id", "prediction", "raw", "error"] and len(rows) == 8000
    for number, row in enumerate(rows):
        if number in bad:
            assert row[1:3] == ["", ""] and f"line {number + 2}" in row[3] and bad[number][1] in row[3]
        else:
            assert row == [str(number), wanted[1], wanted[1], ""]
    assert rows[700][0] == "700"
    job.error(*flags, "--on-error", "row", "--strict", code=3)


def test_a_bad_cell_of_a_typed_or_sparse_table_costs_only_its_row(job, wanted, trainer):
    pd.DataFrame({"a": ["0.1", "x", "0.9"], "region": ["north", "north", "south"]}).to_parquet(
        job.folder / "rows.parquet"
    )
    job.run("predict", "model.bin", "rows.parquet", "--on-error", "row", "-o", "out.parquet")
    out = pd.read_parquet(job.folder / "out.parquet")
    assert out.prediction[[0, 2]].tolist() == [float(cell) for cell in wanted[:2]]
    assert out.prediction.isna().tolist() == out.error.notna().tolist() == [False, True, False]

    trainer.write("train.csv", "".join(f"{row % 7 + 0.5} 1:{row % 7} 2:{row % 3}\n" for row in range(200)))
    trainer.train(data={"label": None}, train={"num_iterations": 5})
    sound = trainer.predict(trainer.write("good.svm", "0 1:6\n0 2:1\n0 1:3\n"))["prediction"]
    found = trainer.predict(trainer.write("bad.svm", "0 1:6\n0 1:x\n0 2:1\n0 1:1 1:2\n0 1:3\n"), "--on-error", "row")
    assert found["prediction"] == [sound[0], "", sound[1], "", sound[2]]
