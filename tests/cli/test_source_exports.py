"""The library, the C file and the SQL query take raw cells, and answer as `predict` does."""

import datetime
import random
import sqlite3
import unicodedata

import duckdb
import lightgbm
import numpy as np
import pandas as pd
import pytest
from carriers import DIALECTS, ExportedC, LibraryCells, assert_same, postgres_server, rows_of, run_sql
from trainer_gbdt import load

ODD = 'o\'dd "name" */ -- ??/ \\ $1 {}'
KINDS = ["it's", 'a "b"', "*/ x /*", "--;", "back\\", "Zürich", "two\nlines", "??/", "$_", "5411", "2.5", "007", "a b"]
TYPES = {"x": "DOUBLE PRECISION", "n": "BIGINT", "code": "DOUBLE PRECISION", "flag": "BOOLEAN", "day": "DATE"}
TYPES |= {"at": "TIMESTAMPTZ", "base": "DOUBLE PRECISION"}


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as run:
        yield run


def made_table(count, seed, task="regression"):
    """Every column matters, and each has missing cells."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        day = datetime.date(1965, 1, 1) + datetime.timedelta(rng.randrange(25000))
        at = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(
            seconds=rng.randrange(10**10) / 250
        )
        zone = datetime.timezone(datetime.timedelta(minutes=rng.choice([0, 330, -480])))
        x, n, code, kind, shop = (
            rng.gauss(0, 1),
            rng.randrange(-3, 4),
            rng.randrange(6),
            rng.randrange(13),
            rng.randrange(45),
        )
        flag = rng.random() < 0.5
        score = x + n / 2 + code % 3 + kind % 3 + shop % 4 + 2 * flag + day.weekday() / 2 + day.month / 4 + day.day / 9
        score += at.hour / 8 + at.month / 4 + (day.year < 1970) + rng.gauss(0, 1)
        row = {"x": x, "n": n, "code": code * 100000, ODD: KINDS[kind], "shop": f"s{shop}", "flag": flag}
        row |= {"day": day.isoformat(), "at": at.astimezone(zone).isoformat(rng.choice(" T"))}
        row = {name: None if rng.random() < 0.05 else cell for name, cell in row.items()}
        labels = {"binary": "yes" if score > 13 else "no", "multiclass": KINDS[(score > 11) + (score > 14)]}
        rows.append(row | {"base": rng.random() / 4, "y": labels.get(task, abs(score))})
    return {name: [row[name] for row in rows] for name in rows[0]}


def train(trainer, task, data=None, train=None, **sections):
    trainer.table("train.csv", made_table(1500, 1, task))
    data = {"categorical": ["code"], "valid_fraction": 0.3, "missing": ["-3", "unknown"], **(data or {})}
    keys = {"objective": task, "num_iterations": 40, "num_leaves": 8, "min_data_per_group": 5, **(train or {})}
    trainer.train(data=data, train=keys, **sections)


def predicted(trainer, table):
    return trainer.predict(trainer.table("new.csv", table), "--verbatim")


MODELS = {
    "interval": ("regression", {"decision": {"coverage": 0.8}}),
    "quantiles": (
        "quantile",
        {"train": {"alpha": [0.45, 0.5, 0.9], "num_iterations": 10}, "decision": {"coverage": 0.7}},
    ),
    "exposure": ("poisson", {"data": {"exposure": "base"}}),
    "labels": ("regression", {"data": {"label": ["y", "base"]}, "train": {"num_iterations": 10}}),
    "offset": ("poisson", {"data": {"init_score": "base"}}),
    "forest": ("regression", {"train": {"boosting": "rf", "bagging_fraction": 0.5, "bagging_freq": 1}}),
    "isotonic": ("binary", {"decision": {"calibrate": "isotonic", "threshold": {"maximize": "f1"}}}),
    "platt": ("multiclass", {"decision": {"calibrate": "platt"}, "train": {"num_iterations": 10}}),
    "isotonic classes": ("multiclass", {"decision": {"calibrate": "isotonic"}, "train": {"num_iterations": 10}}),
    "stump": ("regression", {"train": {"min_gain_to_split": 1e30, "num_iterations": 1}}),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_carrier_answers_as_the_program_does(trainer, postgres, name):
    task, sections = MODELS[name]
    train(trainer, task, **sections)
    table = made_table(120, 2, task)
    table["shop"][0] = table[ODD][1] = "never seen"
    wanted, classes = predicted(trainer, table), trainer.inspect()["classes"] or [None]
    assert_same(ExportedC(trainer).table(table), wanted, classes)
    assert_same(LibraryCells(trainer).table(table), wanted, classes)
    assert_same(load(trainer.folder / "model.bin").predict_columns(pd.DataFrame(table)), wanted, classes)
    for dialect in DIALECTS:
        assert_same(run_sql(trainer, dialect, table, postgres, TYPES), wanted)


@pytest.fixture(scope="module")
def plain(module_trainer):
    train(module_trainer, "regression", train={"num_iterations": 80})
    return module_trainer


def with_cells(cells):
    """Rows that each have one of the given {column: cells}."""
    changes = [(column, cell) for column, spellings in cells.items() for cell in spellings] * 3
    table = made_table(len(changes), 3)
    for row, (column, cell) in enumerate(changes):
        table[column][row] = cell
    return table


EVERYWHERE = {
    "x": ["", " NA ", "null", "?", "\\N", "unknown", "-3.0", "1e-1", "+.5", "inf", "-Infinity", "TRUE", "\u00a01\t"],
    "code": ["100000.0", "1e+05", "2.0E5", "-0.0", "2E5", "0100000", " 300000 ", ""],
    ODD: ["5411.00", "2.50", "7", "a\u00a0b", "two\r\nlines", unicodedata.normalize("NFD", "Zürich"), "unknown"],
    "flag": ["true", "False", "1", "0"],
    "day": ["1969-12-31 23:59:59.999999", "2024-02-29", "2000-03-01T00:30:00+01", "NA"],
    "at": [
        "2024-12-31 23:30",
        "2024-06-01T12:00:00Z",
        "2024-06-01 22:00:00 UTC",
        "2024-06-01 20:00:00-0430",
        "13:45:10",
    ],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_reads_a_table_of_text_as_a_csv_file_is_read(plain, postgres, dialect):
    table = with_cells(EVERYWHERE)
    assert_same(run_sql(plain, dialect, table, postgres, name='a "table"; --'), predicted(plain, table))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("column", "cell"), [("x", "12 monkeys"), ("day", "03/04/2024"), ("day", "2023-02-30"), ("at", "1700000000")]
)
def test_sql_fails_at_a_cell_that_it_cannot_read(plain, postgres, dialect, column, cell):
    with pytest.raises((sqlite3.Error, duckdb.Error, RuntimeError), match=cell):
        run_sql(plain, dialect, with_cells({column: [cell]}), postgres)


def test_c_reads_what_the_library_reads_and_names_the_cell_that_it_cannot(plain):
    """Cells of every spelling, and seeded mutations of them."""
    cells = {column: list(spellings) for column, spellings in EVERYWHERE.items()}
    cells["x"] += ["1,234.5", "1 000", "12,34,567", "\u22120.5", "1'000", "1e400", "many"]
    cells["day"] += [
        "Mon, 5 Feb 2024",
        "March 3rd, 1999",
        "13/04/2024",
        "04/13/24",
        "1.2.2003",
        "5jan2020",
        "2023-02-29",
    ]
    cells["at"] += ["2024-06-01 1:05 PM", "2024/6/1 12.30.15", "2024-06-01_07:08:09,5 GMT+2"]
    cells["day"] += ["20240305", "2024-03", "Mar 2024", "2024Q2", "2024-W10", "0000-00-00"]
    cells["at"] += ["20240305T140709Z", "2024-03-05 14:07:09 CET"]
    cells["x"] += ["(0.5)", "0.5-", "0,5", "--"]
    rng, usual, unread = random.Random(0), {cell for spellings in cells.values() for cell in spellings}, []
    for spellings in cells.values():
        for text in rng.choices(spellings, k=150):
            at = rng.randrange(len(text) + 1)
            spellings.append(text[:at] + rng.choice(["", *"0139.,-+:/ eTZ"]) + text[at + rng.randrange(2) :])
    exported, library, bad_count = ExportedC(plain, "price_2"), LibraryCells(plain), 0
    changed = [column for column, spellings in cells.items() for _ in spellings]
    for column, row in zip(changed, rows_of(with_cells(cells)), strict=False):
        (status, found), (fault, wanted) = exported.row(row), library.row(row)
        assert status in (0, 1 + exported.columns.index(column)), row[column]
        assert status or (not fault and found == wanted), row[column]
        bad_count += fault != 0
        unread += [row[column]] if status and not fault else []
    assert 100 < bad_count < 500
    assert len(unread) < 10 and not set(unread) & usual, unread


def test_an_imported_model_keeps_its_zeros_as_missing(trainer, postgres):
    rng = np.random.default_rng(0)
    x = rng.choice([0, np.nan, -2, -1, 1, 2], (400, 2))
    y = np.where(np.nan_to_num(x[:, 0]) == 0, 5, x[:, 0]) + np.nan_to_num(x[:, 1])
    booster = lightgbm.train(
        {"zero_as_missing": True, "verbose": -1}, lightgbm.Dataset(x, y, feature_name=["a", "b"]), 5
    )
    booster.save_model(trainer.folder / "model.txt")
    trainer.run("import", "model.txt", "-o", "model.bin")
    table = {name: [None if np.isnan(cell) else cell for cell in x[:, place]] for place, name in enumerate("ab")}
    wanted = {"prediction": booster.predict(x)}
    assert_same(ExportedC(trainer).table(table), wanted)
    for dialect in DIALECTS:
        assert_same(run_sql(trainer, dialect, table, postgres), wanted)


def test_deep_trees_and_long_sums_stay_within_the_engines_limits(trainer, postgres):
    x = list(range(256))
    table = {"x": x, "y": [1.1**value for value in x]}
    trainer.table("train.csv", table)
    for keys in ({"num_iterations": 1100, "num_leaves": 2}, {"num_iterations": 2, "num_leaves": 255}):
        trainer.train(train={"objective": "regression", "min_data_in_leaf": 1, "min_data_in_bin": 1, **keys})
        for dialect in DIALECTS:
            assert_same(run_sql(trainer, dialect, table, postgres), predicted(trainer, table))


def test_flags_that_do_not_suit_the_format_are_refused(plain):
    export = ["export", "model.bin", "-o", "out", "--format"]
    assert "--name" in plain.error(*export, "c", "--name", "a;b", code=2)
    assert "--dialect" in plain.error(*export, "sql", "--table", "t", code=2)
    assert "--format sql" in plain.error(*export, "c", "--table", "t", code=2)
    assert not (plain.folder / "out").exists()


def test_transform_writes_what_the_lightgbm_export_takes(plain):
    table = made_table(100, 4)
    table["shop"][0] = "never seen"
    wanted = np.array(predicted(plain, table)["prediction"], float)
    plain.run("export", "model.bin", "--format", "lightgbm", "-o", "model.txt")
    booster = lightgbm.Booster(model_file=plain.folder / "model.txt")
    plain.run("transform", "model.bin", "new.csv", "--keep", "y", "-o", "features.parquet")
    features = pd.read_parquet(plain.folder / "features.parquet").drop(columns="y")
    assert list(features) == [feature["name"] for feature in plain.inspect()["features"]]
    categories = features.astype(
        {each["name"]: "category" for each in plain.inspect()["features"] if "categories" in each}
    )
    np.testing.assert_allclose(booster.predict(categories), wanted, atol=1e-9)
    plain.run("transform", "model.bin", "new.csv", "--codes", "-o", "codes.csv")
    codes = pd.read_csv(plain.folder / "codes.csv", float_precision="round_trip").to_numpy(float)
    np.testing.assert_allclose(booster.predict(codes), wanted, atol=1e-9)


def test_columns_are_read_in_the_notation_that_training_saw(trainer, postgres):
    rng = random.Random(0)
    rows = [
        (rng.randrange(-300000, 300000) / 100, rng.randrange(1000), rng.randrange(400), rng.randrange(3))
        for _ in range(600)
    ]
    table = {
        "price": [f"${a:,.2f}" if a >= 0 else f"(${-a:,.2f})" for a, *_ in rows],
        "weight": [f"{(a * 7) % 3000:,.2f}".translate(str.maketrans(",.", ".,")) for a, *_ in rows],
        "share": [f"{b / 10}%" if b % 9 else "Not known" for _, b, *_ in rows],
        "debt": [f"{abs(a) % 700 * 3:,.1f}{'-' * (a < 0)} €".replace(",", "'") for a, *_ in rows],
        "day": [f"{datetime.date(2023, 1, 1) + datetime.timedelta(c):%d/%m/%Y}" for *_, c, _ in rows],
        "version": [("3.1", "3.10", "2.5")[d] for *_, d in rows],
        "y": [a / 1000 + (a * 7) % 3000 / 500 + b / 200 + c / 50 + 3 * d + abs(a) % 700 / 99 for a, b, c, d in rows],
    }
    trainer.table("train.csv", table)
    trainer.train(data={"categorical": ["version"]}, train={"num_iterations": 30, "min_data_per_group": 5})
    assert all(feature["splits"] for feature in trainer.inspect()["features"] if "." not in feature["name"])
    wanted = predicted(trainer, table)
    assert_same(ExportedC(trainer).table(table), wanted)
    assert_same(LibraryCells(trainer).table(table), wanted)
    for dialect in DIALECTS:
        assert_same(run_sql(trainer, dialect, table, postgres), wanted)
        with pytest.raises((sqlite3.Error, duckdb.Error, RuntimeError), match="percentages"):
            run_sql(trainer, dialect, table | {"share": ["75"] * len(rows)}, postgres)


def test_a_time_zone_is_refused_with_the_way_that_works(trainer):
    trainer.table("train.csv", {"at": [f"2024-03-05 {hour % 24:02}:00" for hour in range(99)], "y": list(range(99))})
    trainer.train(data={"time_zone": "Europe/Berlin"}, train={"objective": "regression", "num_iterations": 1})
    assert "libtrainer" in trainer.error("export", "model.bin", "--format", "c", code=2)


def shop_table(count, seed):
    rng, words = random.Random(seed), ["good", "Bad", "fine", "awful", "größer", "so-so", "very", "not", "tea", "42"]
    rows = []
    for _ in range(count):
        shop, size, x, z = rng.randrange(80), rng.randrange(4), rng.gauss(0, 1), rng.gauss(0, 1)
        note = " ".join(rng.choices(words, k=rng.randrange(40)))
        y = (shop * 7 + size * shop) % 5 + 3 * (x > z) + note.count("good") - note.count("Bad") + len(note) / 50
        rows.append({"shop": f"{KINDS[shop % 13]}{shop}", "size": size, "x": x, "z": z, "note": note, "y": y})
        rows[-1] |= dict.fromkeys(rng.sample(["shop", "size", "x"], rng.random() < 0.1))
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.mark.parametrize("note", ["ignore", "text"])
def test_derived_features_and_blends_are_built_in(trainer, postgres, note):
    trainer.table("train.csv", shop_table(1200, 1))
    data = {note: ["note"], "target_statistics": ["shop", ["shop", "size"]]}
    trainer.train(data=data, train={"preset": "best" if note == "ignore" else "good", "num_iterations": 25})
    used = " ".join(feature["name"] for feature in trainer.inspect()["features"] if feature["splits"])
    assert ".effect" in used and (".words" in used) == (note == "text")
    table = shop_table(100, 2)
    table["shop"][0], table["size"][1] = "never seen", 9
    wanted = predicted(trainer, table)
    assert_same(ExportedC(trainer).table(table), wanted)
    assert_same(LibraryCells(trainer).table(table), wanted)
    assert_same(load(trainer.folder / "model.bin").predict_columns(pd.DataFrame(table)), wanted)
    if note == "text":
        flags = ["--format", "sql", "--dialect", "duckdb", "--table", "t"]
        assert "--format c" in trainer.error("export", "model.bin", *flags, code=2)
    for dialect in DIALECTS if note == "ignore" else []:
        assert_same(run_sql(trainer, dialect, table, postgres), wanted)


def test_linear_leaves_are_refused_by_the_exports_and_carried_by_the_library(trainer):
    train(trainer, "regression", train={"linear_tree": True, "num_iterations": 5})
    for flags in (["c"], ["sql", "--dialect", "sqlite", "--table", "t"]):
        assert "linear leaves" in trainer.error("export", "model.bin", "--format", *flags, code=2)
    table = made_table(50, 2)
    assert_same(LibraryCells(trainer).table(table), predicted(trainer, table))
