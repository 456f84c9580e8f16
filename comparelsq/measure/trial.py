"""One trial in this process: call the method, catch whatever goes wrong, and time it."""

import ctypes
import gc
import re
import signal
import statistics
import sys
import threading
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from ..core import Array, Family, InputError, Method, NotApplicable, Problem, Solution, Status, Trial
from ..core.arrays import as_real
from ..methods import UserSolver

SAMPLE_SECONDS = 5e-4  # shorter calls are timed in batches
TIMING_SECONDS = 0.012
FEWEST_SAMPLES, MOST_SAMPLES = 3, 25
SLOW_SECONDS = 0.3  # a call this long is its own sample
MEMORY_FROM_BYTES = 2**19  # under this, the allocator's granularity hides a method's own use
_warm: set[tuple[str, bool]] = set()


class OutOfTime(BaseException):
    """Not an Exception, so that a method's own handlers let it through."""


def blank_trial(problem: Problem, method: Method, status: Status, message: str = "") -> Trial:
    return Trial(
        problem.name,
        method.name,
        status,
        message,
        family=method.family,
        standard=method.standard,
        call="" if method.options else method.call_for(problem),
        solved_in=method.single if problem.X.dtype == np.float32 else "float64",
        options=dict(method.options),
    )


def default_timeout(problem: Problem, method: Method) -> float:
    """Roughly ten calls of lstsq. A user's function may need to compile or import as well."""
    rows, cols = problem.shape
    allowance = 20 if method.family is Family.USER else 5 if problem.model else 2
    return round(allowance + rows * cols * (1e-6 if problem.model else 1e-7 + 1e-9 * min(rows, cols)), 1)


def load(method: Method) -> str:
    """Import what the method needs, outside its time. Returns why it cannot run, if so."""
    if isinstance(method.solve, UserSolver):
        method.solve.function  # noqa: B018  (a cached import)
    try:
        for name in method.imports:
            import_module(name)
    except ImportError as error:
        return f"{error.name} is not installed (it is an optional extra)"
    return ""


def attempt(problem: Problem, method: Method, timeout: float, timed: bool = True) -> Trial:
    """An unscored trial. Nothing that the method raises or returns gets past this."""
    trial = blank_trial(problem, method, Status.OK)
    if reason := load(method):
        return replace(trial, status=Status.SKIPPED, message=reason)
    checksum = _checksum(problem) if method.family is Family.USER else None
    with warnings.catch_warnings(record=True) as caught:
        warm_up(problem, method)
        caught.clear()
        warnings.simplefilter("always")
        try:
            deadline = perf_counter() + timeout
            with _alarm(timeout):
                first = _answer(trial, problem, method)
            warned = {f"{w.category.__name__}: {w.message}": w.category for w in caught}
            if trial.coef is not None:
                summarise(trial, _samples(trial, problem, method, first, deadline) if timed else [first])
        except NotApplicable as reason:
            return replace(trial, status=Status.SKIPPED, message=str(reason))
        except OutOfTime:
            return blank_trial(problem, method, Status.TIMEOUT, f"cut off after {timeout:g} s")
        except BaseException as error:  # sys.exit() too
            cause = "out of memory: " * isinstance(error, MemoryError) + f"{type(error).__name__}: {error}"
            return blank_trial(problem, method, Status.FAILED, cause[:500])
    if checksum is not None and checksum != _checksum(problem):
        return blank_trial(problem, method, Status.FAILED, "overwrote its input")
    # A notice about a library's interface says nothing about the answer.
    trial.warned = any(not issubclass(kind, DeprecationWarning | FutureWarning) for kind in warned.values())
    trial.message = "; ".join(filter(None, [trial.message, *warned]))[:1000]
    return trial


def warm_up(problem: Problem, method: Method) -> None:
    """Compile a model's derivatives, and page in a library's code on a toy problem."""
    if method.family is Family.USER:
        return
    with suppress(Exception):
        if problem.model:
            b = problem.initial()
            r, J = problem.residual(b), problem.jacobian(b)
            if method.name.startswith("newton"):
                problem.hessian(b, r, J)
        elif (key := (method.name, problem.X.dtype == np.float32)) not in _warm:
            _warm.add(key)
            X = np.array([[1, 1], [1, -1], [1, 2], [1, -2]], problem.X.dtype)
            method(Problem(X, X[:, 1].copy()))


def _checksum(problem: Problem) -> list[Any]:
    return [(a.shape, a.dtype, zlib.crc32(a.ravel("K").data)) for a in (problem.X, problem.y)]


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Interrupt Python code in time. Code stuck in C is the worker's watchdog's to stop."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: Any) -> None:
        raise OutOfTime

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@dataclass
class _Counted:
    """A model that counts the calls made to it."""

    model: Any
    calls: Counter[str] = field(default_factory=Counter)

    def __getattr__(self, name: str) -> Any:
        def counted(*arguments: Array) -> Any:
            self.calls[name] += 1
            return getattr(self.model, name)(*arguments)

        return counted


def _answer(trial: Trial, problem: Problem, method: Method) -> float:
    """Record the first call's answer and memory; return its duration."""
    counter: Any = _Counted(problem.model)
    problem = replace(problem, model=counter) if problem.model else problem
    before = _resident(reset=True) if sys.platform == "linux" and problem.X.nbytes >= MEMORY_FROM_BYTES else None
    start = perf_counter()
    solution = method(problem)
    seconds = perf_counter() - start
    if before is not None and (peak := _resident(reset=False)) is not None:
        trial.peak_bytes = max(peak - before, 0)
    if problem.model:
        trial.evaluations, trial.jacobians = counter.calls["residual"], counter.calls["jacobian"]
    trial.status, trial.message = solution.status, solution.message
    trial.steps, trial.method_rank = (None if n is None else int(n) for n in (solution.steps, solution.rank))
    try:
        trial.coef = coefficients(solution, len(problem.terms)).tolist()
    except InputError as error:
        trial.status, trial.message = Status.FAILED, solution.message or str(error)
    return seconds


def coefficients(solution: Solution, cols: int) -> Array:
    """The answer as a finite float64 vector, or an InputError that says what it is instead."""
    if solution.coef is None or (isinstance(solution.coef, tuple) and len(solution.coef) != cols):
        raise InputError(f"returned {type(solution.coef).__name__}, not {cols} coefficients")
    coef = np.asarray(as_real(solution.coef, "the answer"), np.float64)
    if coef.size != cols or coef.squeeze().ndim > 1:
        raise InputError(f"returned shape {coef.shape}, not {cols} coefficients")
    if not np.isfinite(coef).all():
        raise InputError("returned NaN or infinite coefficients")
    return coef.ravel()


def _resident(reset: bool) -> int | None:
    """Linux's high-water mark of resident memory, which also sees LAPACK's workspace."""
    try:
        if reset:
            ctypes.CDLL(None).malloc_trim(0)  # memory that malloc keeps would be reused unseen
            Path("/proc/self/clear_refs").write_text("5")
        sizes = dict(re.findall(r"(\w+):\s*(\d+) kB", Path("/proc/self/status").read_text()))
        return 1024 * (int(sizes["VmHWM"]) - int(sizes["RssFile"]))  # less the libraries' code
    except (OSError, AttributeError, KeyError):
        return None


def is_slow(trial: Trial, seconds: float) -> bool:
    """Whether one sample is enough. The time of a wrong answer matters less."""
    return seconds > (SLOW_SECONDS if trial.status is Status.OK else TIMING_SECONDS)


def _samples(trial: Trial, problem: Problem, method: Method, first: float, deadline: float) -> list[float]:
    """Repeat the call. The first call counts only where there is no time for another."""
    samples: list[float] = []
    last, number, begun = first, 1, perf_counter()
    warnings.simplefilter("ignore")
    gc.disable()
    try:
        with suppress(OutOfTime), _alarm(max(deadline - begun, 1e-3)):
            # A user's first call may have been slow only because it compiled something.
            while not (is_slow(trial, last) and (samples or method.family is not Family.USER)):
                if len(samples) >= (FEWEST_SAMPLES if perf_counter() > begun + TIMING_SECONDS else MOST_SAMPLES):
                    break
                start = perf_counter()
                for _ in range(number):
                    method(problem)
                samples.append(last := (perf_counter() - start) / number)
                number = max(1, int(SAMPLE_SECONDS / last))
    finally:
        gc.enable()
    return samples or [first]


def summarise(trial: Trial, samples: list[float]) -> None:
    trial.seconds, trial.samples = statistics.median(samples), len(samples)
    if len(samples) > 1:
        low, _, high = statistics.quantiles(samples, method="inclusive")
        trial.spread = high - low
