"""What an operation returns."""

from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

import weft
from weft._queue import Task


def _future(outcome: Any) -> tuple[torch.futures.Future[None], torch.futures.Future[Any]]:
    """Returns a future to complete, and one that then has outcome's result.

    PyTorch's C++ would take the exception of set_exception for a result, but not one that a callback raises.
    """
    trigger: torch.futures.Future[None] = torch.futures.Future()
    return trigger, trigger.then(lambda _: outcome())


class Done(dist.Work):
    """An operation that has succeeded on its caller's thread."""

    def __init__(self, tensors: list[torch.Tensor]) -> None:
        super().__init__()
        self._tensors = tensors

    def wait(self, timeout: timedelta = timedelta(0)) -> bool:
        return True

    def is_completed(self) -> bool:
        return True

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Any:
        return None

    def result(self) -> list[torch.Tensor]:
        return self._tensors

    def get_future(self) -> torch.futures.Future[Any]:
        trigger, future = _future(self.result)
        trigger.set_result(None)
        return future


class Queued(Done):
    """An operation in a queue. Its task's result is the sender of a message, or None."""

    def __init__(self, tensors: list[torch.Tensor], task: Task[Any], comm: weft.Comm, timeout: float | None = None) -> None:
        """The timeout is for a task that has none while nobody waits."""
        super().__init__(tensors)
        self._task, self._comm, self._timeout = task, comm, timeout

    def wait(self, timeout: timedelta = timedelta(0)) -> bool:
        seconds = timeout.total_seconds() if timeout > timedelta(0) else None
        try:
            if seconds is None:
                self._task.run(awaited=True)  # which saves two switches between threads
            self._task.exception(seconds or self._timeout)
        except TimeoutError:
            late = weft.TimeoutError(f"weft: the operation timed out after a wait of {seconds or self._timeout} s")
            if seconds is None:
                self._comm._abort(late)
            raise late from None
        except BaseException as error:
            self._comm._abort(error)
            raise
        self._task.result()
        return True

    def is_completed(self) -> bool:
        return self._task.done()

    def exception(self) -> Any:
        return self._task.exception() if self._task.done() else None

    def result(self) -> list[torch.Tensor]:
        self.wait()
        return self._tensors

    def get_future(self) -> torch.futures.Future[Any]:
        trigger, future = _future(self.result)
        self._task.add_done_callback(lambda _: trigger.set_result(None))
        return future

    def _source_rank(self) -> int:
        self.wait()
        source: int | None = self._task.result()
        if source is None:
            raise RuntimeError("weft: only a receive has a source rank")
        return source

    def source_rank(self) -> int:
        return self._source_rank()
