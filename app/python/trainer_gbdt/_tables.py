"""Data frames, arrays and sparse matrices as the library's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse
from sklearn.utils.validation import check_array

from ._library import Table


def _is_pandas(values: Any) -> bool:
    return hasattr(values, "iloc")


def arrow_column(values: Any) -> Any:
    """Python objects of mixed types become the text that a CSV file would hold."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        cells = np.asarray(values, dtype=object)
        if not all(np.isscalar(cell) or _is_missing(cell) for cell in cells):
            raise TypeError("each cell of an argument must be a string, a date or a number") from None
        return pa.array([None if _is_missing(cell) else str(cell) for cell in cells], pa.string())


def _is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell)


class Columns:
    """The argument X. `names` are its own, or None where it has only places."""

    def __init__(self, data: Any) -> None:
        self.names: list[str] | None = None
        if _is_pandas(data) and data.ndim == 2:
            if any(isinstance(name, str) for name in data.columns):
                self.names = [str(name) for name in data.columns]
            arrays = [arrow_column(column) for _, column in data.items()]
            self._data = pa.table(arrays, names=[str(name) for name in data.columns])
        elif hasattr(data, "__arrow_c_stream__") and not _is_pandas(data):
            self._data = pa.table(data)
            self.names = list(self._data.column_names)
        else:
            if isinstance(data, list | tuple) and np.asarray(data).dtype.kind == "U":
                data = np.asarray(data, dtype=object)  # else its numbers would become text too
            self._data = check_array(data, accept_sparse="csc", dtype=None, ensure_all_finite=False, input_name="X")
        self.row_count, self.count = self._data.shape

    def table(self, title: str, names: Sequence[str]) -> Table:
        table, data = Table(title), self._data
        if isinstance(data, pa.Table):
            table.add_arrow(data.rename_columns(list(names)))
        elif scipy.sparse.issparse(data):
            if not data.has_canonical_format:
                data = data.copy()
                data.sum_duplicates()
            for name, begin, end in zip(names, data.indptr[:-1], data.indptr[1:], strict=True):
                table.add_sparse(name, data.data[begin:end], data.indices[begin:end], self.row_count)
        elif data.dtype.kind == "f":
            for name, column in zip(names, data.T, strict=True):
                table.add_numbers(name, column)
        else:
            table.add_arrow(pa.table([arrow_column(column) for column in data.T], names=list(names)))
        return table


def add_column(table: Table, name: str, values: Any) -> None:
    table.add_arrow(pa.table([arrow_column(values)], names=[name]))
