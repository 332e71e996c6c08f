"""Times the peers' prediction, from rows in host memory to raw scores or contributions there.

`predictors.py JOB`, with JOB in JSON, prints one JSON line. All tools get the same trees: XGBoost trains them, and
trainer converts them for itself, LightGBM and lleaves.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np
from cache import Workload
from peers import Job, xgboost_parameters
from process import Record

SETUP, ROUNDS = "depth8", 500
Predict = Callable[[np.ndarray], np.ndarray]


def model_file(workload: Workload, suffix: str) -> Path:
    return workload.folder / f"{SETUP}-{ROUNDS}.{suffix}"


def train(workload: Workload, gpu: bool) -> None:
    xgb = import_module("xgboost")
    parameters = xgboost_parameters(Job(workload, [SETUP], gpu, ROUNDS, 0), SETUP)
    data = xgb.QuantileDMatrix(*workload.arrays("train"), max_bin=255)
    xgb.train(parameters, data, ROUNDS).save_model(model_file(workload, "json"))


def xgboost(workload: Workload, gpu: bool, explain: bool) -> Predict:
    xgb = import_module("xgboost")
    model = xgb.Booster({"device": "cuda"} if gpu else {"nthread": 1}, model_file=model_file(workload, "json"))
    to_device, to_host = (import_module("cupy").asarray, import_module("cupy").asnumpy) if gpu else (np.asarray,) * 2
    if explain:
        return lambda x: to_host(model.predict(xgb.DMatrix(to_device(x), nthread=1), pred_contribs=True))
    return lambda x: to_host(model.inplace_predict(to_device(x), predict_type="margin"))


def lightgbm(workload: Workload, _gpu: bool, explain: bool) -> Predict:
    model = import_module("lightgbm").Booster(model_file=model_file(workload, "txt"))
    return lambda x: model.predict(x, raw_score=True, pred_contrib=explain, num_threads=1)


def lleaves(workload: Workload, _gpu: bool, _explain: bool) -> Predict:
    """Version 1.3.0 needs llvmlite 0.44. Compiling the trees takes minutes and is not timed."""
    model = import_module("lleaves").Model(model_file=model_file(workload, "txt"))
    model.compile(cache=model_file(workload, "o"), raw_score=True)
    return lambda x: model.predict(x, n_jobs=1)


PREDICTORS = {"xgboost": xgboost, "lightgbm": lightgbm, "lleaves": lleaves}


def time_prediction(workload: Workload, tool: str, gpu: bool, explain: bool, rows: int) -> Record:
    """A first call on a few rows is left out."""
    predict = PREDICTORS[tool](workload, gpu, explain)
    x = np.array(workload.arrays("train")[0][:rows], np.float32 if tool == "xgboost" else np.float64)
    predict(x[: rows // 100 + 1])
    start = time.perf_counter()
    results = predict(x)
    return {"seconds": time.perf_counter() - start, "mean_score": float(results.sum(dtype=float) / rows)}


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    tall = Workload("tall", job["scale"], Path(job["cache"]))
    if job["task"] == "train":
        train(tall, job["gpu"])
    else:
        print(json.dumps(time_prediction(tall, job["tool"], job["gpu"], job["explain"], job["rows"])))
