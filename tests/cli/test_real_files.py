"""Published files, as found, read as their notes say. Skipped where they are absent."""

import csv
import io
import json
import re

import pytest

ADULT_TEXT = ["#2", "#4", "#6", "#7", "#8", "#9", "#10", "#14", "#15"]
PENGUIN_TEXT = ["studyName", "Species", "Region", "Island", "Stage", "Individual ID", "Clutch Completion", "Date Egg"]
PENGUIN_MISSING = {
    **dict.fromkeys(["Culmen Length (mm)", "Culmen Depth (mm)", "Flipper Length (mm)", "Body Mass (g)"], 2),
    **{"Sex": 11, "Delta 15 N (o/oo)": 14, "Delta 13 C (o/oo)": 13, "Comments": 290},
}
# The label, the text that stands for missing in text columns, rows, columns, missing cells, and text columns.
FILES = {
    "adult.data": ("#15", "?", 2462, 15, {"#2": 156, "#7": 156, "#14": 44}, ADULT_TEXT),
    "adult.test": ("#15", "?", 2435, 15, {"#2": 148, "#7": 148, "#14": 38}, ADULT_TEXT),
    "winequality-red.csv": ("quality", None, 1599, 12, {}, []),
    "AirQualityUCI.csv": ("C6H6(GT)", None, 3571, 15, {}, ["Date", "Time"]),
    "Heart.csv": ("AHD", "NA", 303, 14, {"Ca": 4, "Thal": 2}, ["ChestPain", "Thal", "AHD"]),
    "penguins_raw.csv": ("Species", "NA", 344, 17, PENGUIN_MISSING, [*PENGUIN_TEXT, "Sex", "Comments"]),
    "UCI_Credit_Card.csv": ("default.payment.next.month", None, 3182, 25, {}, []),
    "mq2008.txt": ("label", None, 488, 48, {}, []),
}


@pytest.mark.parametrize("name", FILES)
def test_rows_columns_and_missing_cells(trainer, shared, name):
    label, missing_text, row_count, column_count, missing, text = FILES[name]
    path = shared / "files" / name
    draft = trainer.run("init", path, "--label", label).stdout
    assert draft.startswith(f"# {row_count} rows and {column_count} columns")
    types = dict(re.findall(r'^#   "(.+?)" +(\w+)', draft, re.MULTILINE))
    assert len(types) == column_count
    assert [column for column, kind in types.items() if kind != "numeric" and column != "ID"] == text

    data = {"train": path, "label": label, "missing": missing_text and [missing_text]}
    train = {"objective": None if label in text else "regression", "num_iterations": 1}
    assert trainer.train(data=data, train=train)["data"]["train"]["rows"] == row_count
    shares = {feature["column"]: feature["training"]["missing_share"] for feature in trainer.inspect()["features"]}
    assert {column: round(share * row_count) for column, share in shares.items() if share > 0} == missing


def test_csv_spectrum_cells_come_back_unchanged(trainer, shared):
    folder = shared / "files" / "csv-spectrum"
    # The JSON of location_coordinates disagrees with its own CSV.
    paths = [path for path in sorted(folder.glob("csvs/*.csv")) if path.stem != "location_coordinates"]
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((folder / "json" / f"{path.stem}.json").read_text(encoding="utf-8"))
        names = list(expected[0])
        trainer.table("train.csv", {names[0]: ["p", "q"], "y": [0.5, 1.5]})
        trainer.train(train={"num_iterations": 1})
        output = trainer.run("predict", "model.bin", path, "--keep", ",".join(names), "--verbatim", text=False).stdout
        rows = csv.DictReader(io.StringIO(output.decode(), newline=""))
        assert [{name: row[name] for name in names} for row in rows] == expected, path.name
