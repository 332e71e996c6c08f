"""No row is lost or added, and none is read differently because of its neighbours."""

import datetime
import random
import statistics

import pytest

FIT = {"objective": "regression", "num_iterations": 4, "learning_rate": 1, "min_data_in_leaf": 2}


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def comma(value):
    return f"{value:.3f}".replace(".", ",")


def training_range(trainer, name):
    (feature,) = (feature for feature in trainer.inspect()["features"] if feature["name"] == name)
    return feature["training"]["min"], feature["training"]["max"]


def row_count(trainer, **data):
    return trainer.train(data=data, train=FIT)["data"]["train"]["rows"]


@pytest.mark.parametrize("decimal", [",", None])
def test_the_decimal_mark_of_training_settles_a_lone_cell(trainer, decimal):
    x = [row * 5 / 1000 for row in range(600)]
    trainer.table("train.csv", {"y": [10 * (value > 1.5) for value in x], "x": map(comma, x)})
    trainer.train(data={"decimal": decimal}, train=FIT)
    for text in (
        'id,x\n1,"1,250"\n',
        'id,x\n1,"1,250"\n2,"0,500"\n',
        'z,x\n0.5,"1,250"\n',
        "id;x\n1;1,250\n",
        "x\n1.250\n",
    ):
        assert trainer.predictions(trainer.write("new.csv", text))[0] == pytest.approx(0, abs=0.01), text


def test_a_lone_mark_that_training_does_not_settle_is_refused(trainer):
    trainer.table("train.csv", {"y": range(60), "small": [row / 20 for row in range(60)], "count": range(0, 3000, 50)})
    trainer.train(train=FIT)
    for text in ('small,count\n"1,250",7\n', "small\tcount\n1\t1.250\n"):
        assert "data.decimal" in trainer.error("predict", "model.bin", trainer.write("new.csv", text), code=3)
    expected = trainer.predictions(trainer.write("new.csv", "small,count\n1,1250\n"))
    assert trainer.predictions(trainer.write("new.csv", 'small,count\n1,"1,250"\n')) == expected


def test_the_mark_of_training_alone_settles_no_cell_of_another_exporter(trainer):
    def price(delimiter, cell):
        return trainer.write("new.csv", f'price{delimiter}id\n"{cell}"{delimiter}1\n')

    trainer.write("train.csv", lines("price;y", *(f"{comma(row * 50.5)};{row}" for row in range(60))))
    trainer.train(train=FIT)
    assert trainer.predictions(price(";", "1,250")) == trainer.predictions(price(",", "1.25"))
    for delimiter in ",\t":
        assert "data.decimal" in trainer.error("predict", "model.bin", price(delimiter, "1,250"), code=3)

    whole = (f"{row * 50:,};{row}".replace(",", ".") for row in range(60))
    trainer.write("train.csv", lines("price;y", *whole))
    trainer.train(data={"decimal": ","}, train=FIT)
    assert trainer.predictions(price(",", "1,250")) == trainer.predictions(price(",", "1250"))


def test_the_parts_of_a_table_share_their_decimal_mark_and_order_of_dates(trainer):
    trainer.write("part-0.csv", lines("x,at,y", *['"1,125",01/02/2024,1'] * 20))
    trainer.write("part-1.csv", lines("x,at,y", *['"1,5",13/02/2024,2'] * 20))
    trainer.train(data={"train": "part-*.csv"}, train=FIT)
    assert (training_range(trainer, "x"), training_range(trainer, "at.month")) == ((1.125, 1.5), (2, 2))


def test_a_column_that_shows_no_mark_takes_the_files_or_a_later_rows(trainer):
    trainer.write("train.csv", lines("x,y", *['"0,5","1,125"', '"3,5","2,250"'] * 20))
    trainer.train(train=FIT)
    assert set(trainer.predictions("train.csv")) == {1.125, 2.25}
    trainer.write("train.csv", lines("x,y", *['"1,125",1'] * 9000, '"0,5",2'))
    trainer.train(train=FIT)
    assert training_range(trainer, "x") == (0.5, 1.125)


def test_a_file_with_both_marks_needs_the_key_for_a_column_that_shows_neither(trainer):
    trainer.write("train.csv", lines("n\tz\ty", *["990\t3,5\t1", "1.250\t4\t2"] * 20))
    trainer.train(train=FIT)
    assert training_range(trainer, "n") == (990, 1250)
    trainer.write("train.csv", lines("n\tz\ty", *["990\t3,5\t0.5", "1.250\t4\t2.75"] * 20))
    assert "data.decimal" in trainer.error("train", "config.toml", code=3)
    trainer.train(data={"decimal": ","}, train=FIT)
    assert training_range(trainer, "n") == (990, 1250) and set(trainer.predictions("train.csv")) == {0.5, 2.75}


def test_a_row_of_missing_cells_gets_a_prediction_unless_it_trails(trainer):
    trainer.write("train.csv", lines("a,b,y", *["1,1,1", ",,", ",,5", "6,1,9"] * 20))
    assert row_count(trainer) == 60
    assert trainer.predictions(trainer.write("new.csv", 'a,b\n1,1\n,\n\n"",""\n6,1\n,\n,\n')) == [1, 5, 5, 9]
    assert trainer.predictions(trainer.write("new.csv", "a,b\n,\n")) == [5]
    many = ",\n" * 300_000
    assert len(trainer.predictions(trainer.write("new.csv", f"a,b\n{many}1,1\n{many}"))) == 300_001


def titled_rows(count, first, second, delimiter="\t"):
    titles = {first: '"Night shift', second: 'Disk 5"'}
    rows = ([row / 7, titles.get(row, "red"), row % 13 / 3] for row in range(count))
    return lines(*(delimiter.join(map(str, row)) for row in [["y", "title", "a"], *rows]))


@pytest.mark.parametrize(
    ("count", "second", "delimiter"), [(600, 400, "\t"), (600, 101, ","), (600, None, "\t"), (4000, 3900, "|")]
)
def test_stray_quotes_swallow_no_row(trainer, count, second, delimiter):
    trainer.write("train.csv", titled_rows(count, 100, second, delimiter))
    assert row_count(trainer) == len(trainer.predictions("train.csv")) == count


def test_stray_quotes_far_down_name_their_line_and_the_key(trainer):
    trainer.write("train.csv", titled_rows(4000, 3000, 3300))
    error = trainer.error("train", trainer.config(train=FIT), code=3)
    assert "line 3002" in error and "data.quoting" in error
    assert (row_count(trainer, quoting="none"), row_count(trainer, quoting="double")) == (4000, 3700)


def test_an_address_of_two_lines_stays_one_cell(trainer):
    trainer.table("train.csv", {"y": range(40), "address": ["12 Main St\nSpringfield, IL", "Elm Rd\nYork, PA"] * 20})
    assert row_count(trainer) == 40


@pytest.mark.parametrize("plain_rows", [0, 9000])
def test_quotes_after_backslashes_belong_to_their_cell(trainer, plain_rows):
    items = ["cable"] * plain_rows + ["cable", r'"15\" screen, black"', r'"the \"pro\" kit"'] * 20
    trainer.write("train.csv", lines("y,item,a", *(f"{row % 3},{item},{row % 7}" for row, item in enumerate(items))))
    assert row_count(trainer) == len(items)
    assert set(trainer.inspect()["features"][0]["categories"]) == {"cable", '15" screen, black', 'the "pro" kit'}


ROWS = [f"{row % 17 + row / 50},{row % 17},{row / 50}" for row in range(60)]


@pytest.mark.parametrize(
    "legend", [["kW,m,degC"], ["kW,m/s,1/s", "Avg,Max,Smp"], ["---,---,---"], ["[kW],-,"], ["# a, in m"]]
)
def test_lines_of_units_below_the_header_are_skipped_and_logged(trainer, legend):
    trainer.write("train.csv", lines("y,a,b", *ROWS))
    trainer.train(train=FIT)
    model, predictions = trainer.bytes(), trainer.predictions("train.csv")
    trainer.write("train.csv", lines("y,a,b", *legend, *ROWS))
    assert "skipped line" in trainer.run("train", "config.toml", "--strict").stderr
    assert trainer.bytes() == model and trainer.predictions("train.csv") == predictions


def test_a_first_row_that_the_model_can_read_is_no_legend(trainer):
    trainer.table("train.csv", {"a": ["x", 1, 2] * 20, "b": ["z", 1, 2] * 20, "y": [1, 2, 3] * 20})
    trainer.train(data={"categorical": ["a", "b"]}, train={**FIT, "min_data_per_group": 1})
    assert len(trainer.predictions(trainer.write("new.csv", "a,b\nx,z\n1,1\n2,2\n"))) == 3


@pytest.mark.parametrize("line", ["Source: survey", "Page 2,of,nine"])
def test_another_line_that_is_no_row_names_the_key_that_skips_it(trainer, line):
    trainer.write("train.csv", lines("y,a,b", *ROWS * 3, line, *ROWS, line[:6] + ' "'))
    assert "data.comment" in trainer.error("train", trainer.config(train=FIT), code=3)
    assert row_count(trainer, comment=[line[:4]]) == 240


@pytest.mark.parametrize("place", [0, 30, 60, "subtotals"])
def test_rows_of_totals_are_named_and_left_out(trainer, place):
    rows = [["home" if row % 3 else "shop", row % 17, row % 17 + row / 4 + 1] for row in range(60)]

    def total(some):
        return ["Total", sum(row[1] for row in some), sum(row[2] for row in some)]

    def train(some):
        trainer.write("train.csv", lines("page,a,y", *(",".join(map(str, row)) for row in some)))
        return trainer.train(train=FIT)["warnings"], trainer.bytes()

    _, model = train(rows)
    if place == "subtotals":
        blocks = [rows[first : first + 15] for first in range(0, 60, 15)]
        warnings, found = train([row for block in blocks for row in [*block, total(block)]] + [total(rows)])
    else:
        warnings, found = train([*rows[:place], total(rows), *rows[place:]])
    assert found == model
    assert "totals" in trainer.error("eval", "model.bin", "train.csv", code=3)
    assert any(f"line {17 if place == 'subtotals' else place + 2}:" in line and "totals" in line for line in warnings)


def summary(name, measure, rows, digits=2):
    return [name, *(round(measure([row[place] for row in rows]), digits) for place in (1, 2))]


FOOTERS = {
    "rounded mean": lambda rows: [summary("Average", statistics.mean, rows)],
    "mean named total": lambda rows: [summary("Total:", statistics.mean, rows)],
    "weighted mean": lambda rows: [["Grand Total", 474, 0.37]],
    "several": lambda rows: [
        summary(*pair, rows) for pair in [("min", min), ("sum", sum), ("mean", statistics.mean), ("count", len)]
    ],
    "nameless mean": lambda rows: [summary("", statistics.mean, rows, 17)],
    "nameless pair": lambda rows: [summary("", sum, rows), summary("", statistics.mean, rows, 17)],
}


def write_pages(trainer, rows):
    trainer.write("train.csv", lines("page,a,y", *(",".join(map(str, row)) for row in rows)))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("footer", FOOTERS)
def test_a_footer_of_means_gives_the_model_without_it(trainer, footer, binary):
    labels = [int(row % 17 > 7) if binary else row % 17 + row / 4 + 1 for row in range(60)]
    rows = [["home" if row % 3 else "shop", row % 17, label] for row, label in enumerate(labels)]
    write_pages(trainer, rows)
    trainer.train(train={"num_iterations": 3})
    model = trainer.bytes()
    write_pages(trainer, rows + FOOTERS[footer](rows))
    warnings = trainer.train(train={"num_iterations": 3})["warnings"]
    assert trainer.bytes() == model
    assert any("line 62: this is a row of totals" in line for line in warnings)
    assert ("train.csv: line 6" if binary else "row 61 is a row of totals") in trainer.error(
        "eval", "model.bin", "train.csv", code=3
    )


def test_subtotals_of_means_are_left_out_with_their_grand_mean(trainer):
    rows = []
    for shop in "abcd":
        block = [[shop, row, row * row / 8] for row in range(15)]
        rows += [*block, summary(f"{shop} Average", statistics.mean, block)]
    write_pages(trainer, [*rows, ["Grand Average", 7, 8.46]])
    assert row_count(trainer) == 60


@pytest.mark.parametrize("names", [["Good", "Poor", "Average"], [*"abcdefghijk" * 5, "Ann", "Bo", "Cy", "Min", "Max"]])
def test_rows_that_only_resemble_totals_stay(trainer, names):
    write_pages(trainer, [[names[row % len(names)], row % 7, [1, 5, 3][row % 3]] for row in range(60)])
    assert row_count(trainer) == 60
    assert not any("totals" in line for line in trainer.json("metrics.json")["warnings"])


def test_a_model_whose_columns_go_by_number_takes_no_row_for_a_header(trainer):
    trainer.write("train.csv", lines(*["red,big,1", "blue,small,2"] * 20))
    trainer.train(data={"label": 3}, train=FIT)
    assert len(trainer.predictions(trainer.write("new.csv", "red,big\nblue,small\n"))) == 2


class Exporter:
    """Writes rows in one of many dialects."""

    def __init__(self, rng):
        self.delimiter = rng.choice(",;\t|")
        self.marks = str.maketrans(",.", rng.choice([",.", ".,"]))
        self.grouping = rng.choice(["", ","])
        self.date = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"])
        self.quote = rng.choice(['""', '\\"'])
        self.money = rng.choice(["{}", "{} €"])

    def number(self, value, places):
        return "" if value is None else f"{value:{self.grouping}.{places}f}".translate(self.marks)

    def line(self, cells):
        special = set(f'{self.delimiter}"\n')
        quoted = ('"' + cell.replace('"', self.quote) + '"' if special & set(cell) else cell for cell in cells)
        return self.delimiter.join(quoted) + "\n"

    def row(self, small, count, price, day, name):
        price = self.money.format(self.number(price, 2)) if price else ""
        return [self.number(small, 3), self.number(count, 0), price, day.strftime(self.date) if day else "", name or ""]


def random_row(rng):
    day = datetime.date(2024, rng.randint(1, 12), rng.choice([1, 2, 3, 11, 25]))
    name = rng.choice(["3.1", "3.10", "1,5", 'a "b", c', "two\nlines", "NA", "dev", "#7"])
    cells = [rng.randrange(3000) / 1000, rng.randrange(4000), rng.randrange(1, 300_000) / 100, day, name]
    missing_share = rng.choice([0, 0, 0.7, 1])
    return [None if rng.random() < missing_share else cell for cell in cells]


@pytest.mark.parametrize("seed", range(12))
def test_every_row_gets_one_prediction_which_is_the_one_it_gets_alone(trainer, seed):
    rng = random.Random(seed)
    exporter = Exporter(rng)
    names = ["small", "count", "price", "day", "name"]
    rows = [exporter.row(*random_row(rng)) for _ in range(200)]
    trainer.write(
        "train.csv",
        exporter.line([*names, "y"]) + "".join(exporter.line([*row, str(rng.randrange(99))]) for row in rows),
    )
    trainer.train(train={**FIT, "num_iterations": 10, "min_data_per_group": 1})
    header = exporter.line(names)
    new = [exporter.line(row) for row in [*rows[:14], next(row for row in rows if any(row))]]
    together = trainer.predictions(trainer.write("new.csv", header + "".join(new)))
    assert [trainer.predictions(trainer.write("one.csv", header + line)) for line in new] == [
        [value] for value in together
    ]
    assert together[:14] == trainer.predictions("train.csv")[:14]
