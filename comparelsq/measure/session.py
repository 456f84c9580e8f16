"""Scored trials from the built-in timer, one method at a time."""

import dataclasses
import threading
import time
import uuid
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, Self

from threadpoolctl import threadpool_limits

from ..core import Family, Method, Problem, Trial
from ..core.differences import Differenced
from ..core.options import Count, Positive, read_value
from .environment import blas_in_use, environment
from .remote import LOAD_SECONDS, load_in, store, trial_in
from .trial import default_timeout
from .worker import Worker, WorkerLost, preload, shared_worker

if TYPE_CHECKING:
    from ..reference import Reference

Progress = Callable[[int, int, str], None]  # trials done, trials in all, and what is being done
_one_at_a_time = threading.RLock()


class Session:
    """Each function of the user's gets a worker of its own, so that it cannot disturb another method."""

    def __init__(self, methods: Sequence[Method], timeout: float | None = None, threads: int = 1) -> None:
        self.timeout = read_value("timeout", timeout, Positive | None)
        self.threads = read_value("threads", threads, Count)
        self.methods = methods
        self.sources: dict[str, str] = {}  # for each function of the user's, a hash of the code it loaded
        self._own: dict[str, Worker] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(_one_at_a_time)
            preload([method.name.partition(":")[0] for method in self.methods], self.threads)
            for method in self.methods:
                if method.family is Family.USER:
                    self._own[method.name] = worker = Worker(self.threads)
                    stack.callback(worker.stop)
                    self.sources[method.name] = load_in(worker, method)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def environment(self) -> dict[str, Any]:
        return environment(self._blas)

    def _blas(self) -> dict[str, Any]:
        with suppress(WorkerLost):  # a fresh worker can answer, and the trials will show which method ended this one
            return shared_worker(self.threads).call(LOAD_SECONDS, blas_in_use)
        return shared_worker(self.threads).call(LOAD_SECONDS, blas_in_use)

    def trials(
        self, problem: Problem, reference: "Reference", methods: Sequence[Method]
    ) -> Generator[Trial, None, None]:
        from ..scoring import score  # after `preload`, so that both processes import at once

        # A residual function is the user's code too, and a reused worker might hold an old version of it.
        foreign = isinstance(problem.model, Differenced)
        shared = Worker(self.threads) if foreign else shared_worker(self.threads)
        path = shared.folder / uuid.uuid4().hex
        limits = [self.timeout or default_timeout(problem, method) for method in methods]
        methods = [dataclasses.replace(method, call=method.call_for(problem)) for method in methods]  # while X is whole
        try:
            store(problem, path)
            if not problem.model:  # the reference alone can score it, so a large X need not stay in memory here
                problem = dataclasses.replace(problem, X=problem.X[:1].copy(), y=problem.y[:1].copy())
            with threadpool_limits(1) as limited:  # an idle BLAS thread spins, which would slow the worker
                if (limited.get_original_num_threads().get("blas") or 1) > 1:
                    _wait_until_idle()
                for method, limit in zip(methods, limits, strict=True):
                    trial = trial_in(self._own.get(method.name, shared), path, problem, method, limit)
                    yield score(trial, problem, reference, method)
        finally:
            path.unlink(missing_ok=True)
            if foreign:
                shared.stop()


def _wait_until_idle() -> None:
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.002:
            return
