"""scikit-learn estimators that train and predict with trainer's gradient-boosted trees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._estimators import Classifier, Ranker, Regressor, load
    from ._library import TrainerError, TrainerWarning

__all__ = ["Classifier", "Ranker", "Regressor", "TrainerError", "TrainerWarning", "load"]


# The command `trainer` starts through this package, and must not wait a second for scikit-learn.
def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("._library" if name.startswith("Trainer") else "._estimators", __name__), name)


def __dir__() -> list[str]:
    return __all__
