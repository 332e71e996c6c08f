"""Tables in several parts: folders, globs, and the columns that KEY=VALUE folders hold."""

import pytest

TRAIN = {"objective": "regression", "num_iterations": 5}
PARTITIONS = [
    (2023, "a/b", "a%2Fb"),
    (2023, "oslo", "oslo"),
    (2024, "", "__HIVE_DEFAULT_PARTITION__"),
    (2024, "oslo", "oslo"),
]


@pytest.fixture
def lake(trainer):
    """The model of train.csv, whose rows also lie in the folder run=7/lake."""
    whole = {"y": [], "x": [], "year": [], "city": []}
    for place, (year, city, spelt) in enumerate(PARTITIONS):
        folder = f"run=7/lake/year={year}/city={spelt}"
        (trainer.folder / folder).mkdir(parents=True)
        part = {"y": [place * 3 + row % 10 / 7 for row in range(150)], "x": [row % 10 for row in range(150)]}
        trainer.table(f"{folder}/part-0.csv", part)
        trainer.write(f"{folder}/.part-0.csv.crc", b"crc\0\1\2")
        for name, values in {**part, "year": [year] * 150, "city": [city] * 150}.items():
            whole[name] += values
    trainer.write("run=7/lake/_SUCCESS", "")
    (trainer.folder / "run=7/lake/_temporary").mkdir()
    trainer.write("run=7/lake/_temporary/part-9.csv", "y,x\n1,2\n")
    trainer.table("train.csv", whole)
    trainer.train(train=TRAIN)
    return trainer.bytes()


@pytest.mark.parametrize(
    "paths",
    [
        "run=7/lake",
        "run=7/lake/",
        "run=7/lake/*",
        "run=7/lake/*/*/*.csv",
        ["run=7/lake/year=2023", "run=7/lake/year=2024"],
    ],
)
def test_partitions_are_columns(trainer, lake, paths):
    trainer.train("--strict", data={"train": paths}, train=TRAIN)
    assert trainer.bytes() == lake


@pytest.mark.usefixtures("lake")
def test_predict_takes_folders_several_files_and_one_part(trainer):
    expected = trainer.predict("train.csv", "--keep", "*")
    assert list(expected) == ["y", "x", "year", "city", "prediction"]
    assert trainer.predict("run=7/lake", "--keep", "*") == expected
    files = sorted(str(path) for path in trainer.folder.glob("run=7/lake/year=*/*/*.csv"))
    assert trainer.predict(*files, "--keep", "*") == expected
    assert trainer.predict(files[-1])["prediction"] == expected["prediction"][-150:]
    assert "also the input" in trainer.error("predict", "model.bin", "run=7/lake", "-o", files[0], code=2)


@pytest.mark.usefixtures("lake")
def test_a_column_that_one_part_lacks_is_named(trainer):
    trainer.table("run=7/lake/year=2024/city=oslo/part-1.csv", {"y": [1.5], "x": [2], "extra": [3]})
    config = trainer.config(data={"train": "run=7/lake"}, train=TRAIN)
    message = trainer.error("train", config, code=3)
    assert 'no column "extra", which' in message and "part-1.csv" in message
    trainer.run("train", config, "--set", "data.ignore=extra")


@pytest.mark.usefixtures("lake")
def test_a_folder_with_a_transaction_log_or_nothing_is_refused(trainer):
    (trainer.folder / "run=7/lake/_delta_log").mkdir()
    assert "deleted rows" in trainer.error("predict", "model.bin", "run=7/lake", code=3)
    assert "holds no file" in trainer.error("predict", "model.bin", "run=7/lake/_delta_log", code=3)
