"""In the script's process: stand in for each fitting function once its library is imported."""

import functools
import json
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FrameType, ModuleType
from typing import Any

import wrapt

from . import capture
from .capture import Capture, Place, Report

ADDRESS = "COMPARELSQ_WATCH"  # the variable that says where fits are sent
FUNCTIONS = {
    "numpy": ["polyfit"],
    "numpy.linalg": ["lstsq"],
    "scipy.linalg": ["lstsq"],
    "scipy.stats": ["linregress"],
    "scipy.optimize": ["nnls", "lsq_linear", "curve_fit", "least_squares"],
}
# Those that cannot be posed are here to be listed, and so that their inner steps are not taken for the script's fits.
STATSMODELS = {
    "statsmodels.regression.linear_model": [
        "RegressionModel.fit", "RegressionResults.get_robustcov_results", "OLS.fit_regularized",
        "WLS.fit_regularized", "GLS.fit_regularized", "GLSAR.iterative_fit",
    ],
    "statsmodels.regression.quantile_regression": ["QuantReg.fit"],
    "statsmodels.regression.mixed_linear_model": ["MixedLM.fit"],
    "statsmodels.regression.rolling": ["RollingWLS.fit"],
    "statsmodels.genmod.generalized_linear_model": ["GLM.fit"],
    "statsmodels.robust.robust_linear_model": ["RLM.fit"],
    "statsmodels.discrete.discrete_model": ["Logit.fit", "Probit.fit", "Poisson.fit"],
}  # fmt: skip
LIBRARY_FOLDERS = (
    *(os.path.join(folder, "") for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages())),
    os.path.join(site.getusersitepackages(), ""),
    "<",  # as in <frozen importlib._bootstrap>
)
_thread = threading.local()  # `.busy` while a watched call runs


def install() -> None:
    if ADDRESS not in os.environ:
        return
    address, key = json.loads(os.environ[ADDRESS])
    send = functools.partial(_send, address, bytes.fromhex(key))
    for name in FUNCTIONS:
        wrapt.register_post_import_hook(functools.partial(_watch_functions, send), name)
    for name in STATSMODELS:
        wrapt.register_post_import_hook(functools.partial(_watch_statsmodels, send), name)
    wrapt.register_post_import_hook(functools.partial(_watch_sklearn, send), "sklearn.linear_model")


def _send(address: str, key: bytes, report: Report) -> None:
    """A connection for each fit suits threads and forks alike, and makes the script wait while the judge is behind."""
    from multiprocessing.connection import Client

    with suppress(OSError, EOFError), Client(address, authkey=key) as connection:  # the watcher may have gone
        try:
            connection.send(report)
        except Exception as error:  # as when its copy does not fit in memory, which must not end the script
            connection.send(report._replace(fit=None, refusal=f"it could not be copied: {error!r}"))


def _watch_functions(send: Callable[[Report], None], module: ModuleType) -> None:
    for name in FUNCTIONS[module.__name__]:
        original = getattr(module, name)
        start = functools.partial(capture.of_function, f"{module.__name__}.{name}", original)
        setattr(module, name, _proxy(original, _watched(original, start, send), module.__name__, name))


def _proxy(original: Any, call: Callable[..., Any], module: str, name: str) -> Any:
    """It equals the original, by which libraries that extend numpy look a function up; and it is pickled by name."""

    class Proxy(wrapt.ObjectProxy):
        __call__ = staticmethod(call)

        def __reduce_ex__(self, protocol: Any) -> Any:
            import pkgutil

            return pkgutil.resolve_name, (f"{module}:{name}",)

        def __copy__(self, memo: Any = None) -> Any:
            return self

        __deepcopy__ = __copy__

    return Proxy(original)


def _watch_statsmodels(send: Callable[[Report], None], module: ModuleType) -> None:
    for owner, _, name in (path.partition(".") for path in STATSMODELS[module.__name__]):
        kind, start = getattr(module, owner), functools.partial(capture.of_statsmodels, name)
        setattr(kind, name, _watched(getattr(kind, name), start, send))


def _watch_sklearn(send: Callable[[Report], None], module: ModuleType) -> None:
    for kind in vars(module).values():
        if isinstance(kind, type) and "fit" in vars(kind):
            original = vars(kind)["fit"]
            kind.fit = _watched(original, functools.partial(capture.of_sklearn, original), send)  # type: ignore[attr-defined]


def _watched(original: Any, start: Callable[..., Capture], send: Callable[[Report], None]) -> Callable[..., Any]:
    @functools.wraps(original)
    def call(*arguments: Any, **named: Any) -> Any:
        caller, outermost, begun = sys._getframe(1), not getattr(_thread, "busy", False), None
        _thread.busy = True
        try:
            if outermost and not _is_our_trial(caller):
                with suppress(Exception):  # arguments that do not suit: the call itself will say so
                    begun = start(arguments, named)
            # Called as if from the caller's line, which is where the library's warnings point and are counted.
            code = _call_at(caller.f_code.co_filename, caller.f_lineno or 1)
            try:
                result = eval(code, caller.f_globals, {"call": functools.partial(original, *arguments, **named)})
            except BaseException as error:
                if (ours := error.__traceback__) and ours.tb_next:
                    error.__traceback__ = ours.tb_next.tb_next  # less this frame and that line
                raise
            if begun:
                send(begun.report(_place(caller), result))
            return result
        finally:
            _thread.busy = not outermost

    return call


@functools.cache
def _call_at(file: str, line: int) -> CodeType:
    return compile("\n" * (line - 1) + "call()", file, "eval")


def _is_our_trial(frame: FrameType | None) -> bool:
    """A script may call `compare` or `audit`, whose own fits are often wrong on purpose."""
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] != "comparelsq":
        frame = frame.f_back
    return frame is not None


def _place(caller: FrameType) -> Place:
    """The innermost line of the user's own. In a library's worker there may be none."""
    frame: FrameType | None = caller
    inside = ""
    while frame and frame.f_code.co_filename.startswith(LIBRARY_FOLDERS):
        if "<" not in frame.f_code.co_qualname:  # a decorator's wrapper has no name that the user knows
            inside = frame.f_code.co_qualname
        frame = frame.f_back
    if frame is None:
        frame, inside = caller, ""
    return Place(frame.f_code.co_filename, frame.f_lineno or 0, inside)
