"""Models that the real CatBoost trained. scripts/test-peers.sh runs these under its oldest release too."""

import catboost
import numpy as np
import pytest
from model_sets import distance, made_set, numbers, outputs

QUIET = {"iterations": 8, "depth": 4, "thread_count": 1, "verbose": 0, "allow_writing_files": False}


def pool_of(data, path, labels=None):
    frame = data.features(path)
    frame["kind"] = frame["kind"].astype(object).fillna("")
    frame["count"] = frame["count"].astype(int)
    return catboost.Pool(frame, labels, cat_features=["count", "kind"], thread_count=1)


def train_catboost(trainer, name, classes=None, names=True, **parameters):
    data = made_set(trainer, name)
    rows = pool_of(data, data.train, data.labels() if classes is None else np.array(classes)[data.labels()])
    model = catboost.CatBoost({**QUIET, "one_hot_max_size": 255, **parameters}).fit(rows)
    model.save_model(trainer.folder / "theirs", format="json", pool=rows if names else None)
    return model, pool_of(data, data.valid)


def import_and_predict(trainer, *flags):
    trainer.run("import", "theirs", "-o", "model.bin", "--strict")
    return trainer.predict("valid.csv", "--strict", *flags)


@pytest.mark.parametrize(
    ("name", "kind", "parameters"),
    [
        ("regression", "RawFormulaVal", {"loss_function": "RMSE"}),
        ("regression", "RawFormulaVal", {"loss_function": "MAE", "nan_mode": "Max", "grow_policy": "Depthwise"}),
        ("poisson", "Exponent", {"loss_function": "Poisson", "model_shrink_rate": 0.1}),
        ("binary", "Probability", {"loss_function": "Logloss"}),
        ("multiclass", "Probability", {"loss_function": "MultiClass"}),
        ("multiclass", "Probability", {"loss_function": "MultiClassOneVsAll", "grow_policy": "Lossguide"}),
    ],
    ids=str,
)
def test_catboost_model_predicts_as_there(trainer, name, kind, parameters):
    model, rows = train_catboost(trainer, name, **parameters)
    expected = model.predict(rows, prediction_type=kind, thread_count=1)
    ours = import_and_predict(trainer, "--raw")
    assert distance(numbers(ours, "raw"), model.predict(rows, thread_count=1)) < 1e-9
    assert distance(outputs(ours), expected[:, 1] if name == "binary" else expected) < 1e-6  # its exp is approximate


def test_catboost_classes_keep_their_names_and_a_scale_counts(trainer):
    model, rows = train_catboost(trainer, "multiclass", ["pear", "apple", "fig"], loss_function="MultiClass")
    model.set_scale_and_bias(0.5, [0.1, 0.3, -0.2])
    model.save_model(trainer.folder / "theirs", format="json", pool=rows)
    assert import_and_predict(trainer)["prediction"] == list(model.predict(rows, prediction_type="Class").ravel())


def test_catboost_model_is_explained_as_there(trainer):
    model, rows = train_catboost(trainer, "binary", loss_function="Logloss", depth=2)
    expected = model.get_feature_importance(rows, type="ShapValues", thread_count=1)
    assert distance(numbers(import_and_predict(trainer, "--contrib"), "contrib_", "bias"), expected) < 1e-9


def test_values_that_round_to_a_border_go_where_they_do_there(trainer):
    x = np.array([0.1, 0.3, 0.7, 16777216.0, 16777220.0])
    model = catboost.CatBoost({**QUIET, "learning_rate": 1}).fit(x[:, None], np.arange(5))
    model.save_model(trainer.folder / "theirs", format="json")
    borders = np.array(model.get_borders()[0], np.float32)
    middles = (borders.astype(float) + np.nextafter(borders, np.float32(np.inf))) / 2
    near = np.concatenate([borders, middles, np.nextafter(middles, 0), np.nextafter(middles, np.inf)])
    trainer.table("valid.csv", {"f0": near})
    assert distance(outputs(import_and_predict(trainer)), model.predict(near[:, None])) < 1e-9


def test_what_catboost_saved_without_enough_is_refused_with_the_remedy(trainer):
    def refusal():
        return trainer.error("import", "theirs", "-o", "model.bin", code=3)

    model = train_catboost(trainer, "binary", names=False)[0]
    assert "pool=" in refusal()
    model.save_model(trainer.folder / "theirs")
    assert 'format="json"' in refusal()
    train_catboost(trainer, "binary", one_hot_max_size=2)
    assert "one_hot_max_size" in refusal()
    train_catboost(trainer, "regression", loss_function="RMSEWithUncertainty")
    assert "RMSEWithUncertainty" in refusal()
    trainer.write("theirs", trainer.bytes("theirs")[:-50])
    assert "cut short" in refusal()
