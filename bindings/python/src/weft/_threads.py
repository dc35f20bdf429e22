"""A pool that has a thread for every job.

They are daemons, unlike an executor's, so that a process that fails exits and its peers hear of it.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import Empty, SimpleQueue

IDLE_SECONDS = 5.0

forks = 0
"""How many lie between the process that imported this and the present one."""

_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
# Each has as many elements as it counts, since a deque needs no lock.
_idle: deque[None] = deque()  # threads that no job is meant for
_unfinished: deque[None] = deque()  # jobs


def spawn(job: Callable[[], None]) -> None:
    if not _take_idle():
        threading.Thread(target=_serve, name="weft", daemon=True).start()
    _unfinished.append(None)
    _jobs.put(job)


def settle(seconds: float) -> None:
    """Waits up to so long for all jobs to end."""
    deadline = time.monotonic() + seconds
    while _unfinished and time.monotonic() < deadline:
        time.sleep(0.001)


def _take_idle() -> bool:
    try:
        _idle.pop()
    except IndexError:
        return False
    return True


def _serve() -> None:
    while True:
        try:
            job = _jobs.get(timeout=IDLE_SECONDS)
        except Empty:
            if _take_idle():
                return
            continue
        try:
            job()
            del job
        finally:
            _unfinished.pop()
        _idle.append(None)


def _in_child() -> None:
    global forks
    forks += 1
    _unfinished.clear()


os.register_at_fork(after_in_child=_in_child)
