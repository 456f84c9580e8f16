"""In the script's process: take from a call what is needed to judge it, and change nothing."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from inspect import signature
from typing import Any, NamedTuple

# The arguments that pose each function's problem. One that is not here is nonlinear.
POSING = {
    "numpy.linalg.lstsq": ("a", "b", "rcond"),
    "scipy.linalg.lstsq": ("a", "b", "cond", "lapack_driver"),
    "numpy.polyfit": ("x", "y", "deg", "rcond", "full", "w", "cov"),
    "scipy.stats.linregress": ("x", "y"),
    "scipy.optimize.nnls": ("A", "b"),
    "scipy.optimize.lsq_linear": ("A", "b", "bounds", "method"),
}
_signature = cache(signature)


class Place(NamedTuple):
    file: str
    line: int
    inside: str  # the library's function that the line called, if that made the fit


class Called(NamedTuple):
    """A function's arguments and result. They are posed by the judge, since that needs scipy."""

    arguments: dict[str, Any]
    result: Any


class Report(NamedTuple):
    place: Place
    call: str
    fit: Any  # a Called, or a list of claims
    refusal: str = ""  # why there is neither


class Capture(NamedTuple):
    call: str
    finish: Callable[[Any], Any]  # from what the call returned to Report.fit

    def report(self, place: Place, result: Any) -> Report:
        try:
            return Report(place, self.call, self.finish(result))
        except Exception as error:  # nothing that goes wrong in watching may reach the script
            return Report(place, self.call, None, str(error) or type(error).__name__)


def _refuse(reason: str, result: Any) -> None:
    raise ValueError(reason)


def of_function(call: str, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Capture:
    """The arguments are copied before the call, which may overwrite them."""
    if call not in POSING:
        return Capture(call, partial(_refuse, "a nonlinear fit; `comparelsq compare --model` judges those"))
    given = _signature(function).bind(*arguments, **named).arguments
    try:
        copies = {name: _copied(given[name], name) for name in POSING[call] if given.get(name) is not None}
    except (TypeError, ValueError) as error:
        return Capture(call, partial(_refuse, str(error)))
    return Capture(call, partial(Called, copies))


def _copied(value: Any, name: str) -> Any:
    import numpy as np

    if name == "bounds":
        return tuple(map(np.array, (value.lb, value.ub) if hasattr(value, "lb") else value))
    if isinstance(value, str | int | float):
        return value
    if hasattr(value, "toarray"):
        return value.copy()
    is_foreign = hasattr(value, "__array_function__") and type(value) not in (np.ndarray, np.matrix, np.memmap)
    if hasattr(value, "matvec") or (is_foreign and not isinstance(value, np.ndarray)):
        raise TypeError(f"its {type(value).__name__} is not an array in memory")
    copy = np.array(value)
    return copy.astype(float) if copy.dtype == object else copy


def of_statsmodels(method: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> Capture:
    model = getattr(arguments[0], "model", arguments[0])
    return Capture(f"statsmodels.{type(model).__name__}.{method}", _claims_of_new_result)


def _claims_of_new_result(result: Any) -> Any:
    from statsmodels.regression.linear_model import RegressionResults, RegressionResultsWrapper

    from ..auditing.statsmodels_results import claims_of_result

    if type(result) is RegressionResultsWrapper and result.cov_type == "nonrobust":
        # These errors are computed when first read, and then kept. A twin leaves that moment to the script.
        import numpy as np

        result = RegressionResults(result.model, np.asarray(result.params), np.asarray(result.normalized_cov_params))
    return claims_of_result(result)


def of_sklearn(fit: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Capture:
    given = _signature(fit).bind(*arguments, **named).arguments
    estimator, X, y, weights = (given.get(name) for name in ("self", "X", "y", "sample_weight"))
    if not getattr(estimator, "copy_X", True):
        X, y = deepcopy((X, y))

    def finish(result: Any) -> Any:
        import numpy as np

        from ..auditing.sklearn_estimators import claims_of_estimator

        # scikit-learn pairs rows by position, whatever their labels.
        return claims_of_estimator(
            estimator, X, np.asarray(y), weights=None if weights is None else np.asarray(weights)
        )

    return Capture(f"sklearn.{type(estimator).__name__}.fit", finish)
