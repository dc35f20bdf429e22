"""A pool that has a thread for every job.

They are daemons, unlike an executor's, so that a process that fails exits and its peers hear of it.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable

IDLE_SECONDS = 5.0

forks = 0
"""How many lie between the process that imported this and the present one."""

# These are deques since they then need no lock, which a signal handler could find taken.
_idle: deque["_Worker"] = deque()
_unfinished: deque[None] = deque()  # has an element for each job


class _Worker:
    def __init__(self) -> None:
        self.jobs: list[Callable[[], None]] = []
        self.no_job = threading.Lock()
        self.no_job.acquire()
        threading.Thread(target=self._serve, name="weft", daemon=True).start()

    def _serve(self) -> None:
        while True:
            if not self.no_job.acquire(timeout=IDLE_SECONDS):
                try:
                    _idle.remove(self)
                except (ValueError, IndexError):  # a job is on its way, or another thread was changing the deque
                    continue
                return
            try:
                self.jobs.pop()()
            finally:
                _unfinished.pop()
            _idle.append(self)


def spawn(job: Callable[[], None]) -> None:
    try:
        worker = _idle.pop()  # the last, so that the others can end
    except IndexError:
        worker = _Worker()
    _unfinished.append(None)
    worker.jobs.append(job)
    worker.no_job.release()


def settle(seconds: float) -> None:
    """Waits up to so long for all jobs to end."""
    deadline = time.monotonic() + seconds
    while _unfinished and time.monotonic() < deadline:
        time.sleep(0.001)


def _in_child() -> None:
    global forks
    forks += 1
    _unfinished.clear()


os.register_at_fork(after_in_child=_in_child)
