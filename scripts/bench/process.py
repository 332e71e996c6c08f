"""Runs a command and measures it from outside, the same way for every tool."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]


class CommandError(Exception):
    pass


@dataclass
class Outcome:
    output: str
    log: str
    cost: Record  # seconds, peak_host_bytes and, if it was watched, peak_device_bytes


@contextmanager
def watch_device_memory(cost: Record) -> Iterator[None]:
    """Samples the first NVIDIA GPU's used memory every 20 ms, where nvidia-ml-py is installed."""
    try:
        import pynvml

        pynvml.nvmlInit()
        device = pynvml.nvmlDeviceGetHandleByIndex(0)
    except Exception:  # no module, no driver or no device
        yield
        return
    samples = [pynvml.nvmlDeviceGetMemoryInfo(device).used]
    finished = threading.Event()

    def sample() -> None:
        while not finished.wait(0.02):
            samples.append(pynvml.nvmlDeviceGetMemoryInfo(device).used)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
    cost["peak_device_bytes"] = max(samples) - samples[0]


def run(command: Sequence[object]) -> Outcome:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=output, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        cost = {"seconds": time.perf_counter() - start, "peak_host_bytes": usage.ru_maxrss * 1024}
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        outcome = Outcome(output.read(), log.read(), cost)
    if child.returncode != 0:
        raise CommandError(f"{' '.join(words)} ended with {child.returncode}:\n{outcome.log[-1500:]}")
    return outcome
