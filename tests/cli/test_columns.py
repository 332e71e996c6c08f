"""What each column becomes: a feature of some type, a label, or nothing."""

import datetime
import random

import pytest

ROWS = 300
FEW_ROUNDS = {"objective": "regression", "num_iterations": 3}
EXACT = {"objective": "regression", "num_iterations": 30, "learning_rate": 1, "min_data_in_leaf": 1}


def noise(seed, count=ROWS):
    rng = random.Random(seed)
    return [round(rng.random(), 6) for _ in range(count)]


def features(trainer):
    return {feature["name"]: feature for feature in trainer.inspect()["features"]}


def value_range(feature):
    return feature["training"]["min"], feature["training"]["max"]


def test_a_date_becomes_five_numbers(trainer):
    trainer.table("train.csv", {"at": ["2024-02-29 23:30:00-02:00", "2025-12-28T07:00Z"] * 50, "y": noise(0, 100)})
    trainer.train(train=FEW_ROUNDS)
    instants = tuple(
        datetime.datetime.fromisoformat(text).timestamp() for text in ("2024-03-01 01:30Z", "2025-12-28 07:00Z")
    )
    assert {name: value_range(feature) for name, feature in features(trainer).items()} == {
        "at.instant": instants,
        "at.month": (3, 12),
        "at.day": (1, 28),
        "at.weekday": (5, 7),
        "at.hour": (1, 7),
    }


def test_day_and_month_that_nothing_tells_apart_need_date_format(trainer):
    trainer.table("train.csv", {"at": ["01/02/2024", "03/04/2024"] * 50, "y": noise(0, 100)})
    error = trainer.error("train", trainer.config(train=FEW_ROUNDS), code=3)
    assert "line 2" in error and "data.date_format" in error
    for date_format, months in (("dmy", (2, 4)), ("%m/%d/%Y", (1, 3))):
        trainer.train(data={"date_format": date_format}, train=FEW_ROUNDS)
        assert value_range(features(trainer)["at.month"]) == months


def test_a_late_date_settles_the_order_of_day_and_month(trainer):
    trainer.table("train.csv", {"at": ["01/02/2024"] * 9000 + ["13/02/2024"], "y": noise(0, 9001)})
    trainer.train(train=FEW_ROUNDS)
    assert value_range(features(trainer)["at.month"]) == (2, 2)
    assert len(trainer.predictions("train.csv")) == 9001


def test_a_mark_that_may_be_decimal_or_thousands_needs_the_decimal_key(trainer):
    trainer.write("train.csv", "x;y\n" + "1.250;1\n2.500;2\n" * 20)
    assert "data.decimal" in trainer.error("train", trainer.config(train=FEW_ROUNDS), code=3)
    for mark, expected in ((".", (1.25, 2.5)), (",", (1250, 2500))):
        trainer.train(data={"decimal": mark}, train=FEW_ROUNDS)
        assert value_range(features(trainer)["x"]) == expected


def test_ids_and_free_text_are_left_out_unless_declared(trainer):
    columns = {"user_id": range(ROWS), "note": [f"call {row}" for row in range(ROWS)], "x": noise(0), "y": noise(1)}
    trainer.table("train.csv", columns)
    [warning] = trainer.train(train=FEW_ROUNDS)["warnings"]
    assert '"user_id", "note"' in warning and list(features(trainer)) == ["x"]
    assert trainer.train(data={"numeric": ["user_id"], "categorical": ["note"]}, train=FEW_ROUNDS)["warnings"] == []
    assert list(features(trainer)) == ["user_id", "note", "x"]


def test_declared_categories_keep_every_digit(trainer):
    codes = ["5411", "5411.0", "02134", "2134", "90071992547409930", "90071992547409931", "-1"]
    trainer.table("train.csv", {"code": codes * 10, "y": noise(0, 70)})
    trainer.train(data={"categorical": ["code"]}, train=FEW_ROUNDS)
    assert set(features(trainer)["code"]["categories"]) == set(codes) - {"5411.0"}


def test_text_among_mostly_numbers_is_named_and_can_be_declared_missing(trainer):
    trainer.table("train.csv", {"x": [1, 2, 3, "n.d.", -999] * 60, "y": noise(0)})
    [warning] = trainer.train(train=FEW_ROUNDS)["warnings"]
    assert '"n.d."' in warning and "data.missing" in warning
    trainer.train(data={"missing": ["n.d.", "-999"]}, train=FEW_ROUNDS)
    assert features(trainer)["x"]["training"] == {"min": 1, "max": 3, "mean": pytest.approx(2), "missing_share": 0.4}
    assert len(set(trainer.predictions(trainer.write("new.csv", "x\nn.d.\n-999.0\nNA\n")))) == 1


@pytest.mark.parametrize("max_bin", [255, 256])
def test_missing_cells_outside_the_sample_get_their_own_bin(trainer, max_bin):
    x = [None, *noise(0, 19999)]
    trainer.table("train.csv", {"x": x, "y": [100 * (value is None) for value in x]})
    trainer.train(train={**EXACT, "max_bin": max_bin, "bin_construct_sample_cnt": 1000})
    assert trainer.predictions(trainer.write("new.csv", "x\nNA\n0\n1\n")) == pytest.approx([100, 0, 0], abs=0.01)


def test_a_column_that_was_empty_in_training_may_hold_anything_later(trainer):
    trainer.table("train.csv", {"note": [None] * ROWS, "x": noise(0), "y": noise(1)})
    trainer.train(train=FEW_ROUNDS)
    assert len(set(trainer.predictions(trainer.write("new.csv", "note,x\n,0.5\nlate,0.5\n7,0.5\n")))) == 1


@pytest.mark.parametrize("objective", ["binary", "regression"])
def test_a_feature_that_gives_the_label_away_is_named(trainer, objective):
    y = noise(0, 2000) if objective == "regression" else [int(value > 0.7) for value in noise(0, 2000)]
    strong = [label + extra * 1.5 for label, extra in zip(y, noise(1, 2000), strict=True)]
    trainer.table("train.csv", {"strong": strong, "refund": [label * 7 for label in y], "y": y})
    [warning] = trainer.train(train={**FEW_ROUNDS, "objective": objective})["warnings"]
    assert '"refund"' in warning and "strong" not in warning


@pytest.mark.parametrize(
    ("labels", "positive", "classes", "warns"),
    [
        (["10", "9"], None, ["9", "10"], False),
        (["+1", "-1"], None, ["-1", "1"], False),
        (["Yes", "no"], None, ["no", "Yes"], False),
        (["TRUE", "false", "True"], None, ["false", "true"], False),
        (["fraud", "legit"], None, ["fraud", "legit"], True),
        (["fraud", "legit"], "fraud", ["legit", "fraud"], False),
        (["0", "1.0"], "0", ["1", "0"], False),
        (["b", "c", "a"], None, ["a", "b", "c"], False),
    ],
)
def test_classes_are_ordered_with_the_positive_one_last(trainer, labels, positive, classes, warns):
    trainer.table("train.csv", {"x": noise(0, 20 * len(labels)), "y": labels * 20})
    metrics = trainer.train(
        data={"positive": positive, "valid": "train.csv"}, train={"num_iterations": 1, "min_data_in_leaf": 1}
    )
    assert trainer.inspect()["classes"] == classes
    assert bool(metrics["warnings"]) == warns


@pytest.mark.parametrize(
    ("labels", "classes", "warning"),
    [
        (["no", "yes", "yes", "Yes"], ["no", "yes"], '"Yes" and "yes"'),
        (["no", "yes", "NA", "None"], ["no", "yes"], None),
        (["cat", "dog", "eel", "NULL"], ["cat", "dog", "eel"], None),
        (["EU", "NA", "SA", "SA"], ["EU", "NA", "SA"], 'class "NA"'),
        (["a", "A", "none", "-"], ["-", "A", "a", "none"], None),
    ],
)
def test_a_slip_adds_no_class_unless_the_label_is_declared(trainer, labels, classes, warning):
    trainer.table("train.csv", {"x": noise(0), "y": labels * 75})
    warnings = trainer.train(data={"drop_unlabelled": True})["warnings"]
    assert [warning in line for line in warnings] == [True] if warning else not warnings
    assert trainer.inspect()["classes"] == classes
    for column in ("y", 2):
        assert not trainer.train(data={"categorical": [column]})["warnings"]
        assert set(trainer.inspect()["classes"]) == set(labels)


def test_a_label_cut_short_by_the_end_of_the_file_is_refused(trainer):
    trainer.write("train.csv", "x,y\n" + "".join(f"{x},no\n{x},yes\n" for x in noise(0)) + "0.5,ye")
    error = trainer.error("train", trainer.config(), code=3)
    assert '"ye"' in error and "cut short" in error


def test_the_indexes_of_a_table_that_pandas_saved_again_and_again_are_not_features(trainer):
    indexes = dict.fromkeys(["", "Unnamed: 0.1", "Unnamed: 0"], range(ROWS))
    trainer.table("train.csv", {**indexes, "x": noise(0), "y": noise(1)})
    [warning] = trainer.train(train=FEW_ROUNDS)["warnings"]
    assert '"Unnamed: 0.1", "Unnamed: 0"' in warning and list(features(trainer)) == ["x"]


def test_a_few_whole_numbers_need_an_objective_and_a_new_class_is_refused(trainer):
    trainer.table("train.csv", {"x": noise(0), "y": [1, 2, 3] * 100})
    assert "train.objective" in trainer.error("train", trainer.config(), code=2)
    trainer.table("valid.csv", {"x": noise(0, 3), "y": [1, 2, 4]})
    config = trainer.config(data={"valid": "valid.csv"}, train={"objective": "multiclass"})
    assert "valid.csv: line 4" in trainer.error("train", config, code=3)


def test_valid_fraction_under_time_holds_out_the_latest_rows_and_learns_nothing_from_them(trainer):
    days = list(range(100))
    random.Random(0).shuffle(days)
    dates = [datetime.date(2024, 1, 1) + datetime.timedelta(day) for day in days]
    trainer.table("train.csv", {"date": dates, "age": days, "y": noise(0, 100)})
    metrics = trainer.train(data={"time": "date", "valid_fraction": 0.25}, train=FEW_ROUNDS)
    assert metrics["data"]["train"]["rows"] == 75 and metrics["data"]["valid"]["rows"] == 25
    assert list(features(trainer)) == ["age"] and value_range(features(trainer)["age"]) == (0, 74)


def sparse_rows(count):
    """Two variables of 40 flags each, which bundle, and 200 scattered amounts, which do not."""
    rng = random.Random(0)
    for _ in range(count):
        row = {1 + rng.randrange(40): 1, 41 + rng.randrange(40): 1}
        row |= {index: rng.randint(-3, 3) for index in sorted(rng.sample(range(81, 281), 3))}
        yield sum(value * (index % 3) for index, value in row.items()) + rng.random(), row


def test_libsvm_bundles_and_sparse_storage_give_the_dense_tables_model(trainer, backend):
    rows = list(sparse_rows(1500))
    lines = [f"{y} " + " ".join(f"{index}:{value}" for index, value in row.items()) + " # note" for y, row in rows]
    trainer.write("train.svm", "# made up\n" + "\r\n".join(lines))
    columns = {f"f{index}": [row.get(index, 0) for _, row in rows] for index in range(1, 281)}
    trainer.table("train.csv", {"label": [y for y, _ in rows], **columns})
    # These rows break the training set's bundles.
    trainer.write("valid.svm", "3 1:1 2:1 3:1\n1 41:1 42:1 999:5\n0\n")
    data = {"label": "label", "valid": "valid.svm"}
    train = {**FEW_ROUNDS, "num_leaves": 12, "min_data_in_leaf": 3, "metric": "l1"}

    metrics = trainer.train("--backend", backend, data={**data, "train": "train.svm"}, train=train)
    model, predictions = trainer.bytes(), trainer.predictions("train.svm")
    errors = [abs(found - y) for found, y in zip(trainer.predictions("valid.svm"), (3, 1, 0), strict=True)]
    assert metrics["metrics"]["valid"]["l1"] == pytest.approx(sum(errors) / 3)
    trainer.train(data=data, train=train)
    assert trainer.bytes() == model
    trainer.train(data=data, train={**train, "enable_bundle": False})
    assert trainer.predictions("train.csv") == predictions


def test_libsvm_qid_is_the_group(trainer):
    trainer.write("train.svm", "".join(f"{row % 3} qid:{row % 10} 1:{x}\n" for row, x in enumerate(noise(0))))
    trainer.train(data={"train": "train.svm"}, train={"num_iterations": 2})
    model = trainer.inspect()
    assert (model["objective"], model["group"], list(features(trainer))) == ("lambdarank", "qid", ["f1"])
