"""One table, saved in the ways that people and programs save tables, gives one model."""

import datetime
import gzip
import os
import random
import threading
import unicodedata

import pyarrow
import pytest

NAMES = ["amount", "Größe", "city", "paid", "day", "y"]
CITIES = ["Zürich", "a,b;c", 'the "old" town', "two\nlines", "NA", ""]
TRAIN = {"objective": "regression", "num_iterations": 8, "min_data_in_leaf": 5}


def make_rows():
    rng = random.Random(1)
    rows = []
    for _ in range(240):
        amount, size = round(rng.uniform(-3000, 9000), 2), rng.choice([None, 1, 2, 3, 40])
        city, paid = rng.choice(CITIES), rng.random() < 0.5
        day = datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(300))
        y = amount / 3000 + (size or 9) % 7 + CITIES.index(city) + 2 * paid + day.weekday()
        rows.append([amount, size, city, paid, day, round(y, 3)])
    return rows


ROWS = make_rows()


def saved(delimiter=",", end="\n", names=NAMES, number=str, flag=str, date="%Y-%m-%d", none="", pad="", **options):
    """The table as text. `wrap` maps each line, given its number, and `quote_all` quotes every cell."""
    spell = {
        float: number,
        bool: flag,
        datetime.date: lambda day: day.strftime(date),
        type(None): lambda _: none,
    }

    def cell(value):
        text = spell.get(type(value), str)(value)
        if options.get("quote_all") or any(letter in text for letter in f'{delimiter}"\n'):
            text = '"' + text.replace('"', '""').replace("\n", end) + '"'
        return pad + text + pad

    wrap = options.get("wrap", lambda _, line: line)
    return "".join(wrap(place, delimiter.join(map(cell, row))) + end for place, row in enumerate([names, *ROWS]))


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN = saved()
SAME_NAMES = {
    "semicolons": saved(";"),
    "tabs": saved("\t"),
    "pipes": saved("|"),
    "decimal commas": saved(";", number=lambda value: str(value).replace(".", ",")),
    "quoted decimal commas": saved(number=lambda value: str(value).replace(".", ",")),
    "thousands commas": saved(number=lambda value: f"{value:,}"),
    "thousands points": saved(";", number=german),
    "thousands spaces": saved(";", number=lambda value: german(value).replace(".", "\u202f")),
    "exponents": saved(number=lambda value: f"{value:+.8E}"),
    "all quoted": saved(quote_all=True),
    "crlf": saved(end="\r\n"),
    "lone cr": saved(end="\r"),
    "no last line end": CLEAN[:-1],
    "spaces": saved(pad=" "),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": saved("\t", "\r\n").encode("utf-16"),
    "utf-16be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "titles": "Sales, by day\nExported 2024-11-02\n\n" + CLEAN,
    "padded title": "Sales,,,,,\n,,,,,\n" + CLEAN,
    "comments": "# source: shop\n# y, amount\n" + CLEAN,
    "sep line": "sep=;\n" + saved(";"),
    "blank rows": saved(wrap=lambda place, line: line + ("\n\n  " if place % 50 == 0 else "")) + "\n\n",
    "empty last rows": CLEAN + ",,,,,\n" * 3,
    "units": saved(wrap=lambda place, line: line if place else line + "\nEUR,cm,,yes/no,ISO,-"),
    "notes": saved(wrap=lambda place, line: line + ("\n# next page" if place % 50 == 1 else "")) + "(240 rows)\n",
    "code fence": "```csv\n" + CLEAN + "```\n",
    "brackets": saved(number=lambda value: f"({-value})" if value < 0 else str(value)),
    "empty last columns": saved(wrap=lambda _, line: line + ",,"),
    "pandas index": saved(wrap=lambda place, line: f"{place - 1 if place else ''},{line}"),
    "r row names": saved(quote_all=True, wrap=lambda place, line: f'"{place}",{line}' if place else line),
    "upper-case booleans": saved(flag=lambda value: str(value).upper()),
    "NULL": saved(none="NULL"),
    "#N/A": saved(none="#n/a"),
    "day first": saved(date="%d/%m/%Y"),
    "month first": saved(date="%m/%d/%y"),
    "month names": saved(date="%d %b %Y"),
    "midnight": saved(date="%Y-%m-%dT00:00:00.000Z"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN.encode()[:999]) + gzip.compress(CLEAN.encode()[999:]),
    "gzip with padding": gzip.compress(CLEAN.encode()) + bytes(999),
    # One raw block in a frame whose window is 2^28 bytes.
    "zstd with a long window": b"\x28\xb5\x2f\xfd\x00\x90"
    + (len(CLEAN.encode()) << 3 | 1).to_bytes(3, "little")
    + CLEAN.encode(),
    "zstd": pyarrow.compress(CLEAN.encode(), "zstd", asbytes=True),
}
OTHER_NAMES = {"case and spacing": saved(names=["AMOUNT", " größe ", "Ci ty", "Paid", "Day", "Y"])}

# The model remembers these, for files that leave them open.
REMEMBERED = ("decimal commas", "thousands", "day first", "month first")


@pytest.fixture(scope="module")
def clean(module_trainer):
    """The folder of the clean table's model, and its predictions."""
    module_trainer.write("train.csv", CLEAN)
    module_trainer.train(train=TRAIN)
    used = {feature["column"] for feature in module_trainer.inspect()["features"] if feature["splits"] > 0}
    assert used == set(NAMES[:-1])
    return module_trainer, module_trainer.predictions("train.csv")


@pytest.mark.parametrize("variant", [*SAME_NAMES, *OTHER_NAMES])
def test_another_dialect_gives_the_same_model_and_predictions(trainer, clean, variant):
    reference, predictions = clean
    trainer.write("train.csv", {**SAME_NAMES, **OTHER_NAMES}[variant])
    assert trainer.predictions("train.csv", model=reference.folder / "model.bin") == predictions
    trainer.train(train=TRAIN)
    if variant in SAME_NAMES and not any(word in variant for word in REMEMBERED):
        assert trainer.bytes() == reference.bytes()
    else:
        assert trainer.predictions(reference.folder / "train.csv") == predictions


def test_columns_of_a_file_without_a_header_go_by_number(trainer, clean):
    trainer.write("train.csv", CLEAN.split("\n", 1)[1])
    assert trainer.train(data={"label": "#6"}, train=TRAIN)["data"]["train"]["rows"] == len(ROWS)
    assert trainer.predictions("train.csv") == clean[1]


def test_a_row_that_repeats_the_names_does_not_replace_a_half_empty_header(trainer):
    trainer.table("train.csv", {"from": ["to", "a"] * 30, "to": ["from", "b", "c"] * 20, "y": range(60)})
    trainer.train()
    trainer.write("new.csv", "from,to,,\na,b,,\nto,from,x,\na,c,,\n")
    assert len(trainer.predictions("new.csv")) == 3


def test_what_was_detected_is_logged_in_one_line(trainer):
    trainer.write("train.csv", ("Sales\n" + saved(";", number=german, date="%d/%m/%Y")).encode("utf-16"))
    log = trainer.run("train", trainer.config(train=TRAIN)).stderr
    assert "train.csv: UTF-16LE, semicolons, decimal commas, day before month, 1 line skipped, header\n" in log


def test_parts_in_several_dialects_are_one_table(trainer, clean):
    def part(delimiter, first, end):
        return saved(delimiter, wrap=lambda place, line: line if place == 0 or first < place <= end else "")

    # Byte order puts 10 before 9.
    trainer.write("part-10.csv", part(";", 0, 100))
    trainer.write("part-11.csv", part(",", 0, 0))
    trainer.write("part-9.csv", gzip.compress(part("\t", 100, len(ROWS)).encode()))
    for paths in ("part-*.csv", ["part-10.csv", "part-9.csv"]):
        trainer.train(data={"train": paths}, train=TRAIN)
        assert trainer.bytes() == clean[0].bytes()
    assert trainer.predictions("part-*.csv") == clean[1]
    assert "no file matches" in trainer.error("train", trainer.config(data={"train": "none-*.csv"}), code=3)


def test_standard_input_and_named_pipes_are_read_once(trainer, clean):
    trainer.run("train", trainer.config(data={"train": "-"}, train=TRAIN), input=CLEAN)
    assert trainer.bytes() == clean[0].bytes()
    os.mkfifo(trainer.folder / "pipe")
    threading.Thread(target=trainer.write, args=("pipe", SAME_NAMES["gzip"]), daemon=True).start()
    trainer.train(data={"train": "pipe"}, train=TRAIN)
    assert trainer.bytes() == clean[0].bytes()
    piped = trainer.run("predict", "model.bin", "-", input=saved(date="%d/%m/%Y")).stdout
    assert [float(line) for line in piped.split()[1:]] == clean[1]
