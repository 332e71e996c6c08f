"""trainer_gbdt, over the built library."""

import datetime
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from trainer_gbdt import Classifier, Ranker, Regressor, TrainerError, TrainerWarning, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KEYS = {"num_iterations": 8, "backend": "cpu", "threads": 1}


@pytest.fixture(scope="module")
def frame():
    rng, count = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count)),
            "n": rng.integers(-5, 5, count),
            "city": rng.choice(["Zürich", "a rather long name of a town", "Oslo", None], count),
            "flag": rng.random(count) < 0.5,
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 10**7, count), unit="s"),
        }
    )
    frame["y"] = frame.x.fillna(2) + frame.n + 3 * (frame.city == "Oslo") + frame.flag + frame["at"].dt.day_of_week
    return frame


def saved(estimator, trainer):
    estimator.save(trainer.folder / "python.bin")
    return trainer.bytes("python.bin")


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow", "chunks", "text dates"])
def test_a_frame_gives_the_model_file_of_its_csv_file(trainer, frame, library):
    frame.to_csv(trainer.folder / "train.csv", index=False)
    trainer.train(train={"objective": "regression", "num_iterations": 8})
    X = frame.drop(columns="y")
    table = pa.Table.from_pandas(X)
    X = {
        "pandas": X.astype({"city": "category", "n": "Int8"}),
        "polars": pl.from_pandas(X),
        "pyarrow": table,
        "chunks": pa.concat_tables([table.slice(0, 13), table.slice(13)]),
        "text dates": X.astype({"at": str}),
    }[library]
    estimator = Regressor(**KEYS).fit(X, frame.y)
    assert saved(estimator, trainer) == trainer.bytes()
    assert estimator.predict(X).tolist() == trainer.predictions("train.csv")
    assert load(trainer.folder / "model.bin").predict(frame.iloc[:, ::-1]).tolist() == estimator.predict(X).tolist()


def test_every_arrow_type_reads_as_its_value():
    values = np.arange(200) % 10
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(int(value)) for value in values]
    stamps = pa.array([datetime.datetime.combine(day, datetime.time()) for day in days])
    numbers = [pa.array(values).cast(kind) for kind in ("int8", "uint16", "int32", "uint64", "float", "halffloat")]
    numbers += [pa.array([Decimal(int(value)) for value in values], pa.decimal128(9, 2))]
    numbers += [pa.array(values * 1000, pa.duration("ms"))]
    dates = [pa.array(days), pa.array(days, pa.date64()), stamps.cast(pa.timestamp("ns", "Asia/Tokyo")), stamps]
    words = pa.array([f"the word number {value}" if value % 2 else f"w{value}" for value in values])
    texts = [words, words.cast(pa.large_string()), words.cast(pa.string_view()), words.dictionary_encode()]
    for arrays in (numbers, dates, texts):
        estimator = Regressor(**KEYS, min_data_in_leaf=1, min_data_per_group=1).fit(pa.table({"x": arrays[0]}), values)
        wanted = estimator.predict(pa.table({"x": arrays[0]}))
        assert len(set(wanted)) > 5
        for array in arrays:
            assert estimator.predict(pa.table({"x": array}).slice(3)).tolist() == wanted[3:].tolist(), array.type


def test_a_column_that_cannot_be_read_matters_only_if_it_is_used():
    table = pa.table({"x": np.arange(50.0), "tags": [[1]] * 50})
    with pytest.raises(TrainerError, match='"tags" has the Arrow type'):
        Regressor(**KEYS).fit(table, np.arange(50))
    assert Regressor(**KEYS, ignore=[1]).fit(table, np.arange(50)).features_ == ["x"]


def test_a_sparse_matrix_gives_the_model_of_the_dense_one(trainer):
    X = scipy.sparse.random(9000, 12, density=0.1, format="csr", random_state=0)
    y = X @ np.arange(12)
    keys = {**KEYS, "bin_construct_sample_cnt": 2000}
    sparse, dense = Regressor(**keys).fit(X, y), Regressor(**keys).fit(X.toarray(), y)
    assert sparse.describe()["trees"] == dense.describe()["trees"]
    assert sparse.predict(X).tolist() == dense.predict(X.toarray()).tolist()


@pytest.mark.parametrize(
    "labels", [["win", "lose"], ["no", "yes"], [False, True], [-1.0, 1.0], [10, 2, 1], list("cab")]
)
def test_probabilities_follow_the_classes_whatever_their_order_in_the_model(trainer, labels):
    X = (np.arange(300) % len(labels)).reshape(-1, 1)
    y = np.array(labels)[X[:, 0]]
    estimator = Classifier(**KEYS).fit(X, y)
    assert estimator.classes_.tolist() == sorted(labels)
    assert estimator.predict(X).tolist() == y.tolist()
    saved(estimator, trainer)
    assert load(trainer.folder / "python.bin").predict(X).tolist() == y.tolist()


def test_quantiles_and_intervals_are_the_command_lines(trainer):
    x, noise = np.random.default_rng(0).random((2, 400))
    keys = {"objective": "quantile", "alpha": [0.1, 0.5, 0.9], "coverage": 0.8, "valid_fraction": 0.25}
    estimator = Regressor(**KEYS, **keys).fit(pd.DataFrame({"x": x}), x + noise)
    saved(estimator, trainer)
    expected = trainer.predict(trainer.table("new.csv", {"x": x}), model="python.bin")
    found = estimator.predict_columns(pd.DataFrame({"x": x}))
    assert list(found) == ["prediction", "q_0.1", "q_0.5", "q_0.9", "lower", "upper"]
    assert all(found[name].tolist() == list(map(float, cells)) for name, cells in expected.items())


def test_contributions_sum_to_the_raw_score_and_a_pickle_keeps_them(frame):
    X = frame.drop(columns="y")
    estimator = Classifier(**KEYS).fit(X, pd.qcut(frame.y, 3, labels=["low", "middle", "high"]))
    contributions = pickle.loads(pickle.dumps(estimator)).predict_contributions(X)
    assert contributions.shape == (len(X), 3, len(estimator.features_) + 1)
    np.testing.assert_allclose(contributions.sum(axis=2), estimator.predict_raw(X), atol=1e-9)
    assert X.columns[estimator.feature_importances_.argmax()] == "n"


def test_a_ranker_takes_queries_or_their_sizes_and_stops_on_its_eval_set(trainer, frame):
    X, y = frame[["x", "n"]], (frame.n > 2).astype(int)
    queries = np.arange(len(X)) // 20
    keys = {**KEYS, "num_iterations": 100, "early_stopping_round": 2}
    by_query = Ranker(**keys).fit(X, y, queries, eval_set=[(X, y, queries)])
    assert saved(by_query, trainer) == saved(Ranker(**keys).fit(X, y, [20] * 30, eval_set=(X, y, [20] * 30)), trainer)
    assert by_query.describe()["rounds"] < 10
    assert isinstance(load(trainer.folder / "python.bin"), Ranker)


def test_a_grid_search_over_a_pipeline_finds_the_better_key(frame):
    pipeline = make_pipeline(StandardScaler(), Regressor(**KEYS))
    search = GridSearchCV(pipeline, {"regressor__learning_rate": [0.001, 0.3]}, cv=2).fit(frame[["x", "n"]], frame.y)
    assert search.best_params_ == {"regressor__learning_rate": 0.3}


def test_faults_and_warnings_are_pythons_and_nothing_is_printed_or_written(frame, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TrainerError, match="did you mean num_leaves") as caught:
        Regressor(num_leavs=3).fit(frame[["x"]], frame.y)
    assert pickle.loads(pickle.dumps(caught.value)).status == 2
    with pytest.raises(TrainerError, match="rmse") as caught:
        Regressor(**KEYS, valid_fraction=0.2, gates=[{"metric": "rmse", "max": 0}]).fit(frame[["x"]], frame.y)
    assert caught.value.status == 5
    with pytest.warns(TrainerWarning, match="constant"):
        estimator = Regressor(**KEYS).fit(frame[["x"]].assign(one=1), frame.y)
    with pytest.raises(TrainerError, match='no column "x"'):
        estimator.predict(frame[["n"]])
    assert capfd.readouterr() == ("", "")
    assert os.listdir() == []


def test_threads_train_and_predict_at_once(frame):
    X = frame.drop(columns="y")
    shared = Regressor(**KEYS).fit(X, frame.y)

    def work(_):
        own = Regressor(**{**KEYS, "threads": 2}).fit(X, frame.y)
        return own.predict_contributions(X).tolist(), shared.predict_contributions(X).tolist()

    with ThreadPoolExecutor(4) as pool:
        answers = [answer for pair in pool.map(work, range(4)) for answer in pair]
    assert all(answer == answers[0] for answer in answers)


def test_ctrl_c_ends_a_fit_and_leaves_the_interpreter_usable(root, tmp_path):
    script = """
import numpy, signal, threading, time, trainer_gbdt
signal.signal(signal.SIGINT, signal.default_int_handler)
X = numpy.random.default_rng(0).random((500, 3))
estimator = trainer_gbdt.Regressor(num_iterations=1_000_000, learning_rate=1e-5, backend="cpu", threads=1)
def tell():
    while threading.active_count() < 3:
        time.sleep(0.05)
    time.sleep(0.2)
    print("training", flush=True)
threading.Thread(target=tell).start()
try:
    estimator.fit(X, X[:, 0])
except KeyboardInterrupt:
    print(estimator.set_params(num_iterations=2).fit(X, X[:, 0]).describe()["rounds"])
"""
    env = {**os.environ, "PYTHONPATH": str(root / "app/python")}
    with subprocess.Popen([sys.executable, "-c", script], env=env, cwd=tmp_path, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"training\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=120)[0] == b"2\n"
    assert os.listdir(tmp_path) == []


WEIGHTS_ARE_NOT_COPIES = "bin edges and min_data_in_leaf count rows, whatever their weights"
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS_ARE_NOT_COPIES,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS_ARE_NOT_COPIES,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [Classifier, Regressor, Ranker])
def test_scikit_learns_checks_pass(kind):
    estimator = kind(**KEYS, learning_rate=0.5, min_data_in_leaf=2)
    results = check_estimator(estimator, expected_failed_checks=EXPECTED_FAILURES, on_fail=None)
    assert [f"{each['check_name']}: {each['exception']!r}" for each in results if each["status"] == "failed"] == []
    assert sum(each["status"] == "passed" for each in results) > 35


def test_a_preset_gives_the_command_lines_model_and_decisions_are_keys(trainer, frame):
    frame.assign(y=frame.y > 4).to_csv(trainer.folder / "train.csv", index=False)
    trainer.train(train={"objective": "binary", "preset": "good", "num_iterations": 8}, decision={"threshold": 0.9})
    X = frame.drop(columns="y")
    estimator = Classifier(**KEYS, preset="good", threshold=0.9).fit(X, frame.y > 4)
    assert saved(estimator, trainer) == trainer.bytes()
    assert estimator.predict(X).tolist() == (estimator.predict_proba(X)[:, 1] >= 0.9).tolist()
