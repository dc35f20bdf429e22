"""Go's Stream."""

from collections.abc import Callable
from concurrent.futures import Future
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar

from weft._errors import ClosedError, Error
from weft._queue import Queue, Task

if TYPE_CHECKING:
    from weft._comm import Comm

T = TypeVar("T")


class Stream:
    """Runs functions in order, off the caller's thread and on a Comm of its own. Comm.new_stream makes one.

    The first function to raise fails the stream: its Comm breaks, so that peers do not wait, and later functions
    are not run. A function must not wait for its own stream.
    """

    def __init__(self, comm: "Comm") -> None:
        self._comm = comm
        self._queue = Queue()
        self._failure: BaseException | None = None
        self._closed = False

    def go(self, function: "Callable[[Comm], T]") -> Future[T]:
        """Queues a function and returns at once. Its arrays are its own until the future is done."""
        if self._closed:
            raise ClosedError("weft: the stream is closed")

        def run(_: Task[T]) -> T:
            if self._failure:
                raise Error(f"weft: not run, since the stream has failed: {self._failure!r}") from self._failure
            try:
                return function(self._comm)
            except BaseException as error:
                self._failure = error
                self._comm._abort(error)
                raise

        return self._queue.put(run)

    def wait(self) -> None:
        """Returns when every function queued so far has ended, or raises the stream's first exception."""
        try:
            self._queue.drain()
        except BaseException as error:
            self._comm._abort(error)
            raise
        if self._failure:
            raise self._failure

    def close(self) -> None:
        """Is wait, and then closes the stream's Comm."""
        self._closed = True
        try:
            self.wait()
        finally:
            self._comm.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        """After an exception it does not wait for peers, but ends the running call."""
        if error is None:
            self.close()
        else:
            self._closed, self._failure = True, self._failure or error
            self._comm.close()
