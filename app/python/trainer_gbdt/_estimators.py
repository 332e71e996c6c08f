"""The estimators. They turn arguments into keys and tables, and leave everything else to the library."""

import json
import os
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from ._library import Answer, Floats, Model, Names, Table, train
from ._tables import Columns, add_column

_THREAD_KEYS = ("threads", "n_jobs", "num_threads", "nthread", "device.threads")
_COLUMN_KEYS = ("features", "ignore", "categorical", "numeric", "text", "dates", "time", "init_score", "exposure")


def _toml(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(str(key))} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(os.fspath(value) if isinstance(value, os.PathLike) else value, ensure_ascii=False)


def _by_name(key: str, value: Any, names: Sequence[str]) -> Any:
    """Python counts columns from 0, where a config counts them from 1."""
    if key.removeprefix("data.") not in _COLUMN_KEYS or isinstance(value, str | bool):
        return value
    return names[int(value)] if isinstance(value, int | np.integer) else [_by_name(key, item, names) for item in value]


def _unused_name(given: Any, fallback: str, taken: Sequence[str]) -> str:
    own = getattr(given, "name", None)
    name = own if isinstance(own, str) and own.strip() and own not in taken else fallback
    while name.casefold() in (other.strip().casefold() for other in taken):
        name += "_"
    return name


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Arguments are the config's keys: those of [train], and of [data], [decision] and [device]. None unsets one."""

    _keys: dict[str, Any]
    _model: Model

    def __init__(self, **keys: Any) -> None:
        self._keys = keys

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._keys)

    def set_params(self, **keys: Any) -> Self:
        self._keys = {**self._keys, **keys}
        return self

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("_keys", ()):
            return self._keys[name]
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name.endswith("_") or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            self.set_params(**{name: value})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def _labels(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        return np.asarray(column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True))

    def _fit(self, defaults: Mapping[str, Any], sets: Sequence[Mapping[str, Any]]) -> None:
        """Each set has X, and its roles by their keys in [data]. The first set trains, and the others validate."""
        first = Columns(sets[0]["X"])
        names = first.names or [f"f{place}" for place in range(first.count)]
        roles: dict[str, str] = {}
        for role, values in sets[0].items():
            if role == "label" or (role != "X" and values is not None):
                roles[role] = _unused_name(values, role, [*names, *roles.values()])
        tables = {}
        for number, given in enumerate(sets):
            columns = first if number == 0 else Columns(given["X"])
            table = self._bind(columns, "X" if number == 0 else f"eval_set[{number - 1}]", names, bool(first.names))
            for role, name in roles.items():
                add_column(table, name, self._role(role, given.get(role), columns.row_count))
            tables["train" if number == 0 else "valid.valid" if number == 1 else f"valid.valid_{number}"] = table
        keys = {key: _by_name(key, value, names) for key, value in self._keys.items() if value is not None}
        if not keys.keys() & {"objective", "train.objective", "application", "loss"}:
            keys = {**defaults, **keys}
        keys |= {f"data.{role}": name for role, name in roles.items()}
        model, metrics = train({key: _toml(value) for key, value in keys.items()}, tables)
        self._model, self.metrics_, self._names = model, metrics, names
        self.n_features_in_ = first.count
        self.__dict__.pop("feature_names_in_", None)
        if first.names:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _role(self, role: str, values: Any, row_count: int) -> NDArray[Any]:
        if role == "label":
            column = self._labels(values)
        elif role == "weight":
            column = np.asarray(1 if values is None else values, dtype=np.float64)
            column = np.full(row_count, column) if column.ndim == 0 else column
            if not column.any():
                raise ValueError("sample weights must hold at least one non-zero number")
        else:
            column = np.asarray(values)
        if column.ndim != 1:
            raise ValueError(f"the {role} must have one value for each row, but has the shape {column.shape}")
        check_consistent_length(range(row_count), column)
        return column

    def _bind(self, columns: Columns, title: str, names: Sequence[str], by_name: bool) -> Table:
        if columns.names and (by_name or set(names) <= set(columns.names)):
            return columns.table(title, columns.names)
        if columns.count != len(names):
            raise ValueError(
                f"{title} has {columns.count} features, but {type(self).__name__} is expecting {len(names)} features"
                " as input."
            )
        return columns.table(title, names)

    def _answer(self, X: Any, answer: Answer) -> Floats:
        check_is_fitted(self)
        table = self._bind(Columns(X), "X", self._names, hasattr(self, "feature_names_in_"))
        threads = next((self._keys[key] for key in _THREAD_KEYS if self._keys.get(key)), 0)
        return self._model.predict(table, answer, int(threads))

    def predict_columns(self, X: Any) -> dict[str, Floats]:
        """The numeric columns of `trainer predict`, by name: "prediction", "lower", "upper" and so on."""
        results = self._answer(X, Answer.RESULTS)
        return dict(zip(self._model.names(Names.RESULTS), results.T, strict=True))

    def predict_raw(self, X: Any) -> Floats:
        """Scores before the sigmoid, softmax or exp: [row], or [row, output] if there are several."""
        scores = self._answer(X, Answer.RAW_SCORES)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_contributions(self, X: Any) -> Floats:
        """TreeSHAP values that sum to predict_raw. The last axis has one for each of `features_`, then the bias."""
        values = self._answer(X, Answer.CONTRIBUTIONS)
        width = len(self.features_) + 1
        return values if values.shape[1] == width else values.reshape(len(values), -1, width)

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Each row's leaf in each tree."""
        return self._answer(X, Answer.LEAVES).astype(np.int32)

    @property
    def features_(self) -> list[str]:
        """What the trees see of the columns, such as "date.weekday"."""
        check_is_fitted(self)
        return self._model.names(Names.FEATURES)

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the total gain."""
        features = self.describe()["features"]
        places = {unicodedata.normalize("NFC", name.strip()): place for place, name in enumerate(self._names)}
        gains = np.zeros(len(self._names))
        for feature in features:
            gains[places[feature["column"]]] += feature["gain"]
        return gains / (gains.sum() or 1)

    def describe(self) -> Any:
        """What `trainer inspect --json` prints."""
        check_is_fitted(self)
        return self._model.describe()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that the program, the C library and `load` read."""
        check_is_fitted(self)
        self._model.save(os.fspath(path))


def _sets(keys: Sequence[str], first: Sequence[Any], eval_set: Sequence[Any] | None) -> list[dict[str, Any]]:
    others = [eval_set] if isinstance(eval_set, tuple) and not isinstance(eval_set[0], tuple) else eval_set or []
    return [dict(zip(keys, values, strict=False)) for values in (first, *others)]


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None, eval_set: Sequence[Any] | None = None) -> Self:
        """`eval_set` lists validation sets, each (X, y) or (X, y, sample_weight)."""
        self._fit({"objective": "regression"}, _sets(("X", "label", "weight"), (X, y, sample_weight), eval_set))
        return self

    def predict(self, X: Any) -> Floats:
        """[row], or [row, label] for a loaded model of several labels."""
        columns = self.predict_columns(X)
        return columns["prediction"] if "prediction" in columns else np.column_stack([*columns.values()])


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Raw scores and contributions go by `model_classes_`: with two classes, they speak for the second of those."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, eval_set: Sequence[Any] | None = None) -> Self:
        """`eval_set` lists validation sets, each (X, y) or (X, y, sample_weight)."""
        labels = self._labels(y)
        if labels.dtype == object and all(isinstance(label, str) for label in labels[:1]):
            # Sorting every row's text is slow. Each class stands twice, or scikit-learn takes them for ids.
            labels = np.array(list(dict.fromkeys(labels.tolist())) * 2, dtype=object)
        check_classification_targets(labels)
        classes = np.unique(labels)
        if len(classes) < 2:
            raise ValueError("y has only one class; a classifier needs two or more")
        objective = "binary" if len(classes) == 2 else "multiclass"
        self._fit({"objective": objective}, _sets(("X", "label", "weight"), (X, y, sample_weight), eval_set))
        try:
            self._set_classes(classes)
        except ValueError:
            del self._model
            raise
        return self

    def _set_classes(self, classes: NDArray[Any]) -> None:
        """A class whose rows all have the weight 0 is not among the model's."""
        names = self._model.names(Names.CLASSES)
        found = [self._model.find_class(str(label)) for label in classes]
        if not names or sorted(index for index in found if index is not None) != list(range(len(names))):
            raise ValueError(f"the classes {classes.tolist()} are read as {names}; check the objective and the labels")
        self.classes_ = classes
        self._places = [found.index(index) for index in range(len(names))]
        self.model_classes_ = classes[self._places]

    def _probabilities(self, columns: dict[str, Floats]) -> Floats:
        own = [1 - columns["prediction"], columns["prediction"]] if "prediction" in columns else [*columns.values()]
        probabilities = np.zeros((len(own[0]), len(self.classes_)))
        probabilities[:, self._places] = np.column_stack(own)
        return probabilities

    def predict_proba(self, X: Any) -> Floats:
        """[row, class], in the order of `classes_`."""
        return self._probabilities(self.predict_columns(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The model's decision where it has a threshold, and otherwise the likeliest class."""
        columns = self.predict_columns(X)
        if "decision" in columns:
            return np.asarray(self.model_classes_[columns["decision"].astype(int)])
        return np.asarray(self.classes_[self._probabilities(columns).argmax(axis=1)])


class Ranker(_Estimator):
    def fit(
        self, X: Any, y: Any, group: Any = None, sample_weight: Any = None, eval_set: Sequence[Any] | None = None
    ) -> Self:
        """`group` has each row's query, or the sizes of queries whose rows follow each other. Without it all rows are
        one query. `eval_set` lists validation sets, each (X, y, group) or (X, y, group, sample_weight)."""
        sets = _sets(("X", "label", "group", "weight"), (X, y, group, sample_weight), eval_set)
        for given in sets:
            row_count, queries = len(self._labels(given["label"])), given.get("group")
            if row_count == 1:
                raise ValueError("a set has 1 sample, and so nothing to rank")
            if queries is None:
                given["group"] = np.zeros(row_count, dtype=int)
            elif len(queries) < row_count and np.asarray(queries).dtype.kind in "iu" and sum(queries) == row_count:
                given["group"] = np.repeat(np.arange(len(queries)), queries)
        self._fit({"objective": "lambdarank"}, sets)
        return self

    def predict(self, X: Any) -> Floats:
        return self.predict_columns(X)["prediction"]


def _class_values(names: list[str]) -> NDArray[Any]:
    if set(names) == {"false", "true"}:
        return np.array([False, True])
    if all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names):
        return np.array(sorted(map(int, names)))
    return np.array(sorted(names), dtype=object)


def load(path: str | os.PathLike[str]) -> Classifier | Regressor | Ranker:
    """A fitted estimator from any model file. It binds a data frame's columns by name."""
    model = Model.load(os.fspath(path))
    described, classes = model.describe(), model.names(Names.CLASSES)
    kind = Classifier if classes else Ranker if "rank" in described["objective"] else Regressor
    estimator = kind(objective=described["objective"])
    estimator._model, estimator._names = model, model.names(Names.COLUMNS)
    estimator.n_features_in_ = len(estimator._names)
    if estimator._names != [f"f{place}" for place in range(estimator.n_features_in_)]:
        estimator.feature_names_in_ = np.array(estimator._names, dtype=object)
    if isinstance(estimator, Classifier):
        estimator._set_classes(_class_values(classes))
    return estimator
