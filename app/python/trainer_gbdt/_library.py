"""libtrainer's handles as Python objects. trainer.h describes each call."""

import ctypes
import json
import os
import threading
import warnings
import weakref
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_LIBRARY = ctypes.CDLL(os.environ.get("TRAINER_LIBRARY") or str(Path(__file__).parent / "lib" / "libtrainer.so.1"))
for _name in ("last_error", "last_warnings", "model_name", "job_metrics"):
    getattr(_LIBRARY, f"trainer_{_name}").restype = c_char_p
for _name in ("table_rows", "model_count", "model_width"):
    getattr(_LIBRARY, f"trainer_{_name}").restype = c_size_t
_LIBRARY.trainer_model_bytes.restype = c_void_p

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


class TrainerError(ValueError):
    """`status` is the exit code that the program would end with: 2 for a key, 3 for the data, 5 for a gate."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class TrainerWarning(UserWarning):
    """What the program would print as a warning."""


class Names(IntEnum):
    COLUMNS, FEATURES, CLASSES, RESULTS = range(4)


class Answer(IntEnum):
    RESULTS, RAW_SCORES, CONTRIBUTIONS, LEAVES, FEATURES = range(5)


def _argument(value: object) -> object:
    if isinstance(value, str):
        if "\0" in value:
            raise TrainerError(f"{value!r} holds a NUL character", 2)
        return value.encode()
    return c_void_p(value.ctypes.data) if isinstance(value, np.ndarray) else value


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_LIBRARY, f"trainer_{name}")(*map(_argument, arguments)):
        raise TrainerError(_LIBRARY.trainer_last_error().decode(errors="replace"), status)


def _last_warnings() -> list[str]:
    return list(_LIBRARY.trainer_last_warnings().decode(errors="replace").splitlines())


def _warn(lines: list[str]) -> None:
    for line in lines:
        warnings.warn(line, TrainerWarning, stacklevel=5)


class _Handle:
    def __init__(self, kind: str) -> None:
        self._as_parameter_ = c_void_p()
        # Not at exit, when a daemon thread may still be in a call.
        weakref.finalize(self, getattr(_LIBRARY, f"trainer_{kind}_free"), self._as_parameter_).atexit = False

    @property
    def _out(self) -> object:
        return byref(self._as_parameter_)


class Table(_Handle):
    def __init__(self, name: str) -> None:
        super().__init__("table")
        _call("table_new", name, self._out)

    def __len__(self) -> int:
        return int(_LIBRARY.trainer_table_rows(self))

    def add_arrow(self, frame: Any) -> None:
        capsule = frame.__arrow_c_stream__()
        _call("table_add_arrow", self, c_void_p(_capsule_pointer(capsule, b"arrow_array_stream")))

    def add_numbers(self, name: str, values: NDArray[Any]) -> None:
        numbers = np.ascontiguousarray(values, np.float64)
        _call("table_add_numbers", self, name, numbers, c_size_t(len(numbers)), c_size_t(1))

    def add_sparse(self, name: str, values: NDArray[Any], rows: NDArray[Any], row_count: int) -> None:
        arrays = np.ascontiguousarray(values, np.float64), np.ascontiguousarray(rows, np.uint32)
        _call("table_add_sparse", self, name, *arrays, c_size_t(len(rows)), c_size_t(row_count))


class Model(_Handle):
    """A model that pickles as its file's bytes."""

    def __init__(self) -> None:
        super().__init__("model")

    @classmethod
    def load(cls, path: str) -> "Model":
        model = cls()
        _call("model_load", os.fsencode(path), model._out)
        return model

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        model = cls()
        _call("model_from_bytes", content, c_size_t(len(content)), model._out)
        return model

    def __bytes__(self) -> bytes:
        size = c_size_t()
        start = _LIBRARY.trainer_model_bytes(self, byref(size))
        return bytes((ctypes.c_char * size.value).from_address(start))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (bytes(self),)

    def save(self, path: str) -> None:
        _call("model_save", self, os.fsencode(path))

    def describe(self) -> Any:
        text = c_char_p()
        _call("model_json", self, byref(text))
        return json.loads(text.value or b"")

    def names(self, kind: Names) -> list[str]:
        count = _LIBRARY.trainer_model_count(self, c_int(kind))
        return [_LIBRARY.trainer_model_name(self, c_int(kind), c_size_t(index)).decode() for index in range(count)]

    def find_class(self, label: str) -> int | None:
        index = c_size_t()
        return None if _LIBRARY.trainer_model_find_class(self, label.encode(), byref(index)) else index.value

    def predict(self, table: Table, answer: Answer, threads: int) -> Floats:
        out = np.empty((len(table), _LIBRARY.trainer_model_width(self, c_int(answer))))
        _call("predict", self, table, c_int(answer), c_int(threads), out, c_size_t(out.size))
        _warn(_last_warnings())
        return out


def train(settings: Mapping[str, str], tables: Mapping[str, Table]) -> tuple[Model, Any]:
    """The model and its metrics. It trains on another thread, so that this one is free to take Ctrl-C."""
    job, model = _Handle("job"), Model()
    _call("job_new", job._out)
    for key, value in settings.items():
        _call("job_set", job, key, value)
    for role, table in tables.items():
        _call("job_add_table", job, role, table)
    lines: list[str] = []
    errors: list[TrainerError] = []
    done = threading.Event()

    def work() -> None:
        try:
            _call("train", job, model._out)
            lines.extend(_last_warnings())
        except TrainerError as error:
            errors.append(error)
        finally:
            done.set()

    threading.Thread(target=work).start()
    try:
        # The signal may reach one of the library's threads, which would not end a wait without a limit.
        while not done.wait(0.1):
            pass
    except BaseException:
        _LIBRARY.trainer_job_stop(job)
        done.wait()
        raise
    if errors:
        raise errors[0]
    _warn(lines)
    return model, json.loads(_LIBRARY.trainer_job_metrics(job))
