"""Times LightGBM's data-parallel learner: `lightgbm_ranks.py JOB` starts a process of one thread for each rank."""

import json
import resource
import socket
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from cache import Workload
from ours import COMMON
from peers import boost
from process import Record
from workloads import SETUPS


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def time_rank(request: Record, ports: list[int], rank: int) -> Record:
    lgb = import_module("lightgbm")
    x, y = Workload("tall", request["scale"], Path(request["cache"])).arrays("train")
    params: Record = {"objective": "binary", "num_threads": 1, "verbose": -1} | COMMON | SETUPS[request["setup"]]
    if len(ports) > 1:
        params |= {"tree_learner": "data", "pre_partition": True, "local_listen_port": ports[rank]}
        params |= {"machines": ",".join(f"127.0.0.1:{port}" for port in ports), "num_machines": len(ports)}
    data = lgb.Dataset(np.array_split(x, len(ports))[rank], np.array_split(y, len(ports))[rank], params=params)
    model = lgb.Booster(params, data)
    figures = boost(lambda _: model.update(), request["rounds"], float("inf"))
    return figures | {"peak_host_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024}


def main(request: Record) -> Record:
    count = request["ranks"]
    with ProcessPoolExecutor(count) as pool:
        ranks = list(pool.map(partial(time_rank, request, free_ports(count)), range(count)))
    return {key: max(rank[key] for rank in ranks) for key in ("ms_per_round", "peak_host_bytes")}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
