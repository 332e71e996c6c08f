"""Quality on real datasets, against limits taken from LightGBM's and XGBoost's results."""

import json

import pytest
from model_sets import REAL_SETS


@pytest.mark.parametrize("name", REAL_SETS)
def test_validation_metric_is_within_its_limit(trainer, shared, name):
    folder = shared / "data" / name
    about = json.loads((folder / "about.json").read_text())
    files = {"train": folder / "train.csv.gz", "valid": folder / "valid.csv.gz"}
    result = trainer.train(
        data={**files, "label": about["label"], "group": about.get("group")},
        train={"objective": about["objective"], "metric": about["metric"], "num_iterations": 200},
    )
    assert result["data"] == {"train": {"rows": about["train_rows"]}, "valid": {"rows": about["valid_rows"]}}
    value = result["metrics"]["valid"][about["metric"]]
    assert value >= about["limit"] if about["metric"].startswith("ndcg") else value <= about["limit"]

    again = json.loads(trainer.run("eval", "model.bin", files["valid"], "--metric", about["metric"]).stdout)
    # Ranking sums the queries in another order.
    assert again["metrics"]["eval"][about["metric"]] == pytest.approx(value, rel=1e-12)
    assert again["model_sha256"] == result["model_sha256"]
