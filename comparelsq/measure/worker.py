"""A reusable process in which code can hang, crash or print without harming the run.

This module does not import numpy, so that a command can start its worker before anything else.
"""

import gc
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import loky
import psutil

from .frames import with_room

T = TypeVar("T")
THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
SAFE_PATH = "PYTHONSAFEPATH"
WORKER_VARIABLES = {SAFE_PATH: "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # loky would take a large problem for a leak
IDLE_SECONDS = 120
_starting = threading.Lock()


class WorkerLost(Exception):
    def __init__(self, hung: bool, message: str) -> None:
        super().__init__(message)
        self.hung = hung


class Worker:
    """Starts on first use, and again after each crash. Problems reach it through a private folder."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self.folder = Path(tempfile.mkdtemp(prefix="comparelsq-"))
        self._pool: Any = None
        weakref.finalize(self, _clean_up, self.folder)

    def submit(self, function: Callable[..., T], *arguments: Any) -> "Future[T]":
        if self._pool is None:
            self._start()
        return self._pool.submit(with_room, function, *arguments)

    def _start(self) -> None:
        with _safe_path() as users_own:
            self._pool = loky.ProcessPoolExecutor(
                1,
                timeout=IDLE_SECONDS,
                initializer=_isolate,
                initargs=(self.folder, os.getpid(), users_own),
                env=dict.fromkeys(THREAD_VARIABLES, str(self.threads)) | WORKER_VARIABLES,
            )
            self._pool.submit(os.getpid)  # loky starts its processes at the first task

    def call(self, seconds: float, function: Callable[..., T], *arguments: Any) -> T:
        (self.folder / "output").write_bytes(b"")
        try:
            return self.submit(function, *arguments).result(seconds)
        except (TimeoutError, loky.BrokenProcessPool) as error:
            self.stop()
            if isinstance(error, TimeoutError) or "Timeout (" in self.output():
                raise WorkerLost(True, "hung, and was killed") from None
            codes = re.findall(r"workers are \{(.*?)\}", str(error))
            cause = f" with {codes[0]}" + ", probably out of memory" * ("KILL" in codes[0]) if codes else ""
            raise WorkerLost(False, f"the process died{cause}") from None
        except KeyboardInterrupt:
            self.stop()
            raise

    def output(self) -> str:
        """The end of what the last call printed."""
        with (self.folder / "output").open("rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 20_000, 0))
            return file.read().decode(errors="replace")

    def stop(self) -> None:
        if self._pool is not None:
            pool, self._pool = self._pool, None
            pool.shutdown(kill_workers=True)
            _kill_groups(self.folder)


_shared: dict[int, Worker] = {}  # the built-in methods' worker outlives a comparison, to save its imports


def shared_worker(threads: int) -> Worker:
    if threads not in _shared:
        _shared[threads] = Worker(threads)
    return _shared[threads]


def stop_workers() -> None:
    for worker in _shared.values():
        worker.stop()


def preload(names: list[str], threads: int) -> None:
    """Have the worker import the libraries of these methods, or of all, while this process reads the problem."""
    worker = shared_worker(threads)
    try:
        worker.submit(_import_for, names)
    except loky.BrokenProcessPool:  # it was killed since the last comparison
        worker.stop()
        worker.submit(_import_for, names)


@contextmanager
def _safe_path() -> Iterator[str]:
    """loky and its helpers start as `python -m` or `-c`, which would run a random.py in the working folder."""
    with _starting:
        users_own, os.environ[SAFE_PATH] = os.environ.get(SAFE_PATH, ""), "1"
        try:
            yield users_own
        finally:
            _restore_path(users_own)


def _restore_path(users_own: str) -> None:
    os.environ[SAFE_PATH] = users_own
    if not users_own:
        del os.environ[SAFE_PATH]


def _kill_groups(folder: Path) -> None:
    """Whatever a method started is in its worker's process group."""
    for marker in folder.glob("*.group"):
        with suppress(OSError):
            os.killpg(int(marker.stem), signal.SIGKILL)
        marker.unlink()


def _clean_up(folder: Path) -> None:
    _kill_groups(folder)
    shutil.rmtree(folder, ignore_errors=True)


# The rest runs inside the worker.


def _isolate(folder: Path, parent: int, safe_path: str) -> None:
    _restore_path(safe_path)  # for scripts that a method starts
    output = os.open(folder / "output", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for source, target in (os.open(os.devnull, os.O_RDONLY), 0), (output, 1), (output, 2):
        os.dup2(source, target)
    sys.path.append(os.getcwd())  # for module:function
    if sys.platform != "win32":
        os.setsid()
        (folder / f"{os.getpid()}.group").touch()
        threading.Thread(target=_follow, args=(folder, parent), daemon=True).start()
    if sys.platform == "linux":
        limit = int(0.8 * psutil.virtual_memory().available)
        with suppress(OSError, ValueError):  # a lower limit may be in force already
            Path("/proc/self/oom_score_adj").write_text("1000")
            psutil.Process().rlimit(psutil.RLIMIT_DATA, (limit, limit))


def _follow(folder: Path, parent: int) -> None:
    """If the parent is killed, leave no process and none of its data behind."""
    while os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def _import_for(names: list[str]) -> None:
    gc.disable()  # imports make much that is long-lived, and no garbage
    try:
        from ..methods import METHODS
        from .trial import load

        for name in METHODS.keys() & names if names else METHODS:
            load(METHODS[name])
    finally:
        gc.freeze()
        gc.enable()
