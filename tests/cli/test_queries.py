"""Tables that are the rows of a DuckDB query."""

import random

import pytest

TRAIN = {"objective": "regression", "num_iterations": 4, "bagging_fraction": 0.5, "bagging_freq": 1}
JOIN = "SELECT y, x, city FROM 'rows.csv' JOIN read_csv(['shops.csv']) USING (shop)"


@pytest.fixture
def job(trainer):
    """rows.csv and shops.csv, with a model of their join."""
    rng = random.Random(0)
    shop, x = [rng.randrange(6) for _ in range(600)], [rng.randrange(40) for _ in range(600)]
    y = [s % 3 * 4 + v / 8 for s, v in zip(shop, x, strict=True)]
    trainer.table("rows.csv", {"y": y, "x": x, "shop": shop})
    trainer.table("shops.csv", {"shop": range(6), "city": ["Oslo", "Köln", "it's"] * 2})
    rows = sorted((v, u, ["Oslo", "Köln", "it's"][s % 3]) for v, u, s in zip(y, x, shop, strict=True))
    trainer.table("train.csv", dict(zip(["y", "x", "city"], zip(*rows, strict=True), strict=True)))
    trainer.train(train=TRAIN)
    return trainer


def test_a_filter_keeps_the_order_of_its_file(job):
    job.train(data={"train": "rows.csv"}, train=TRAIN)
    expected = job.bytes()
    job.train(data={"train": {"query": "SELECT y, x + 0 AS x, shop FROM rows.csv WHERE x >= 0; -- all"}}, train=TRAIN)
    assert job.bytes() == expected


def test_a_join_is_sorted_by_its_columns(job):
    expected = job.bytes()
    for threads in (1, 3):
        job.train("--threads", threads, data={"train": {"query": JOIN}}, train=TRAIN)
        assert job.bytes() == expected
    assert job.predict("--query", JOIN) == job.predict("train.csv")


def test_ties_of_an_order_are_broken_before_a_limit(job):
    found = job.predict("--query", f"{JOIN} ORDER BY city DESC LIMIT 30", "--keep", "*")
    whole = job.predict("train.csv", "--keep", "*")
    assert found["x"] == [x for x, city in zip(whole["x"], whole["city"], strict=True) if city == "it's"][:30]


def test_random_draws_repeat(job):
    query = "SELECT x + random() AS x, city FROM 'train.csv' USING SAMPLE 50"
    assert job.predict("--query", query, "--keep", "x") == job.predict("--query", query, "--keep", "x")


def test_paths_are_relative_to_the_config(job):
    (job.folder / "sub").mkdir()
    job.table("sub/train.csv", {"y": [0.5, 2] * 35, "x": [1, 2] * 35})
    query = {"query": "FROM 'train.csv'"}
    sets = {"train": query, "valid": query, "test": {"few": {"query": "FROM read_csv('tr*.csv') LIMIT 9"}}}
    job.run("train", job.config("sub/config.toml", data=sets, train=TRAIN))
    rows = {
        name: data["rows"]
        for name, data in job.json("sub/metrics.json")["data"].items()
        if name in ("train", "valid", "few")
    }
    assert rows == {"train": 70, "valid": 70, "few": 9}
    job.run("train", "sub/config.toml", "--set", "data.train.query=SELECT y, x FROM 'train.csv'")
    assert job.json("sub/metrics.json")["data"]["train"]["rows"] == 600


def test_init_and_eval_take_a_query(job):
    job.write("draft.toml", job.run("init", "--query", JOIN, "--label", "y").stdout)
    job.run("train", "draft.toml", "--backend", "cpu", "--set", "train.num_iterations=3")
    assert job.run("eval", "model.bin", "--query", JOIN).stdout == job.run("eval", "model.bin", "train.csv").stdout
    assert "not both" in job.error("eval", "model.bin", "train.csv", "--query", JOIN, code=2)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT nothing FROM 'train.csv'", '"nothing" not found'),
        ("FROM 'absent.csv'", "absent.csv"),
        ("SELECT city::INT AS x, city FROM 'train.csv'", "Could not convert"),
        ("COPY (SELECT 1) TO 'out.csv'", "one SELECT"),
        ("INSTALL excel", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("FROM 'file://train.csv'", "only local files"),
        ("FROM read_xlsx('train.csv')", "excel"),
        ("SELECT x, [city] AS city FROM 'train.csv'", '"city" is nested'),
    ],
)
def test_a_failing_query_is_named_and_writes_nothing(job, query, cause):
    before = sorted(job.folder.iterdir())
    environment = {"HOME": str(job.folder), "TMPDIR": str(job.folder)}
    assert cause in job.error("predict", "model.bin", "--query", query, "-o", "out.csv", code=3, env=environment)
    assert sorted(job.folder.iterdir()) == before


def test_a_query_is_not_written_over_its_source(job):
    assert "also the input" in job.error("predict", "model.bin", "--query", JOIN, "-o", "shops.csv", code=2)
