"""Runs functions in order off the caller's thread, for streams and for torch.distributed's async_op."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from weft import _threads
from weft._errors import Error

T = TypeVar("T")


class Task(Future[T], Generic[T]):
    """A function in a Queue. It cannot be cancelled, since peers count on its calls."""

    def __init__(self, queue: "Queue", function: "Callable[[Task[T]], T]") -> None:
        super().__init__()
        self.set_running_or_notify_cancel()
        self._queue = queue
        self._unclaimed = [function]
        self.runner = 0
        """The thread that has begun it."""
        self.awaited = False
        """Whether that thread waits for it."""

    def run(self, awaited: bool = False) -> None:
        """Runs the function here if its turn has come, and no other thread has begun to."""
        self._queue.check_process()
        if self._queue.first() is not self:
            return
        try:
            function = self._unclaimed.pop()
        except IndexError:
            return
        self.runner, self.awaited = threading.get_ident(), awaited
        finish: Callable[[Any], None]
        outcome: Any
        try:
            finish, outcome = self.set_result, function(self)
        except BaseException as error:
            finish, outcome = self.set_exception, error
        try:
            if not self._queue.callbacks_first:
                self.let_next_start()
            finish(outcome)
        finally:
            self.let_next_start()

    def let_next_start(self) -> None:
        self._queue.remove(self)

    def result(self, timeout: float | None = None) -> T:
        self._queue.check_process()
        return super().result(timeout)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._queue.check_process()
        return super().exception(timeout)


class Queue:
    """Each task starts when the one before it has ended, or has let it. With callbacks_first, those are part of it."""

    def __init__(self, callbacks_first: bool = False) -> None:
        self.callbacks_first = callbacks_first
        self._tasks: deque[Task[Any]] = deque()
        self._lock = threading.RLock()  # which a signal handler may want too
        self._forks = _threads.forks

    def check_process(self) -> None:
        if self._forks != _threads.forks:
            raise Error("weft: this process was forked from one that had started Weft, and cannot use it")

    def put(self, function: Callable[[Task[T]], T]) -> Task[T]:
        self.check_process()
        task = Task(self, function)
        with self._lock:
            self._tasks.append(task)
            first = len(self._tasks) == 1
        if first:
            _threads.spawn(task.run)
        return task

    def drain(self) -> None:
        """Waits until a task that was put now could start."""
        self.put(lambda _: None).result()

    def first(self) -> Task[Any] | None:
        try:
            return self._tasks[0] if self._tasks else None
        except IndexError:  # another thread has just removed it
            return None

    def remove(self, task: Task[Any]) -> None:
        with self._lock:
            if self.first() is not task:
                return
            self._tasks.popleft()
            following = self.first()
        if following:
            _threads.spawn(following.run)
