"""trainer init --from: other tools' parameters as a config."""

import json
import tomllib

import numpy as np
import pytest

CONF = """# LightGBM's own form
task = train
boosting_type = gbdt
objective = binary
metric = binary_logloss,auc
metric_freq = 1
is_training_metric = true
data = train.csv
valid_data = valid.csv, train.csv
header = true
label_column = 3
categorical_feature = 2   # region
num_trees = 5
num_leaves = 7
bagging_freq = 5
bagging_fraction = 0.8
is_enable_sparse = true
num_machines = 1
local_listen_port = 12400
output_model = LightGBM_model.txt
"""


def convert(trainer, parameters, *flags):
    """Writes config.toml, and returns it with the warnings."""
    trainer.write("theirs", parameters if isinstance(parameters, str | bytes) else json.dumps(parameters))
    result = trainer.run("init", "--from", "theirs", *flags)
    trainer.write("config.toml", result.stdout)
    return tomllib.loads(result.stdout), [line for line in result.stderr.splitlines() if line.startswith("warning")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_lightgbm_conf_trains_the_model_of_the_same_config(small_job, encoding):
    train = {"objective": "binary", "num_iterations": 5, "num_leaves": 7, "bagging_freq": 5, "bagging_fraction": 0.8}
    small_job.train(train=train)
    expected = small_job.predictions("valid.csv")
    config, _ = convert(small_job, CONF.replace("\n", "\r\n").encode(encoding), "--strict")
    assert config["data"]["valid"] == {"valid": ["valid.csv"], "valid_2": ["train.csv"]}
    small_job.run("train", "config.toml", "--strict")
    assert small_job.predictions("valid.csv") == expected
    assert list(small_job.json("metrics.json")["metrics"]["valid"]) == ["binary_logloss", "auc"]


def test_lightgbm_places_pass_over_the_label(trainer):
    data = convert(trainer, "label = 1\nweight = 0\nignore_column = 1,4\nquery = name:q")[0]["data"]
    assert data == {"label": "#2", "weight": "#1", "ignore": ["#3", "#6"], "group": "q"}
    config, (warning,) = convert(trainer, "label = name:y\nweight = 0")
    assert config["data"] == {"label": "y"} and config["train"]["objective"] == "regression"
    assert "theirs:2: weight = 0 is not carried" in warning


def test_all_that_is_lost_is_listed_at_once(trainer):
    lost = {"forcedsplits_filename": "f.json", "cegb_penalty_split": 2, "num_leaves": 1, "colour": "x\nlabel = 1"}
    config, warnings = convert(trainer, {"objective": "binary", "metric": "auc,auc_mu", "max_bin": 63, **lost})
    assert config == {"train": {"objective": "binary", "metric": ["auc"], "max_bin": 63}}
    assert len(warnings) == 5 and all(name in "".join(warnings) for name in [*lost, "auc_mu"])
    assert all(name in trainer.bytes("config.toml").decode() for name in lost)
    assert trainer.run("init", "--from", "theirs", "--strict", code=2).stderr.count("error: ") == 5


def test_xgboost_names_and_defaults_keep_their_meaning(small_job):
    theirs = {
        "objective": "binary:logistic",
        "max_depth": 8,
        "alpha": 2,
        "subsample": 0.7,
        "max_leaves": 0,
        "gamma": None,
    }
    theirs |= {"eval_metric": ["logloss", "aucpr"], "missing": float("nan"), "n_estimators": 3, "n_jobs": 1}
    train = convert(small_job, theirs, "train.csv", "--label", "y", "--strict")[0]["train"]
    expected = {"num_leaves": 256, "lambda_l1": 2, "bagging_freq": 1, "learning_rate": 0.3, "min_data_in_leaf": 0}
    assert train.items() >= (expected | {"metric": ["average_precision", "logloss"]}).items()
    small_job.run("train", "config.toml", "--strict")


def test_what_the_libraries_print_of_themselves_converts(small_job):
    import catboost
    import lightgbm
    import xgboost

    x = np.random.default_rng(0).random((60, 2))
    y = (x[:, 0] > 0.5) * 1
    boosted = xgboost.XGBClassifier(n_estimators=2, max_depth=3, n_jobs=1).fit(x, y)
    cat = catboost.CatBoostClassifier(2, depth=3, thread_count=1, verbose=0, allow_writing_files=False).fit(x, y)
    for theirs, tool, lost in [
        (lightgbm.LGBMClassifier(max_depth=3).get_params(), "LightGBM", []),
        (boosted.get_params(), "XGBoost", []),
        (boosted.get_booster().save_config(), "XGBoost", ["base_score"]),
        (cat.get_params(), "CatBoost", []),
        (
            cat.get_all_params(),
            "CatBoost",
            ["bootstrap_type", "random_strength", "score_function"],
        ),
    ]:
        config, warnings = convert(small_job, theirs, "train.csv", "--label", "y", "--set", "train.num_iterations=2")
        assert sorted(line.split()[2] for line in warnings) == lost
        assert config["train"]["max_depth"] == 3 and f"From {tool}".encode() in small_job.bytes("config.toml")
        small_job.run("train", "config.toml", "--strict")


def test_catboost_names_and_defaults_keep_their_meaning(trainer):
    theirs = {"loss_function": "Quantile:alpha=0.2", "depth": 7, "border_count": 128, "od_type": "Iter", "od_wait": 40}
    theirs |= {"eval_metric": "MAE", "cat_features": ["region"], "rsm": 0.5, "thread_count": 2, "random_seed": 4}
    config = convert(trainer, theirs, "--strict")[0]
    expected = {"objective": "quantile", "alpha": 0.2, "num_leaves": 128, "max_bin": 129, "early_stopping_round": 40}
    assert config["train"].items() >= (expected | {"num_iterations": 1000, "lambda_l2": 3, "metric": ["mae"]}).items()
    assert config["data"] == {"categorical": ["region"]} and config["device"] == {"threads": 2}


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("MultiLogloss", {"objective": "binary", "multi_strategy": "multi_output_tree"}),
        ("SurvivalAft:dist=Extreme;scale=2", {"aft_loss_distribution": "extreme", "aft_loss_distribution_scale": 2}),
    ],
)
def test_catboost_losses_of_several_labels_and_of_times_convert(trainer, loss, expected):
    assert convert(trainer, {"loss_function": loss}, "--strict")[0]["train"].items() >= expected.items()


def test_names_that_every_tool_has_need_the_tool(trainer):
    trainer.write("theirs", '{"max_depth": 4, "n_estimators": 9}')
    assert "--tool" in trainer.error("init", "--from", "theirs", code=2)
    assert convert(trainer, trainer.bytes("theirs"), "--tool", "xgboost")[0]["train"]["num_leaves"] == 16


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{'eta': 0.1}", "json.dump"),
        ("a,b\n1,2\n", "theirs:1: expected name = value"),
        ("tree\nversion=v4\n", "trainer import"),
        ('{"a":' + "[" * 100_000, "nested"),
        ("", "no parameters"),
    ],
    ids=range(5),
)
def test_what_holds_no_parameters_is_refused(trainer, text, expected):
    assert expected in trainer.error("init", "--from", trainer.write("theirs", text), code=2)


@pytest.mark.parametrize("text", [CONF, '{"eta": 0.1}', "num_leaves = 7\nmax_bin = 63"], ids=["conf", "json", "flat"])
def test_train_on_their_file_points_to_the_conversion(trainer, text):
    assert "trainer init --from theirs" in trainer.error("train", trainer.write("theirs", text), code=2)
