"""JSON lines and xlsx give the model and predictions of the same rows in CSV."""

import datetime
import gzip
import io
import json
import math

import openpyxl
import pytest

TRAIN = {"objective": "regression", "num_iterations": 5}
START = datetime.datetime(2024, 1, 1)
ROWS = [
    {
        "y": row % 7 / 3 + row % 3 + row % 2 + row // 100 + (row % 5 > 2),
        "x": None if row % 11 == 0 else row % 7 / 8,
        "city": ["Köln", 'a "b", c', "NA"][row % 3],
        "flag": row % 2 == 0,
        "at": START + datetime.timedelta(hours=13 * row),
        "late": row % 5 if row > 40 else None,
    }
    for row in range(400)
]


@pytest.fixture(scope="module")
def clean(module_trainer):
    module_trainer.table("train.csv", {name: [row[name] for row in ROWS] for name in ROWS[0]})
    module_trainer.train(train=TRAIN)
    return module_trainer.folder / "model.bin", module_trainer.predictions("train.csv")


def lines(rows, ending="\n", **options):
    return "".join(json.dumps(row, default=str, **options) + ending for row in rows)


def without_nulls(rows):
    return [rows[0]] + [{key: value for key, value in row.items() if value is not None} for row in rows[1:]]


def workbook(rows, *, title=False, corner=(1, 1), epoch=None):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    book.active.sheet_state = "hidden"
    sheet = book.create_sheet("Sales")
    book.create_sheet("Notes").append(["y", "z"])
    book.active = 1
    table = ([["Sales by day"], []] if title else []) + [list(rows[0]), *(row.values() for row in rows)]
    for line, cells in enumerate(table, corner[0]):
        for column, cell in enumerate(cells, corner[1]):
            sheet.cell(line, column, cell)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


FILES = {
    "t.jsonl": lambda: lines(ROWS),
    "unnamed": lambda: "\ufeff" + lines(ROWS, "\r\n\n", ensure_ascii=False).rstrip(),
    "absent keys.ndjson": lambda: lines(without_nulls(ROWS)),
    "nan.jsonl": lambda: lines([{**row, "x": math.nan if row["x"] is None else row["x"]} for row in ROWS]),
    "t.jsonl.gz": lambda: gzip.compress(lines(ROWS).encode("utf-16")),
    "t.xlsx": lambda: workbook(ROWS),
    "title.xlsx": lambda: workbook(ROWS, title=True, corner=(3, 4)),
    "1904.xlsx": lambda: workbook(ROWS, epoch=openpyxl.utils.datetime.MAC_EPOCH),
}


@pytest.mark.parametrize("name", FILES)
def test_the_same_rows_give_the_same_model_and_predictions(trainer, clean, name):
    model, predictions = clean
    trainer.write(name, FILES[name]())
    assert trainer.predictions(name, model=model) == predictions
    piped = trainer.run("predict", model, "-", input=trainer.bytes(name), text=False).stdout
    assert [float(line) for line in piped.split()[1:]] == predictions
    trainer.train(data={"train": name}, train=TRAIN)
    if name.endswith(".xlsx"):  # its writer keeps 16 digits
        assert trainer.predictions(name) == pytest.approx(predictions, abs=1e-6)
    else:
        assert trainer.bytes() == model.read_bytes()


def test_a_key_may_first_come_late_and_in_any_order(trainer, clean):
    model, predictions = clean
    rows = [{key: value for key, value in reversed(row.items()) if value is not None} for row in ROWS]
    trainer.write("t.jsonl", lines(rows))
    assert trainer.predictions("t.jsonl", "--strict", model=model) == predictions
    piped = trainer.run("predict", model, "-", "--strict", input=lines(rows)).stdout
    assert [float(line) for line in piped.split()[1:]] == predictions
    trainer.train(data={"train": "t.jsonl"}, train=TRAIN)
    assert "late" in [feature["name"] for feature in trainer.inspect()["features"]]
    for source in ("-", trainer.write("one.jsonl", lines(rows[1:2]))):
        alone = trainer.run("predict", model, source, input=lines(rows[1:2]))
        assert float(alone.stdout.split()[1]) == predictions[1]
        assert 'no line has the key "late"' in alone.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"y": 1, "x": 2', "line 401 is not one JSON object"),
        ("[1, 2]\n", "line 401 is not one JSON object"),
        ('{"y": 1, "x": {"a": 2}}\n', '"x" is nested'),
        ('{"y": 1, "x": 1, "x": 2}\n', 'line 401: the key "x" comes twice'),
        ('{"y": 1, "x": "12x"}\n', 'line 401, column "x": "12x" is not a number'),
        ('{"x": 1}\n', 'line 401: the label "y" is missing'),
        ('{"y": 1, "city": "K\xf6ln"}\n', "line 401 has the byte 0xF6"),
    ],
)
def test_a_bad_line_is_named(trainer, line, cause):
    trainer.write("t.jsonl", (lines(ROWS) + line).encode("latin-1"))
    assert cause in trainer.error("train", trainer.config(data={"train": "t.jsonl"}, train=TRAIN), code=3)
    assert not (trainer.folder / "model.bin").exists()


def test_a_sheet_is_chosen_by_name(trainer):
    trainer.write("t.xlsx", workbook(ROWS))
    config = trainer.config(data={"train": "t.xlsx", "sheet": "notes"})
    assert "there are no rows" in trainer.error("train", config, code=3)
    assert '"Sheet", "Sales", "Notes"' in trainer.error("train", config, "--set", "data.sheet=Costs", code=3)


def test_a_bad_workbook_is_named(trainer):
    config = trainer.config(data={"train": "t.xlsx"}, train=TRAIN)
    for content, cause in (
        (workbook(ROWS)[:-200], "cut short"),
        (workbook([*ROWS, {"y": 1, "x": "=B2*2"}]), 'the formula in "B402" has no stored value'),
        (workbook([*ROWS, {"y": 1, "x": "#DIV/0!"}]), "#DIV/0!"),
    ):
        trainer.write("t.xlsx", content)
        assert cause in trainer.error("train", config, code=3)


def test_cells_give_what_their_formats_show(trainer, clean):
    cells = [datetime.time(13, 5), datetime.date(1900, 2, 1), datetime.timedelta(days=1.5), 0.1 + 2**-40]
    trainer.write("t.xlsx", workbook([{**ROWS[0], "cell": cell} for cell in cells]))
    found = trainer.predict("t.xlsx", "--keep", "cell", model=clean[0])["cell"]
    assert found[:3] == ["13:05:00", "1900-02-01", "129600"] and float(found[3]) == pytest.approx(cells[3], abs=1e-15)
