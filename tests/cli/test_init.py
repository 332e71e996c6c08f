"""`trainer init` drafts a config that trains as it stands."""

import os
import random
import tomllib

import pytest

ROWS = range(300)
X = [row * 37 % 101 / 7 for row in ROWS]


def draft_and_train(trainer, columns, *arguments):
    trainer.table("table.csv", columns)
    text = trainer.run("init", "table.csv", *arguments).stdout
    (trainer.folder / "config.toml").write_text(text, encoding="utf-8")
    trainer.run("train", "config.toml", "--set", "train.num_iterations=5")
    # Most labels here are noise.
    assert [line for line in trainer.json("metrics.json")["warnings"] if "no better than a constant" not in line] == []
    return tomllib.loads(text)


@pytest.mark.parametrize(
    ("labels", "arguments", "objective"),
    [
        (["no", "yes"], [], "binary"),
        (["fraud", "legit"], [], "binary"),
        ([1, 2], [], "binary"),
        (["a", "b", "c"], [], "multiclass"),
        ([0, 1, 2, 3], [], "multiclass"),
        ([0.5, 1.5, 4], [], "regression"),
        (list(range(50)), [], "regression"),
        ([0, 1, 2], ["--group", "q"], "lambdarank"),
    ],
)
def test_task_follows_the_label(trainer, labels, arguments, objective):
    columns = {"x": X, "q": [row // 12 for row in ROWS], "y": [labels[row % len(labels)] for row in ROWS]}
    config = draft_and_train(trainer, columns, "--label", "y", *arguments)
    assert config["train"]["objective"] == objective
    assert config["train"]["early_stopping_round"] > 0 and config["data"]["valid_fraction"] > 0


def test_awkward_columns_are_provided_for(trainer):
    name = 'say "hi"\n[output]'
    columns = {
        "id": [f"user-{row}" for row in ROWS],
        name: ["a\nb = 1", "c", "d"] * 100,
        "same": [1] * 300,
        "stray": ["12x", *X[1:]],
        "x": X,
        "Y": [None, *([0, 1] * 150)[1:]],
    }
    data = draft_and_train(trainer, columns, "--label", "y")["data"]
    assert (
        data.items()
        >= {"label": "Y", "drop_unlabelled": True, "categorical": [name], "ignore": ["id", "same", "stray"]}.items()
    )


def test_training_without_a_config_hides_no_doubt_about_a_column(trainer):
    def arguments(x):
        table = trainer.table("table.csv", {"x": x, "z": X[::-1], "y": X})
        return "train", table, "--label", "y", "--set", "train.num_iterations=2"

    assert 'line 8, column "x": "12x"' in trainer.error(*arguments([*X[:6], "12x", *X[7:]]), code=3)
    for x, cause in (
        (["pending"] * 30 + X[30:], '"pending", which is read as missing'),
        ([f"about {row}" if row % 9 == 0 else row / 8 for row in ROWS], "is mostly numbers"),
    ):
        trainer.run(*arguments(x))
        assert any(cause in line for line in trainer.json("metrics.json")["warnings"])


@pytest.mark.parametrize("slip", ["no", "NULL", "NA"])
def test_a_slip_in_the_label_is_no_third_class(trainer, slip):
    trainer.table("table.csv", {"x": X, "y": [slip, *["Yes", "No"] * 150][:300]})
    trainer.run("train", "table.csv", "--label", "y", "--set", "train.num_iterations=2")
    model = trainer.inspect()
    assert (model["objective"], model["classes"]) == ("binary", ["No", "Yes"])


def test_stray_text_in_the_label_is_named_with_its_line(trainer):
    trainer.table("table.csv", {"x": X, "y": [*X[:6], "tbd", *X[7:]]})
    assert 'line 8, column "y": "tbd"' in trainer.error("train", "table.csv", "--label", "y", code=3)


def test_a_column_is_named_as_in_a_config(trainer):
    trainer.table("table.csv", {"x": X, "Net  Größe": X[::-1]})
    for name in ("2", "#2", "net GRÖSSE"):
        assert tomllib.loads(trainer.run("init", "table.csv", "--label", name).stdout)["data"]["label"] == "Net  Größe"
    trainer.write("spaces.txt", "x y\n1 2\n3 4\n")
    assert "data.delimiter" in trainer.error("init", "spaces.txt", "--label", "y", code=3)
    assert "is a table" in trainer.error("cv", "table.csv", code=2)


def test_the_queries_of_a_libsvm_table_are_ranked(trainer):
    trainer.write("table.svm", "".join(f"{row % 3} qid:{row // 10} 1:{X[row]}\n" for row in ROWS))
    config = tomllib.loads(trainer.run("init", "table.svm", "--label", "label").stdout)
    assert (config["train"]["objective"], config["data"]["group"]) == ("lambdarank", "qid")


def test_a_row_of_totals_is_no_class(trainer):
    trainer.table("table.csv", {"shop": [*"abc" * 100, "Total"], "x": [*X, 2000], "y": [*[0, 1] * 150, 150]})
    assert tomllib.loads(trainer.run("init", "table.csv", "--label", "y").stdout)["train"]["objective"] == "binary"


def test_positive_class_is_spelt_out(trainer):
    assert draft_and_train(trainer, {"x": X, "y": ["Yes", "no"] * 150}, "--label", "y")["data"]["positive"] == "Yes"


def test_dialect_settings_are_used_and_kept(trainer):
    columns = {"x": ["-", *X[1:]], "y": [0, 1] * 150}
    data = draft_and_train(trainer, columns, "--label", "y", "--set", "data.missing=-")["data"]
    assert data["missing"] == ["-"] and data["ignore"] == []
    assert "does not apply" in trainer.error("init", "table.csv", "--label", "y", "--set", "train.eta=1", code=2)


def test_tiny_table_is_not_split(trainer):
    config = draft_and_train(trainer, {"x": X[:12], "y": [0, 1] * 6}, "--label", "y")
    assert "valid_fraction" not in config["data"]


def test_label_must_exist_and_vary(trainer):
    trainer.table("table.csv", {"price": X, "same": [1] * 300})
    assert 'did you mean "price"?' in trainer.error("init", "table.csv", "--label", "prize", code=3)
    assert "one value" in trainer.error("init", "table.csv", "--label", "same", code=3)


def test_counts_are_not_classes(trainer):
    rng = random.Random(0)
    counts = [sum(rng.random() < 0.05 + x / 100 for _ in range(50)) for x in X]
    assert draft_and_train(trainer, {"x": X, "y": counts}, "--label", "y")["train"]["objective"] == "poisson"
    capped = [min(18, row % 23) for row in ROWS]
    assert draft_and_train(trainer, {"x": X, "y": capped}, "--label", "y")["train"]["objective"] == "poisson"
    codes = rng.choices(range(7), [30, 45, 6, 1, 2, 30, 3], k=300)
    assert draft_and_train(trainer, {"x": X, "y": codes}, "--label", "y")["train"]["objective"] == "multiclass"


def test_whole_numbers_that_are_no_amounts_are_declared(trainer):
    columns = {
        "userId": [row % 40 for row in ROWS],
        "merchant_id": [row % 7 for row in ROWS],
        "area": ["02134", "10001", "94110"] * 100,
        "paid": [row % 40 for row in ROWS],
        "leaves": ["0930", "1415"] * 150,
        "day": [20131101 + row % 30 for row in ROWS],
        "size": ["unknown" if row % 4 == 0 else x for row, x in enumerate(X)],
        "y": X[::-1],
    }
    data = draft_and_train(trainer, columns, "--label", "y")["data"]
    assert (data["categorical"], data["dates"]) == (["userId", "merchant_id", "area"], ["day"])
    assert data["missing"] == ["unknown"]
    assert "day.weekday" in [feature["name"] for feature in trainer.inspect()["features"]]


def test_the_rarer_class_is_positive_and_a_rare_one_gets_its_metric(trainer):
    config = draft_and_train(trainer, {"x": X, "y": ["late" if x > 13.9 else "ontime" for x in X]}, "--label", "y")
    assert config["data"]["positive"] == "late" and "average_precision" in config["train"]["metric"]


def test_a_file_whose_name_is_not_utf8_can_be_opened_from_the_draft(trainer):
    name = os.fsdecode(b"caf\xe9 [1].csv")
    trainer.table(name, {"x": X, "y": X[::-1]})
    trainer.write("config.toml", trainer.run("init", name, "--label", "y", text=False).stdout)
    trainer.run("train", "config.toml", "--set", "train.num_iterations=2", text=False)
    trainer.write(os.fsdecode(b"caf\xe8 [1].csv"), "x,y\n")
    assert b"rename it" in trainer.run("init", name, "--label", "y", text=False, code=2).stderr
