"""Runs functions in order off the caller's thread, for streams and for torch.distributed's async_op."""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from weft._errors import Error

T = TypeVar("T")

# The threads are daemons, unlike an executor's, so that a process that fails exits and its peers hear of it.
_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_idle: deque[None] = deque()  # has an element for each thread that no job is meant for


_forks = 0  # between the first process and this one


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(after_in_child=_count_fork)


def _spawn(job: Callable[[], None]) -> None:
    try:
        _idle.pop()
    except IndexError:
        threading.Thread(target=_serve, name="weft", daemon=True).start()
    _jobs.put(job)


def _serve() -> None:
    while True:
        _jobs.get()()
        _idle.append(None)


class Task(Future[T], Generic[T]):
    """A function in a Queue. It cannot be cancelled, since peers count on its calls."""

    def __init__(self, queue: "Queue", function: "Callable[[Task[T]], T]") -> None:
        super().__init__()
        self.set_running_or_notify_cancel()
        self._queue = queue
        self._unclaimed = [function]
        self.awaited = False
        """Whether it runs on a thread that waits for it."""

    def run(self, awaited: bool = False) -> None:
        """Runs the function here if its turn has come, and no other thread has begun to."""
        self._queue.check_process()
        if not self._queue.starts_with(self):
            return
        try:
            function = self._unclaimed.pop()
        except IndexError:
            return
        self.awaited = awaited
        try:
            result = function(self)
        except BaseException as error:
            self.let_next_start()
            self.set_exception(error)
        else:
            self.let_next_start()  # first, since the callbacks may wait for later tasks
            self.set_result(result)

    def let_next_start(self) -> None:
        self._queue.remove(self)

    def result(self, timeout: float | None = None) -> T:
        self._queue.check_process()
        return super().result(timeout)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._queue.check_process()
        return super().exception(timeout)


class Queue:
    """Each task starts when the one before it has ended, or has let it."""

    def __init__(self) -> None:
        self.tasks: deque[Task[Any]] = deque()
        self._lock = threading.Lock()
        self._forks = _forks

    def check_process(self) -> None:
        if self._forks != _forks:
            raise Error("weft: this process was forked from one that had started Weft, and cannot use it")

    def put(self, function: Callable[[Task[T]], T]) -> Task[T]:
        self.check_process()
        task = Task(self, function)
        with self._lock:
            self.tasks.append(task)
            first = len(self.tasks) == 1
        if first:
            _spawn(task.run)
        return task

    def starts_with(self, task: Task[Any]) -> bool:
        with self._lock:
            return bool(self.tasks) and self.tasks[0] is task

    def remove(self, task: Task[Any]) -> None:
        with self._lock:
            if not self.tasks or self.tasks[0] is not task:
                return
            self.tasks.popleft()
            following = self.tasks[0] if self.tasks else None
        if following:
            _spawn(following.run)
