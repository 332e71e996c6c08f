"""Models that the real LightGBM and XGBoost trained. scripts/test-peers.sh runs these under other releases too."""

import json
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from model_sets import ALL_SETS, distance, find_set, made_set, numbers, outputs

XGBOOST_VERSION = tuple(map(int, xgboost.__version__.split(".")[:2]))
XGBOOST_OBJECTIVES = {
    "regression": "reg:squarederror",
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "poisson": "count:poisson",
    "lambdarank": "rank:ndcg",
}


@pytest.fixture(params=ALL_SETS)
def data(request, trainer):
    return find_set(request, trainer)


def frames(data, codes):
    """The training and validation features, with the same categories. They stay text, or become integer codes."""
    train, valid = data.features(data.train), data.features(data.valid)
    names = list(train.select_dtypes("category"))
    for name in names:
        valid[name] = valid[name].astype(object).astype("category").cat.set_categories(train[name].cat.categories)
        for frame in (train, valid) if codes else ():
            frame[name] = frame[name].cat.codes.replace(-1, np.nan)
    return train, valid, names


def class_count(data):
    return {"num_class": data.labels().max() + 1} if data.objective == "multiclass" else {}


def train_lightgbm(trainer, data, codes=False, **parameters):
    train, valid, names = frames(data, codes)
    parameters = {"objective": data.objective, "verbose": -1, "num_threads": 1, **class_count(data), **parameters}
    rows = lightgbm.Dataset(train, data.labels(), group=data.group_sizes(), categorical_feature=names)
    booster = lightgbm.train(parameters, rows, data.rounds)
    booster.save_model(trainer.folder / "theirs")
    return booster, valid


def train_xgboost(trainer, data, codes=False, form="json", **parameters):
    codes = codes or XGBOOST_VERSION < (3, 1)  # those do not save the names
    train, valid, names = frames(data, codes)
    options = {"enable_categorical": True, "nthread": 1}
    if codes:
        options |= {"feature_names": list(train), "feature_types": ["c" if name in names else "q" for name in train]}
    rows, valid_rows = (xgboost.DMatrix(frame.to_numpy() if codes else frame, **options) for frame in (train, valid))
    rows.set_info(label=data.labels(), group=data.group_sizes())
    parameters = {"objective": XGBOOST_OBJECTIVES[data.objective], "nthread": 1, **class_count(data), **parameters}
    booster = xgboost.train({"tree_method": "hist", **parameters}, rows, data.rounds)
    (trainer.folder / "theirs").write_bytes(booster.save_raw(form))
    return booster, valid, valid_rows


def import_and_predict(trainer, valid, *flags):
    valid.to_csv(trainer.folder / "rows.csv", index=False)
    names = ",".join(valid)  # LightGBM turns their spaces into underscores
    trainer.run("import", "theirs", "-o", "model.bin", *(["--features", names] if " " in names else []))
    return trainer.predict("rows.csv", *flags)


def test_lightgbm_model_predicts_as_there(trainer, data):
    booster, valid = train_lightgbm(trainer, data)
    assert distance(outputs(import_and_predict(trainer, valid)), booster.predict(valid)) < 1e-9


def test_xgboost_model_predicts_as_there(trainer, data):
    booster, valid, rows = train_xgboost(trainer, data)
    assert distance(outputs(import_and_predict(trainer, valid)), booster.predict(rows)) < 1e-5


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("regression", {"codes": True}),
        ("regression", {"zero_as_missing": True, "reg_sqrt": True}),
        ("regression", {"use_missing": False, "objective": "regression_l1"}),
        ("regression", {"min_data_in_leaf": 2000}),
        ("binary", {"boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1, "sigmoid": 0.7}),
        ("binary", {"objective": "cross_entropy_lambda"}),
        ("multiclass", {"objective": "multiclassova", "boosting": "dart"}),
    ],
    ids=str,
)
def test_lightgbm_variants_predict_as_there_and_export_again(trainer, name, parameters):
    booster, valid = train_lightgbm(trainer, made_set(trainer, name), **parameters)
    ours = import_and_predict(trainer, valid, "--leaf")
    assert distance(outputs(ours), booster.predict(valid)) < 1e-9
    assert distance(numbers(ours, "leaf_"), booster.predict(valid, pred_leaf=True)) == 0
    trainer.run("export", "model.bin", "--format", "lightgbm", "-o", "again.txt")
    valid["kind"] = valid["kind"].astype("category")
    assert distance(outputs(ours), lightgbm.Booster(model_file=trainer.folder / "again.txt").predict(valid)) < 1e-9


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("binary", {"codes": True}),
        ("binary", {"objective": "binary:logitraw", "max_cat_to_onehot": 100}),
        ("binary", {"objective": "reg:logistic", "booster": "dart", "rate_drop": 0.3}),
        ("multiclass", {"num_parallel_tree": 2, "subsample": 0.7}),
        ("poisson", {"objective": "reg:tweedie", "grow_policy": "lossguide", "max_leaves": 20}),
        ("poisson", {"objective": "reg:absoluteerror", "gamma": 5}),
        ("poisson", {"objective": "survival:cox"}),
        ("regression", {"booster": "dart", "rate_drop": 0.3, "form": "ubj"}),
        ("multiclass", {"booster": "dart", "rate_drop": 0.3, "normalize_type": "forest", "skip_drop": 0.5}),
        ("multiclass", {"form": "ubj"}),
    ],
    ids=str,
)
def test_xgboost_variants_predict_as_there(trainer, name, parameters):
    booster, valid, rows = train_xgboost(trainer, made_set(trainer, name), **parameters)
    assert distance(outputs(import_and_predict(trainer, valid)), booster.predict(rows)) < 1e-5


def test_imported_models_are_explained_as_by_their_makers(trainer, backend):
    data, flags = made_set(trainer, "multiclass"), ["--contrib", "--backend", backend]
    booster, valid = train_lightgbm(trainer, data)
    found = numbers(import_and_predict(trainer, valid, *flags), "contrib_", "bias")
    assert distance(found, booster.predict(valid, pred_contrib=True)) < (1e-6 if backend == "cpu" else 1e-4)
    booster, valid, rows = train_xgboost(trainer, data)
    ours = import_and_predict(trainer, valid, "--raw", *flags)
    found = numbers(ours, "contrib_", "bias")
    assert distance(found.reshape(len(valid), 3, -1).sum(axis=2), numbers(ours, "raw")) < 1e-12
    assert distance(found, booster.predict(rows, pred_contribs=True)) < 1e-4  # XGBoost sums them in float32


def test_values_that_round_to_an_xgboost_threshold_go_where_they_do_there(trainer):
    x = np.array([0.1, 0.3, 0.7, 16777216.0, 16777218.0], np.float32)
    booster = xgboost.train(
        {"min_child_weight": 0, "lambda": 0, "nthread": 1}, xgboost.DMatrix(x[:, None], np.arange(5)), 1
    )
    (trainer.folder / "theirs").write_bytes(booster.save_raw("json"))
    middles = (x.astype(float) + np.nextafter(x, np.float32(0))) / 2
    near = np.concatenate([x, middles, np.nextafter(middles, 0), np.nextafter(middles, np.inf)])
    ours = outputs(import_and_predict(trainer, pd.DataFrame({"f0": near})))
    assert len(set(ours.ravel())) == len(x)
    assert distance(ours, booster.predict(xgboost.DMatrix(near[:, None]))) < 1e-5


@pytest.mark.parametrize("values", [[" a", "b ", "e\u0301"], [0.5, 2.0, 1e-7], [True, False]], ids=ascii)
def test_categories_are_matched_however_pandas_spelt_them(trainer, values):
    frame = pd.DataFrame({"kind": pd.Categorical(values * 200)})
    rows = lightgbm.Dataset(frame, list(range(len(values))) * 200)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, rows, 3)
    booster.save_model(trainer.folder / "theirs")
    assert distance(outputs(import_and_predict(trainer, frame)), booster.predict(frame)) < 1e-9


def refusal(trainer):
    line = trainer.error("import", "theirs", "-o", "model.bin", code=3)
    assert not (trainer.folder / "model.bin").exists()
    assert line.startswith("error: theirs: ")
    return line


def test_what_cannot_be_carried_is_refused(trainer):
    data = made_set(trainer, "binary")
    train_xgboost(trainer, data, objective="binary:hinge")
    assert "binary:hinge" in refusal(trainer)


def test_xgboost_categories_outside_ascii_are_refused_only_where_it_garbles_them(trainer):
    data = made_set(trainer, "binary")
    for path in (data.train, data.valid):
        path.write_text(path.read_text().replace("k7", "kü"), encoding="utf-8")
    booster, valid, rows = train_xgboost(trainer, data)
    if (3, 1) <= XGBOOST_VERSION < (3, 4):
        assert "outside ASCII" in refusal(trainer)
    else:
        assert distance(outputs(import_and_predict(trainer, valid)), booster.predict(rows)) < 1e-5


def fit_frame(trainer, frame, labels, **options):
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(frame, labels, **options), 8)
    booster.save_model(trainer.folder / "theirs")
    return booster


def test_ordered_pandas_categories_are_read_by_name(trainer):
    draw = np.random.default_rng(0)
    size, kind, flag = draw.integers(-1, 4, 600), draw.integers(0, 6, 600), draw.integers(0, 2, 600)
    sizes = pd.Categorical.from_codes(size, ["s", "m", "l", "xl"], ordered=True)
    frame = pd.DataFrame({"flag": flag, "size": sizes, "kind": pd.Categorical.from_codes(kind, list("abcdef"))})
    booster = fit_frame(trainer, frame, np.abs(size - 1) + kind % 2 + flag)
    assert distance(outputs(import_and_predict(trainer, frame)), booster.predict(frame)) < 1e-9


@pytest.mark.parametrize("shop_count", [3, 4, 9])
def test_categories_go_to_their_own_column_or_are_asked_about(trainer, shop_count):
    draw = np.random.default_rng(0)
    size, shop = draw.integers(0, 4, 900), draw.integers(0, shop_count, 900)
    frame = pd.DataFrame({"size": pd.Categorical(10 + 10 * size, ordered=True), "shop": shop})
    booster = fit_frame(trainer, frame, size + 5 * (shop % 2), categorical_feature=["shop"])
    frame.to_csv(trainer.folder / "rows.csv", index=False)
    flags = ["--pandas-categories", "size"] if shop_count <= 4 else []
    if flags:
        assert '"size" and "shop"; name those columns with --pandas-categories' in refusal(trainer)
    trainer.run("import", "theirs", "-o", "model.bin", "--strict", *flags)
    assert distance(outputs(trainer.predict("rows.csv", "--strict")), booster.predict(frame)) < 1e-9


def test_a_flag_beside_a_category_column_is_no_doubt(trainer):
    flag, sex, cabin = np.random.default_rng(0).integers(0, [[2], [2], [3]], (3, 600))
    frame = pd.DataFrame(
        {"flag": flag, "sex": pd.Categorical.from_codes(sex, ["f", "m"]), "cabin": pd.Categorical(cabin + 1), "b": flag}
    )
    booster = fit_frame(trainer, frame, flag + 2 * sex + cabin % 2)
    assert distance(outputs(import_and_predict(trainer, frame)), booster.predict(frame)) < 1e-9


def test_xgboost_model_that_stopped_early_predicts_as_the_class_that_saved_it(trainer):
    draw = np.random.default_rng(0)
    frame = pd.DataFrame(draw.random((400, 2)), columns=["a", "b"])
    labels = frame["a"] + draw.normal(size=400)
    model = xgboost.XGBRegressor(early_stopping_rounds=3, num_parallel_tree=2, n_jobs=1)
    model.fit(frame[:300], labels[:300], eval_set=[(frame[300:], labels[300:])], verbose=False)
    booster = model.get_booster()
    (trainer.folder / "theirs").write_bytes(booster.save_raw("json"))
    assert distance(outputs(import_and_predict(trainer, frame)), booster.predict(xgboost.DMatrix(frame))) < 1e-5
    model.save_model(trainer.folder / "theirs.ubj")
    trainer.run("import", "theirs.ubj", "-o", "model.bin", "--strict")
    assert trainer.inspect()["rounds"] == 2 * (model.best_iteration + 1)
    assert distance(outputs(trainer.predict("rows.csv")), model.predict(frame)) < 1e-5


@pytest.mark.parametrize(
    "body", [b"[" * 1_000_000, b"[$Z#L\x00\x00\x7f" + b"\xff" * 5, b"[$d#L\x00\x00\x7f" + b"\xff" * 5], ids=range(3)
)
def test_ubjson_that_claims_too_much_is_refused(trainer, body):
    trainer.write("theirs", b"{i\x07learner" + body)
    assert "damaged" in refusal(trainer)


@pytest.mark.parametrize("train", [train_lightgbm, train_xgboost, partial(train_xgboost, form="ubj")])
def test_model_cut_short_is_refused(trainer, train):
    train(trainer, made_set(trainer, "binary"))
    whole = trainer.bytes("theirs")
    for length in (len(whole) // 2, len(whole) - 5):
        (trainer.folder / "theirs").write_bytes(whole[:length])
        assert "cut short" in refusal(trainer)


def test_features_can_be_given_their_columns(trainer):
    valid = train_lightgbm(trainer, made_set(trainer, "binary"))[1]
    before = import_and_predict(trainer, valid)
    assert "4 features" in trainer.error("import", "theirs", "-o", "model.bin", "--features", "p,q", code=2)
    assert "two features" in trainer.error("import", "theirs", "-o", "model.bin", "--features", "p,q,r,p", code=2)
    assert import_and_predict(trainer, valid.set_axis(["p p", "q", "r", "s"], axis=1)) == before


def test_classes_can_be_given_their_names(trainer):
    data = made_set(trainer, "binary")
    train_lightgbm(trainer, data)
    trainer.run("import", "theirs", "-o", "model.bin")
    expected = json.loads(trainer.run("eval", "model.bin", "valid.csv", "--label", "y").stdout)["metrics"]
    frame = data.frame(data.valid)
    frame.assign(y=np.array(["<=50K", ">50K"])[frame["y"]]).to_csv(trainer.folder / "named.csv", index=False)
    assert "import --classes" in trainer.error("eval", "model.bin", "named.csv", "--label", "y", code=3)
    assert "2 classes" in trainer.error("import", "theirs", "-o", "model.bin", "--classes", "a,b,c", code=2)
    assert "twice" in trainer.error("import", "theirs", "-o", "model.bin", "--classes", "a,a", code=2)
    trainer.run("import", "theirs", "-o", "model.bin", "--classes", "<=50K,>50K")
    assert json.loads(trainer.run("eval", "model.bin", "named.csv", "--label", "y").stdout)["metrics"] == expected


def test_xgboost_takes_an_absent_entry_as_missing_and_a_written_zero_as_zero(trainer):
    draw = np.random.default_rng(0)
    x = np.where(draw.random((900, 4)) < 0.4, draw.integers(0, 4, (900, 4)), np.nan)
    labels = np.nan_to_num(x, nan=5) @ [1, -1, 2, 0] + 3 * (x[:, 3] == 0)
    rows = xgboost.DMatrix(x, labels, feature_types=["q", "q", "q", "c"], enable_categorical=True)
    booster = xgboost.train({"nthread": 1, "tree_method": "hist"}, rows, 8)
    trainer.write("theirs", bytes(booster.save_raw("json")))
    lines = [" ".join(f"{index}:{value}" for index, value in enumerate(row) if not np.isnan(value)) for row in x]
    trainer.write("rows.svm", "".join(f"0 {line}\n" for line in lines))
    trainer.run("import", "theirs", "-o", "model.bin", "--strict")
    assert distance(outputs(trainer.predict("rows.svm", "--strict")), booster.predict(rows)) < 1e-5


def test_every_code_of_xgboost_goes_where_it_does_there(trainer):
    codes = np.random.default_rng(0).choice([0, 1, 2, 3, 4, np.nan], 600)
    options = {"feature_types": ["c"], "enable_categorical": True}
    rows = xgboost.DMatrix(codes[:, None], np.nan_to_num(codes, nan=1) % 2, **options)
    booster = xgboost.train({"nthread": 1, "tree_method": "hist", "max_cat_to_onehot": 9}, rows, 3)
    trainer.write("theirs", bytes(booster.save_raw("json")))
    frame = pd.DataFrame({"f0": [0, 1, 1.5, 3, 4, 255, 256, 70_000, np.nan], "id": range(9)})
    expected = booster.predict(xgboost.DMatrix(frame[["f0"]].to_numpy(), **options))
    assert expected[-1] != expected[-2]
    assert distance(outputs(import_and_predict(trainer, frame)), expected) < 1e-5
    names = trainer.table("names.csv", {"f0": ["1", "north"], "id": [1, 2]})
    assert "line 3" in trainer.error("predict", "model.bin", names, code=3)


@pytest.mark.parametrize("kind", ["int64", "category"])
@pytest.mark.parametrize("spelling", ["{:02}", "{:+}", "{:.1e}", "{:05.2f}"])
def test_categories_that_are_numbers_match_by_value(trainer, kind, spelling):
    state = np.random.default_rng(0).integers(1, 13, 900)
    frame = pd.DataFrame({"state": state}).astype(kind)
    booster = fit_frame(trainer, frame, state % 3, categorical_feature=["state"])
    spelt = pd.DataFrame({"state": [spelling.format(number) for number in state]})
    assert distance(outputs(import_and_predict(trainer, spelt, "--strict")), booster.predict(frame)) < 1e-9


def test_a_table_of_another_kind_is_not_scored_in_silence(trainer):
    frame = pd.DataFrame({"kind": pd.Categorical([10, 20, 30] * 100)})
    fit_frame(trainer, frame, [1, 2, 3] * 100)
    import_and_predict(trainer, frame, "--strict")
    assert '"kind"' in trainer.error(
        "predict", "model.bin", trainer.table("codes.csv", {"kind": [0, 1, 2] * 20}), "--strict", code=3
    )

    x = np.random.default_rng(0).random((50, 2))
    trainer.write("theirs", bytes(xgboost.train({"nthread": 1}, xgboost.DMatrix(x, x[:, 0]), 2).save_raw("json")))
    trainer.run("import", "theirs", "-o", "model.bin")
    trainer.write("from_one.svm", "".join(f"0 1:{a} 2:{b}\n" for a, b in x))
    assert "--features f1" in trainer.error("predict", "model.bin", "from_one.svm", code=3)
