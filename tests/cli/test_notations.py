"""Amounts, codes, months, zones and missing marks are read as what they are."""

import datetime
import random
import zoneinfo

import pytest

FIT = {"objective": "regression", "num_iterations": 5, "learning_rate": 1, "min_data_in_leaf": 2}
ROWS = range(200)


def fitted(trainer, x, y, **data):
    """The predictions of a model of the column x, which must train without a warning."""
    trainer.table("train.csv", {"x": x, "other": [row % 3 for row in range(len(y))], "y": y})
    warnings = trainer.train(data=data, train=FIT)["warnings"]
    assert [line for line in warnings if "leak" not in line and "alone" not in line] == []
    return trainer.predictions("train.csv")


def score(trainer, *cells):
    return trainer.predictions(trainer.table("new.csv", {"x": cells, "other": [0] * len(cells)}))


def refusal(trainer, cell):
    return trainer.error("predict", "model.bin", trainer.table("new.csv", {"x": [cell], "other": [0]}), code=3)


def noisy(values):
    rng = random.Random(0)
    return [value + rng.gauss(0, 3) for value in values]


AMOUNTS = [round(row * 37 % 199 * 30.17 - 1000, 2) for row in ROWS]
DISPLAYS = {
    "dollars": lambda v: f"${v:,.2f}" if v >= 0 else f"(${-v:,.2f})",
    "euros": lambda v: f"{v:,.2f} €".translate(str.maketrans(",.", ".,")),
    "pounds": lambda v: f"{'-' * (v < 0)}£{abs(v)}",
    "yen": lambda v: f"¥{v}",
    "rupees": lambda v: f"₹ {v}",
    "trailing minus": lambda v: f"{abs(v)}{'-' * (v < 0)}",
    "measure": lambda v: f"{v} kg",
    "measure after a comma": lambda v: f"{v:,.2f} m²".translate(str.maketrans(",.", ".,")),
    "degrees": lambda v: f"{v}°C",
    "percent": lambda v: f"{round(v * 100)}%",
}


@pytest.mark.parametrize("display", DISPLAYS)
def test_displayed_amounts_give_the_model_of_plain_numbers(trainer, display):
    y = noisy([value / 100 for value in AMOUNTS])
    expected = fitted(trainer, AMOUNTS, y)
    assert fitted(trainer, map(DISPLAYS[display], AMOUNTS), y) == expected
    assert score(trainer, AMOUNTS[0]) == expected[:1]


def test_the_mark_of_a_measure_is_not_guessed(trainer):
    trainer.write("train.csv", "x;y\n" + "".join(f"{row + 1},250 kg;{row}\n" for row in ROWS))
    assert "data.decimal" in trainer.error("train", trainer.config(train=FIT), code=3)
    trainer.train(data={"decimal": ","}, train=FIT)
    assert trainer.inspect()["features"][0]["training"]["max"] == 200.25


def test_a_label_of_amounts_is_never_classes(trainer):
    trainer.table("train.csv", {"x": ROWS, "y": [f"${row * 10:,}.00" for row in ROWS]})
    trainer.train(train={"num_iterations": 1})
    assert trainer.inspect()["objective"] == "regression"
    trainer.table("train.csv", {"x": ROWS, "y": [f"{row} kg" for row in ROWS]})
    assert "train.objective" in trainer.error("train", "config.toml", code=3)


def test_a_cell_in_another_unit_is_refused(trainer):
    y = noisy(ROWS)
    for unit, stranger in (("${}", "€5"), ("{} €", "$5"), ("£{}", "¥5"), ("{}%", "75"), ("{}", "5%")):
        cells = [unit.format(row % 90) for row in ROWS]
        fitted(trainer, cells, y)
        assert "one unit" in refusal(trainer, stranger)
        trainer.table("train.csv", {"x": [*cells[1:], stranger], "y": y})
        assert "line 201" in trainer.error("train", "config.toml", code=3)


def test_codes_that_differ_by_a_trailing_zero_stay_apart(trainer):
    y = [0, 10, 20, 30, 40, 50] * 120
    trainer.table("train.csv", {"x": ["3.1", "3.10", "3.2", "3.20", "5411", "2.50"] * 120, "y": y})
    trainer.train(data={"categorical": ["x"]}, train={**FIT, "num_iterations": 20})
    assert score(trainer, "3.1", "3.10", "3.2", "3.20", "5411.0", "2.5") == pytest.approx(y[:6], abs=0.01)


def test_groups_that_differ_by_a_trailing_zero_stay_apart(trainer):
    trainer.table("train.csv", {"x": range(40), "q": ["3.1", "3.10"] * 20, "y": [0, 1, 2, 1] * 10})
    assert trainer.train(data={"group": "q", "valid_fraction": 0.5}, train=FIT)["data"]["train"]["rows"] == 20


@pytest.mark.parametrize(
    ("spelling", "pattern"), [("%Y-%m", None), ("%b-%y", None), ("%m/%Y", None), ("%Y%m", "%Y%m"), ("%m.%Y", "%m.%Y")]
)
def test_a_month_is_its_first_day(trainer, spelling, pattern):
    days = [datetime.date(2021 + row % 36 // 12, row % 12 + 1, 1) for row in ROWS]
    y = noisy([row % 36 for row in ROWS])
    expected = fitted(trainer, days, y), score(trainer, "2024-01-01")
    found = fitted(trainer, [day.strftime(spelling) for day in days], y, date_format=pattern)
    assert (found, score(trainer, datetime.date(2024, 1, 1).strftime(spelling))) == expected
    split = trainer.train(data={"date_format": pattern, "time": "x", "valid_fraction": 0.25}, train=FIT)
    assert 45 <= split["data"]["valid"]["rows"] <= 55


TIMES = [datetime.datetime.fromtimestamp(1704110400 + row * 150_001, datetime.UTC) for row in ROWS]
HOURS = noisy([time.hour + time.month for time in TIMES])


def spelt(zone, pattern):
    return [time.astimezone(zoneinfo.ZoneInfo(zone)).strftime(pattern) for time in TIMES]


@pytest.mark.parametrize(
    ("zone", "pattern", "key"),
    [
        ("Europe/Berlin", "%Y-%m-%d %H:%M:%S %Z", None),
        ("America/New_York", "%a %b %d %H:%M:%S %Z %Y", None),
        ("Australia/Sydney", "%Y-%m-%d %H:%M:%S Australia/Sydney", None),
        ("America/Chicago", "%Y-%m-%d %H:%M:%S %Z", "America/Chicago"),
        ("Asia/Kolkata", "%Y-%m-%d %H:%M:%S %Z", "Asia/Kolkata"),
        ("Europe/Paris", "%Y-%m-%d %H:%M:%S", "Europe/Paris"),
    ],
)
def test_a_time_in_a_named_zone_is_converted_to_utc(trainer, zone, pattern, key):
    expected = fitted(trainer, TIMES, HOURS)
    assert fitted(trainer, spelt(zone, pattern), HOURS, time_zone=key) == expected
    if key and "%Z" in pattern:
        assert "data.time_zone" in trainer.error("train", trainer.config(train=FIT), code=3)


def test_dates_in_an_unknown_spelling_name_the_key_that_reads_them(trainer):
    pattern = "%d/%m/%Y %Hh%M"
    expected = fitted(trainer, spelt("UTC", "%Y-%m-%d %H:%M"), HOURS)
    assert fitted(trainer, spelt("UTC", pattern), HOURS, date_format=pattern) == expected
    assert "data.date_format" in trainer.train(train=FIT)["warnings"][0]


def test_times_spelt_otherwise_than_in_training_draw_a_warning(trainer):
    def warns(cell):
        new = trainer.table("new.csv", {"x": [cell], "other": [0]})
        return "spelt otherwise" in trainer.run("predict", "model.bin", new).stderr

    cells = ["2024-03-05 05:00:00", "2024-03-05 05:00:00-05:00", "2024-03-05T05:00Z", "2024-03-05"]
    fitted(trainer, spelt("UTC", "%Y-%m-%d %H:%M:%S"), HOURS)
    assert [warns(cell) for cell in cells] == [False, True, False, True]
    fitted(trainer, TIMES, HOURS)
    assert [warns(cell) for cell in cells] == [True, False, False, True]


@pytest.mark.parametrize(
    ("kind", "mark"),
    [
        ("dates", "NaT"),
        ("dates", "0000-00-00"),
        ("numbers", "-"),
        ("numbers", "."),
        ("numbers", "unknown"),
        ("numbers", "#DIV/0!"),
        ("dates", "never"),
    ],
)
def test_a_missing_mark_makes_no_categories(trainer, kind, mark):
    values = AMOUNTS if kind == "numbers" else [time.date() for time in TIMES]
    expected = fitted(trainer, [value if row % 5 > 2 else None for row, value in enumerate(values)], HOURS)
    trainer.table(
        "train.csv",
        {
            "x": [value if row % 5 > 2 else mark for row, value in enumerate(values)],
            "other": [row % 3 for row in ROWS],
            "y": HOURS,
        },
    )
    warnings = trainer.train(train=FIT)["warnings"]
    assert trainer.predictions("train.csv") == expected
    assert [mark.lower() in line for line in warnings] == [True] * (mark in ("unknown", "never", "#DIV/0!"))


def test_whole_numbers_beyond_a_float64_stay_apart(trainer):
    big = [2**62 + row % 2 for row in ROWS]
    trainer.table("train.csv", {"x": big, "y": big})
    (warning,) = trainer.train(train={"num_iterations": 2})["warnings"]
    assert "digits" in warning and "data.categorical" in warning
    model = trainer.inspect()
    assert model["classes"] == model["features"][0]["categories"] == [str(2**62), str(2**62 + 1)]
