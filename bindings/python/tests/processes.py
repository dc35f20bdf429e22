"""Runs functions in processes that have not started Go. They are forked from one that has imported PyTorch."""

import multiprocessing
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["weft.torch", "pytest", "torch._dynamo"])


def _report(results: Connection, function: Callable[..., object], *args: object) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    try:
        results.send((function(*args), None))
    except BaseException:
        results.send((None, traceback.format_exc()))


class Process:
    def __init__(self, function: Callable[..., object], *args: object) -> None:
        self._results, writer = _context.Pipe(duplex=False)
        self._process = _context.Process(target=_report, args=(writer, function, *args))
        self._process.start()
        writer.close()
        assert self._process.pid
        self.pid = self._process.pid

    def result(self) -> Any:
        try:
            assert self._results.poll(60), "the process hangs"
            value, failure = self._results.recv()
            assert failure is None, failure
            return value
        finally:
            self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


def in_processes(size: int, function: Callable[..., object], *args: object) -> list[Any]:
    """Calls function(rank, *args) in each."""
    processes = [Process(function, rank, *args) for rank in range(size)]
    try:
        return [process.result() for process in processes]
    finally:
        for process in processes:
            process.kill()
