"""Where checks run: in spawned processes that can be killed, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    InvalidStateError,
    ThreadPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from queue import Empty, LifoQueue
from typing import Any

import joblib
import pebble
from threadpoolctl import threadpool_limits

from shiftmon.config.service import ServiceSettings
from shiftmon.errors import ConfigError, ShiftmonError
from shiftmon.redaction import TaskError, describe, redact

_MOST_PROCESSES = 8
_DASK_TASKS = 32
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")

log = logging.getLogger(__name__)


class Workers(Executor):
    """An executor of `size` tasks at a time. This one runs them in its own threads, with no time limit.

    Once it is shut down, unfinished and new tasks raise CancelledError.
    """

    def __init__(self, size: int = 1, time_limit: float | None = None) -> None:
        self._executor = ThreadPoolExecutor(size, thread_name_prefix="worker")
        self.size, self._time_limit = size, time_limit
        self._closed: Future[None] = Future()

    def submit(self, task: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        try:
            return self._executor.submit(self._result, task, arguments)
        except RuntimeError:
            raise CancelledError from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with suppress(InvalidStateError):
            self._closed.set_result(None)
        self._executor.shutdown(wait=False, cancel_futures=cancel_futures)
        self._abandon_tasks()
        self._executor.shutdown(wait)

    def _result(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            value, error = self._call(task, arguments)
        finally:
            if self._closed.done():
                raise CancelledError
        if error is None:
            return value
        log.debug("%s failed at:\n%s", task.__name__, value)
        # Only this process knows the secrets.
        raise type(error)(redact(str(error)))

    def _call(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
        return _attempt(task, arguments)

    def _abandon_tasks(self) -> None:
        """Make the calls that are under way return."""

    def _too_slow(self) -> TaskError:
        return TaskError(
            f"stopped at the time limit of {self._time_limit:g} s; raise check_timeout if need be"
        )


def workers_for(settings: ServiceSettings) -> Workers:
    time_limit = settings.check_timeout.total_seconds()
    if settings.dask:
        return DaskWorkers(settings.workers or _DASK_TASKS, time_limit, settings.dask)
    # joblib counts the CPUs of a container's quota, where OpenMP would count the host's.
    cpus = joblib.cpu_count()
    size = settings.workers or min(cpus, _MOST_PROCESSES)
    threads = max(cpus // size, 1)
    if (allowed := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        threads = min(threads, max(int(allowed), 1))
    return ProcessWorkers(size, time_limit, threads)


class ProcessWorkers(Workers):
    """Each task has a Pebble pool of one process to itself.

    The processes of one pool share a pipe and its lock, so one that the system kills could block the others.
    They start when they are first needed, and are used again.
    """

    def __init__(self, size: int, time_limit: float, threads: int = 1) -> None:
        super().__init__(size, time_limit)
        self._threads = threads
        self._idle: LifoQueue[pebble.ProcessPool] = LifoQueue()
        # Workers ignore SIGTERM, so Pebble need not wait for it to work before it kills one.
        pebble.CONSTS.term_timeout = 0

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        super().shutdown(cancel_futures=cancel_futures)
        with suppress(Empty):
            while True:
                _stop(self._idle.get_nowait())

    def _pool(self) -> pebble.ProcessPool:
        with suppress(Empty):
            while not (pool := self._idle.get_nowait()).active:
                _stop(pool)
            return pool
        # A fork would hang in LightGBM's thread pool.
        spawn: Any = multiprocessing.get_context("spawn")
        return pebble.ProcessPool(1, initializer=_initialize, initargs=[self._threads], context=spawn)

    def _call(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
        pool, outcome = self._pool(), None
        try:
            future: Future[Any] = pool.schedule(_attempt, [task, arguments], timeout=self._time_limit)
            wait([future, self._closed], return_when=FIRST_COMPLETED)
            outcome = future.result(timeout=0)
        except TimeoutError:
            raise self._too_slow() from None
        except (pebble.ProcessExpired, BrokenProcessPool):
            raise TaskError("its worker process died; it may have run out of memory") from None
        finally:
            if outcome is None:
                _stop(pool)
            else:
                self._idle.put(pool)
        return outcome


def _stop(pool: pebble.ProcessPool) -> None:
    pool.stop()
    pool.join()


class DaskWorkers(Workers):
    """Dask runs a task again if its worker dies. It cannot kill one, so a slow task is only abandoned."""

    def __init__(self, size: int, time_limit: float, address: str) -> None:
        super().__init__(size, time_limit)
        try:
            from distributed import Client
        except ImportError:
            raise ConfigError("the dask setting needs Dask; install shiftmon with its `dask` extra") from None
        self._connect = lambda: Client(address, timeout=10, set_as_default=False)
        self._lock = threading.Lock()
        self._client: Any = None

    def _call(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
        with self._lock:
            if self._closed.done():
                raise CancelledError
            if self._client is None or self._client.status == "closed":
                self._client = self._connect()
        future = self._client.get_executor(pure=False).submit(_attempt, task, arguments)
        wait([future, self._closed], self._time_limit, FIRST_COMPLETED)
        if not future.done():
            future.cancel()
            raise self._too_slow()
        if future.cancelled():
            raise TaskError("the Dask scheduler dropped the task")
        return future.result()

    def _abandon_tasks(self) -> None:
        with self._lock:
            if self._client is not None:
                self._client.close()


def _attempt(task: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
    """(value, None), or (traceback, error). Libraries' errors may not pickle, and Dask would log them."""
    try:
        return task(*arguments), None
    except Exception as error:
        plain = (ShiftmonError if isinstance(error, ShiftmonError) else TaskError)(describe(error))
        return "".join(traceback.format_tb(error.__traceback__)), plain


def _initialize(threads: int) -> None:
    # A terminal or systemd signals the whole group, and it is the parent that decides when to stop.
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logging.captureWarnings(True)
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    # Threads that spin while they wait are ruinous on cores that something else uses too.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    threadpool_limits(threads)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
