"""`trainer init` drafts a config that trains as it stands."""

import tomllib

import pytest

ROWS = range(300)
X = [row * 37 % 101 / 7 for row in ROWS]


def draft_and_train(trainer, columns, *arguments):
    trainer.table("table.csv", columns)
    text = trainer.run("init", "table.csv", *arguments).stdout
    (trainer.folder / "config.toml").write_text(text, encoding="utf-8")
    trainer.run("train", "config.toml", "--strict", "--set", "train.num_iterations=5")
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
