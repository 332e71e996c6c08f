"""Reading configs: types, aliases, overrides, paths, encodings and limits."""

import json
import resource

import pytest

HEAD = '[data]\ntrain = "train.csv"\nlabel = "y"\n'


def write(trainer, text, name="config.toml"):
    (trainer.folder / name).parent.mkdir(exist_ok=True)
    (trainer.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def parameters(trainer):
    return json.loads(trainer.run("inspect", "model.bin", "--json").stdout)["parameters"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[train]\nnum_leaves = 1", "config.toml:5: num_leaves is 1; use a whole number from 2 to 131072"),
        ("[train]\nnum_leaves = 3.5", "num_leaves is 3.5; use a whole number"),
        ('[train]\nnum_leaves = "31"', "without quotes"),
        ("[train]\nmax_depth = 99999999999", "at most 2147483647"),
        ("[train]\nlearning_rate = nan", "learning_rate is nan; use a number above 0"),
        ("[train]\neta = 0.1\nlearning_rate = 0.2", ":6: learning_rate sets learning_rate, which is already set at"),
        ('[train]\nboosting = "gblinear"', 'use "gbdt", "dart", "rf" or "goss"'),
        ('[train]\nobjective = "binray"', "did you mean binary?"),
        ('[train]\nobjective = "binary"\nmetric = "multi_error"', "config.toml:6"),
        ("[train]\nobjective = binary", "config.toml:5: not valid TOML"),
        ("[train]\nobjective = “binary”", "use straight quotes"),
        ('valid = "C:\\data\\valid.csv"', "single quotes"),
        ("num_leaves = 7", "num_leaves belongs in [train], not in [data]"),
        ("[trian]\nnum_leaves = 7", "did you mean [train]?"),
        ("[train]\nzero_as_missing = true", "zero_as_missing = true is not supported"),
        ('[train]\nmc_method = "advanced"', 'mc_method = "advanced" is not supported'),
        ("[train]\ncategorical_feature = [1]", "use data.categorical"),
        ("[train]\ncolsample_bylevel = 0.5", "colsample_bylevel"),
        ('[train]\nboosting = "goss"\nsubsample = 0.5\nsubsample_freq = 1', "goss and bagging_fraction"),
        ('[train]\nboosting = "rf"', "bagging_fraction"),
        ("[train]\nis_unbalance = true\nscale_pos_weight = 2", "is_unbalance and scale_pos_weight"),
        ('[train]\nobjective = "l1"\nmonotone_constraints = [1]', "monotone_constraints"),
        ("[train]\nmonotone_constraints = {a = 2}", "-1, 0 or 1"),
        ('features = ["a"]\nignore = ["b"]', "features and ignore"),
        ('valid = "v.csv"\nvalid_fraction = 0.2', "valid and valid_fraction"),
        ('valid = {train = "v.csv"}', "two sets are named train"),
        ('[device]\nmemory_limit = "8 gallons"', 'a size such as "8GiB"'),
        ('[[gates]]\nmetric = "auc"', "config.toml:4: this gate checks nothing"),
        ('[[gates]]\nmetric = "auc"\nminimum = 0.5', "unknown key minimum in [[gates]]"),
        ("[search]\nnum_leaves = [1, 2]", "num_leaves is 1"),
        ("[search]\nlambda_l2 = {min = 0, max = 1, log = true}", "above 0 under log"),
    ],
)
def test_fault_is_named_with_its_place(trainer, text, expected):
    assert expected in trainer.error("train", write(trainer, HEAD + text), code=2)


@pytest.mark.parametrize(
    ("text", "key"), [('[data]\nlabel = "y"', "data.train"), ('[data]\ntrain = "train.csv"', "data.label")]
)
def test_required_key_is_named(small_job, text, key):
    assert key in small_job.error("train", write(small_job, text), code=2)


@pytest.mark.parametrize(
    ("setting", "needed"),
    [
        ("bagging_freq=1", "bagging_fraction"),
        ("top_rate=0.3", "goss"),
        ("skip_drop=0.1", "dart"),
        ("num_grad_quant_bins=8", "use_quantized_grad"),
        ("early_stopping_min_delta=0.1", "early_stopping_round"),
        ("alpha=0.1", "lambda_l1"),
        ("tweedie_variance_power=1.2", "tweedie"),
        ("eval_at=3", "ndcg"),
        ("verbose=-1", "--quiet"),
    ],
)
def test_setting_without_effect_says_what_it_needs(small_job, setting, needed):
    (warning,) = small_job.train("--set", f"train.{setting}", train={"num_iterations": 1})["warnings"]
    assert setting.split("=")[0] + " has no effect" in warning and needed in warning


def test_all_faults_come_at_once(trainer):
    text = '[train]\niterations = 5\nrandom_strength = 1\nnum_leaves = 1\nobjective = "binray"\nmetric = ["uac", "x"]\n'
    text += 'is_unbalance = true\nscale_pos_weight = 2\nbagging_freq = 1\n[devise]\n[[gates]]\nmetric = "auc"'
    lines = trainer.run("train", write(trainer, HEAD + text), "--set", "x.y=1", code=2).stderr.splitlines()
    expected = ["section x", "use train.num_iterations", "random_strength is CatBoost's", "num_leaves is 1", "devise"]
    expected += ["is_unbalance", '"uac"', '"x"', "checks nothing", "binray"]
    assert [part for part, line in zip(expected, lines, strict=True) if part not in line] == []
    assert all(line.startswith("error: ") for line in lines)
    many = write(trainer, HEAD + "".join(f"key{number} = 1\n" for number in range(20_000)))
    assert "first 100 faults" in trainer.run("train", many, code=2).stderr


@pytest.mark.parametrize(
    ("train", "said", "warned"),
    [
        ({"max_depth": 8, "eta": 0.1}, True, True),
        ({"max_depth": 5, "objective": "binary:logistic"}, True, True),
        ({"max_depth": 8}, True, False),
        ({"max_depth": 4, "eta": 0.1}, False, False),
        ({"max_depth": 8, "eta": 0.1, "max_leaves": 31}, False, False),
    ],
)
def test_a_depth_that_the_default_leaves_cannot_fill_is_pointed_out(small_job, train, said, warned):
    log = small_job.run("train", small_job.config(train={"num_iterations": 1, **train})).stderr
    assert (f"set num_leaves = {2 ** train['max_depth']}" in log) == said
    assert bool(small_job.json("metrics.json")["warnings"]) == warned


def test_alpha_beside_xgboosts_quantile_loss_is_questioned(small_job):
    config = small_job.config(train={"objective": "reg:quantileerror", "alpha": 0.1})
    assert "reg_alpha" in small_job.error("train", config, "--strict", code=2)


def test_early_stopping_needs_a_metric(small_job):
    train = {"num_iterations": 1, "metric": "none", "early_stopping_round": 5}
    assert "it needs a metric" in small_job.train(data={"valid": "valid.csv"}, train=train)["warnings"][0]


def test_aliases_and_pasted_defaults_give_the_same_model(small_job):
    small_job.train(
        train={"objective": "binary", "num_iterations": 5, "learning_rate": 0.3, "lambda_l2": 1, "num_leaves": 4}
    )
    expected = small_job.bytes()
    xgboost = {"objective": "binary:logistic", "n_estimators": 5, "eta": 0.3, "reg_lambda": 1.0, "max_leaves": 4}
    pasted = {"booster": "gbtree", "tree_method": "hist", "linear_tree": False, "drop_rate": 0.1, "n_jobs": -1}
    small_job.train("--strict", train={**xgboost, **pasted})
    assert small_job.bytes() == expected


def test_set_reads_a_value_as_its_keys_type(trainer):
    trainer.table(
        "train.csv", {"a": range(100), "true": [0, 1] * 50, "fee, EUR": [0, 1] * 50, "2024": range(0, 700, 7)}
    )
    trainer.config(train={"eta": 0.5, "max_depth": 3})
    settings = ["data.label=2024", 'data.ignore=true,"fee, EUR"', "train.learning_rate=.25", "train.num_iterations=2"]
    trainer.run("train", "config.toml", "--unset", "train.max_depth", *(f"--set={setting}" for setting in settings))
    assert trainer.predictions(trainer.table("new.csv", {"a": [3]}))[0] < 346.5
    assert parameters(trainer).items() >= {"learning_rate": 0.25, "max_depth": -1}.items()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--set", "train.num_leaves"], "has no value"),
        (["--set", "num_leaves=3"], "write train.num_leaves"),
        (["--set", "train.num_leafs=3"], "did you mean num_leaves?"),
        (["--set", "train.num_leaves=many"], '--set: num_leaves is "many"'),
        (["--set", "gates.3.min=1"], "there is no gate 3"),
        (["--unset", "data.vaild"], "did you mean valid?"),
    ],
)
def test_bad_override_is_refused(small_job, arguments, expected):
    assert expected in small_job.error("train", "config.toml", *arguments, code=2)


def test_sets_keep_the_order_written_and_can_be_added_and_removed(small_job):
    small_job.config(
        data={"valid": {"z": "valid.csv", "m": "valid.csv", "a": "valid.csv"}}, train={"num_iterations": 1}
    )
    small_job.run("train", "config.toml", "--unset", "data.valid.m", "--set", "data.valid.b=train.csv")
    assert list(small_job.json("metrics.json")["metrics"]) == ["z", "a", "b"]


def test_paths_are_relative_to_the_file_but_those_of_set_are_not(small_job):
    name = write(
        small_job, '[data]\ntrain = "../tr*.csv"\nlabel = "y"\n[train]\nnum_iterations = 1', "job[1]/config.toml"
    )
    small_job.run("train", name, "--set", "data.valid=valid.csv", "--set", "output.metrics=here.json")
    assert (small_job.folder / "job[1]/model.bin").exists() and (small_job.folder / "here.json").exists()
    small_job.run("train", name, "--set", "output.dir=out/today")
    assert {path.name for path in (small_job.folder / "out/today").iterdir()} == {"model.bin", "metrics.json"}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_config_reads_however_it_was_saved(trainer, encoding, ending):
    trainer.table("train.csv", {"x": range(100), "größe €": range(0, 700, 7)})
    text = '# Größen\n[data]\ntrain = "train.csv"\nlabel = "größe €"\n[train]\nnum_iterations = 2\n'
    trainer.run("train", write(trainer, text))
    expected = trainer.bytes()
    trainer.run("train", write(trainer, text.replace("\n", ending).encode(encoding)))
    assert trainer.bytes() == expected
    faulty = (text + "num_leaves = 0\n").replace("\n", ending).encode(encoding)
    assert "config.toml:7" in trainer.error("train", write(trainer, faulty), code=2)


def test_config_in_a_code_page_is_refused_by_line(trainer):
    text = '[data]\ntrain = "train.csv"\nlabel = "größe"\n'.encode("cp1252")
    assert "config.toml:3: this line is not UTF-8" in trainer.error("train", write(trainer, text), code=2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a = " + "[" * 100_000, "nested more than 32 deep"),
        ("a = " + "{b=" * 100_000, "nested more than 32 deep"),
        ("a." * 500_000 + "a = 1", "nested more than 32 deep"),
        ("[" + '"a".' * 200_000 + "a]", "nested more than 32 deep"),
        ("#" * 3_000_000, "larger than 2 MiB"),
        ("a = [" + "1," * 1_000_000 + "]", "unknown section a"),
    ],
    ids=["lists", "tables", "keys", "header", "bytes", "values"],
)
def test_config_past_a_limit_is_refused_within_a_gigabyte(trainer, text, expected):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    assert expected in trainer.error("train", write(trainer, text), code=2, preexec_fn=cap_memory)


def test_dots_and_brackets_in_text_do_not_count_as_nesting(small_job):
    odd = "[." * 50
    small_job.run("train", write(small_job, f"{HEAD}missing = ['{odd}', \"\\\"{odd}\", '''{odd}'''']  # {odd}"))


def test_every_lightgbm_parameter_is_taken_or_refused_by_name(trainer):
    lightgbm = pytest.importorskip("lightgbm")
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    page = trainer.run("generate", "reference").stdout
    known = page[page.index("## `[train]`") : page.index("## `[output]`")] + page[page.index("## Parameters of") :]
    assert len(aliases) > 100
    assert [name for names in aliases.values() for name in names if f"`{name}`" not in known] == []
