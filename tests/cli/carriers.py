"""Runs a model in each place that can carry it. Each gives {column: values}, named as `predict` names them."""

import csv
import ctypes
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pytest

DIALECTS = ["sqlite", "duckdb", "postgres"]
STRICT_C = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-Wno-overlength-strings"]


def c_cells(row, columns):
    cells = [None if row[name] is None else str(row[name]).encode() for name in columns]
    return (ctypes.c_char_p * len(cells))(*cells)


def rows_of(table):
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


class RowFunction:
    """Has `columns`, `outputs`, and `call(cells, out)`, which returns a status."""

    def row(self, row):
        out = (ctypes.c_double * len(self.outputs))()
        return self.call(c_cells(row, self.columns), out), list(out)

    def table(self, table):
        statuses, results = zip(*map(self.row, rows_of(table)), strict=True)
        assert not any(statuses)
        return dict(zip(self.outputs, np.array(results).T, strict=True))


class ExportedC(RowFunction):
    def __init__(self, trainer, name="model", model="model.bin", optimise="-O0"):
        trainer.run("export", model, "--format", "c", "--name", name, "-o", "model.c")
        path = tempfile.mkdtemp(dir=trainer.folder) + "/model.so"
        subprocess.run(
            ["cc", *STRICT_C, optimise, "-shared", "-fPIC", trainer.folder / "model.c", "-lm", "-o", path], check=True
        )
        library = ctypes.CDLL(path)

        def names(kind):
            count = ctypes.c_int.in_dll(library, f"{name}_{kind}_count").value
            return [text.decode() for text in (ctypes.c_char_p * count).in_dll(library, f"{name}_{kind}s")]

        self.columns, self.outputs, self.call = names("column"), names("output"), library[f"{name}_predict"]


class LibraryCells(RowFunction):
    def __init__(self, trainer):
        from trainer_gbdt._library import Model, Names

        model, library = Model.load(trainer.folder / "model.bin"), ctypes.CDLL(trainer.library)
        self.columns, self.outputs = model.names(Names.COLUMNS), model.names(Names.RESULTS)
        self.call = lambda cells, out: library.trainer_predict_cells(model, cells, out)


@contextmanager
def postgres_server():
    """Gives a function that runs a script and returns what it prints, as CSV."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None or not (programs / "initdb").exists():
        pytest.skip("PostgreSQL's server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, **options):
            options |= {"cwd": folder, "user": user, "capture_output": True, "check": False}
            result = subprocess.run([programs / program, *arguments], **options)
            if result.returncode != 0:
                raise RuntimeError(result.stderr.decode()[:2000])
            return result.stdout.decode()

        run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust", "-U", "tester", "data")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off -c jit=off -c timezone=Asia/Kolkata"
        run("pg_ctl", "-D", "data", "-l", "log", "-o", settings, "start")
        try:
            flags = ["-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1", "-h", folder, "-U", "tester", "postgres"]
            yield lambda script: run("psql", *flags, input=script.encode())
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def quoted(text, mark):
    return mark + text.replace(mark, 2 * mark) + mark


def run_sql(trainer, dialect, table, postgres, types=None, name="scored rows"):
    """`types` gives the SQL type of some columns. The others hold text."""
    query = trainer.run(
        "export", "model.bin", "--format", "sql", "--dialect", dialect, "--table", name, "-o", "-"
    ).stdout
    table = {"row number": list(range(len(rows_of(table)))), **table}
    columns = ", ".join(f"{quoted(column, chr(34))} {(types or {}).get(column, 'TEXT')}" for column in table)

    def literal(column, cell):
        if cell is not None and dialect == "sqlite" and (types or {}).get(column) == "BOOLEAN":
            return str(cell)
        return "NULL" if cell is None else quoted(str(cell), "'")

    rows = ",".join("(" + ",".join(literal(*item) for item in row.items()) + ")" for row in rows_of(table))
    setup = f"CREATE TEMP TABLE {quoted(name, chr(34))} ({columns}); INSERT INTO {quoted(name, chr(34))} VALUES {rows};"
    if dialect == "postgres":
        header, *found = csv.reader(io.StringIO(postgres(f"{setup}\n{query};"), newline=""))
        found.sort(key=lambda row: int(row[0]))  # it stores a short row wherever there is room
    else:
        connection = sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect(config={"threads": 1})
        (connection.executescript if dialect == "sqlite" else connection.execute)(setup)
        if dialect == "duckdb":
            connection.execute("SET TimeZone = 'America/St_Johns'")
            result = connection.execute(query).arrow().read_all()
            header = result.column_names
            found = [
                [None] * len(table) + list(row.values()) for row in result.select(header[len(table) :]).to_pylist()
            ]
        else:
            cursor = connection.execute(query)
            header, found = [column[0] for column in cursor.description], cursor.fetchall()
    assert header[: len(table)] == list(table)
    return {column: [row[place] for row in found] for place, column in enumerate(header) if place >= len(table)}


def assert_same(found, wanted, classes=()):
    """`wanted` is the output of `predict`. With `classes`, `found` holds numbers alone."""
    if classes:
        wanted = {name: cells for name, cells in wanted.items() if name != "prediction" or len(classes) < 3}
    assert list(found) == list(wanted)
    for name, cells in wanted.items():
        if name == "decision" and classes:
            assert [classes[int(value)] for value in found[name]] == cells
        elif isinstance(found[name][0], str) and (
            name == "decision" or any(key.startswith("p_") for key in wanted) and name == "prediction"
        ):
            assert found[name] == cells
        else:
            np.testing.assert_allclose(np.array(found[name], float), np.array(cells, float), rtol=1e-12, atol=1e-12)
