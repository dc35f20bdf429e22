"""Comm, and joining a group."""

import contextlib
import math
import operator
import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from weft import _memory, _native
from weft._buffer import Array, Buffer, buffers, from_bytes, is_tensor, new_like, not_an_array
from weft._codes import Op, dtype_to_make, type_code
from weft._errors import Error
from weft._handle import Handle, guarded, limit, needed
from weft._stream import Stream

if TYPE_CHECKING:
    import torch

NO_RANK, ANY_RANK, ANY_TAG = -1, -2, -1

A = TypeVar("A", bound=Array)


class Envelope(NamedTuple):
    source: int
    tag: int


class Stats(NamedTuple):
    calls: int
    bytes: int
    waiting: float
    """Seconds, for other ranks."""


@overload
def join(*, timeout: float | None = None, dir: str | os.PathLike[str] = "") -> "Comm": ...
@overload
def join(name: str, rank: int, size: int, *, timeout: float | None = None, dir: str | os.PathLike[str] = "") -> "Comm": ...
def join(
    name: str | None = None,
    rank: int | None = None,
    size: int | None = None,
    *,
    timeout: float | None = None,
    dir: str | os.PathLike[str] = "",
) -> "Comm":
    """Returns when all ranks have joined. With no name, rank and size, they come from the launcher.

    timeout is the seconds that a call may go without progress: None is 10 minutes, and math.inf is no limit.
    dir is a folder to meet in, for containers that share only a volume.
    """
    options: dict[str, Any] = {"seconds": _timeout(timeout), "dir": os.fsencode(dir)}
    if name is None and rank is None and size is None:
        results = _native.submit(_native.JOIN_ENV, **options)
    elif name is None or rank is None or size is None:
        raise TypeError("weft: join takes a name, a rank and a size, or none of them")
    else:
        results = _native.submit(_native.JOIN, to=rank, source=size, text=os.fsencode(name), **options)
    return Comm(*results[1:], _Comms())


def _timeout(seconds: float | None) -> float:
    if seconds is not None and not seconds > 0:
        raise ValueError(f"weft: the timeout is {seconds}: want more than 0 seconds, or math.inf for none")
    return seconds or 0


class Comm(Handle):
    """One rank's handle on a group. Each method is the Go call of its name.

    Arrays are taken in C order, and ranks must agree on their dtype and size, not on their shape. The result goes
    in out, which is returned. Without out it replaces x if they have one size, and is otherwise a new array.
    A Comm takes one call at a time, send and recv aside. Any exception from a collective or an exchange breaks it.
    """

    def __init__(self, handle: int, rank: int, size: int, family: "_Comms") -> None:
        """Is for join and split to call."""
        super().__init__(handle, size)
        self._rank, self._family = rank, family
        self._streams = _Comms()
        self._last_stats: Stats | None = None
        family.add(self)

    @property
    def rank(self) -> int:
        return self._rank

    @property
    def size(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<weft.Comm rank {self._rank} of {self._size}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("weft: a Comm cannot be copied or pickled: each process joins for itself")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        """Leaves the group, and ends its running calls and its streams. Any thread may call it, more than once."""
        with contextlib.suppress(Error):
            self._last_stats = self.stats()
        self._close()
        self._streams.close()

    def _close_family(self) -> None:
        self._family.close()

    @guarded
    def split(self, color: int, key: int = 0) -> "Comm | None":
        """Makes a group of the ranks with one color, in order of key and then of rank. A negative color gets None."""
        _, handle, rank, size = _native.submit(_native.SPLIT, self._handle, to=color, source=key)
        return Comm(handle, rank, size, self._family) if size else None

    def new_stream(self) -> Stream:
        """Is collective, as split is."""
        comm = self.split(0)
        assert comm
        self._streams.add(comm)
        return Stream(comm)

    def set_timeout(self, seconds: float | None) -> None:
        """Replaces the timeout of join, for later calls and splits."""
        _native.submit(_native.SET_TIMEOUT, self._handle, seconds=_timeout(seconds))

    def stats(self) -> Stats:
        if self._last_stats:
            return self._last_stats
        _, calls, moved, waiting_ns = _native.submit(_native.STATS, self._handle)
        return Stats(calls, moved, waiting_ns / 1e9)

    def done(self, timeout: float | None = 0) -> bool:
        """Reports whether the Comm is broken or closed, or a rank has left. It waits so many seconds for that."""
        return self._await_end(timeout) is not None

    def err(self) -> Error | None:
        """Says why done is true."""
        return self._await_end(0)

    def _await_end(self, timeout: float | None) -> Error | None:
        if timeout is not None and math.isnan(timeout):
            raise ValueError("weft: the timeout is not a number")
        try:
            _native.submit(_native.DONE, self._handle, seconds=limit(timeout))
        except Error as error:
            return error.with_traceback(None)
        return None

    @overload
    def empty(self, shape: int | Sequence[int], dtype: "torch.dtype") -> "torch.Tensor": ...
    @overload
    def empty(self, shape: int | Sequence[int], dtype: DTypeLike = ...) -> NDArray[Any]: ...
    def empty(self, shape: int | Sequence[int], dtype: Any = np.float64) -> Any:
        """Returns zeros that peers reach without a copy. They last as long as any view of them, also after close."""
        lengths = [operator.index(n) for n in (shape if isinstance(shape, Iterable) else [shape])]
        if any(n < 0 for n in lengths):
            raise ValueError(f"weft: the shape {tuple(lengths)} has a negative length")
        dtype = dtype_to_make(dtype)
        type_code(dtype)
        return from_bytes(_memory.shared(self._handle, math.prod(lengths) * dtype.itemsize), dtype).reshape(lengths)

    @guarded
    def barrier(self) -> None:
        self._even(_native.BARRIER, None, None)

    def all_reduce(self, x: A, out: A | None = None, op: Op = "add") -> A:
        """Gives every rank op over all ranks' x."""
        out = x if out is None else out
        # The usual case is written out, since a short call takes little longer than two Python calls would.
        if x is None or not _native.try_arrays(_native.ALL_REDUCE, self._handle, x, out, op, 0, 0):
            self._all_reduce(x, out, op)
        return out

    @guarded
    def _all_reduce(self, x: Array, out: Array, op: Op) -> None:
        self._on_buffers(_native.ALL_REDUCE, *buffers(needed(x), out), op, 0)

    @guarded
    def reduce(self, x: A, root: int = 0, out: A | None = None, op: Op = "add") -> A | None:
        """Is all_reduce for the root alone. Other ranks get None."""
        out = None if root != self._rank else x if out is None else out
        self._even(_native.REDUCE, needed(x), out, op, root)
        return out

    @guarded
    def scan(self, x: A, out: A | None = None, op: Op = "add") -> A:
        """Gives op over ranks 0 to this one."""
        return self._same_size(_native.SCAN, x, out, op)

    @guarded
    def exclusive_scan(self, x: A, out: A | None = None, op: Op = "add") -> A:
        """Is scan without this rank. Rank 0 gets op's identity."""
        return self._same_size(_native.EXCLUSIVE_SCAN, x, out, op)

    @guarded
    def all_reduce_func(self, x: A, fold: Callable[[A, A], A | None], out: A | None = None) -> A:
        """Is all_reduce with an associative function of your own.

        fold(acc, next) gets flat pieces, with the earlier ranks in acc. It changes acc, or returns the combination.
        """
        out = x if out is None else out
        self._fold(_native.ALL_REDUCE_FUNC, x, out, 0, fold)
        return out

    @guarded
    def reduce_func(self, x: A, fold: Callable[[A, A], A | None], root: int = 0, out: A | None = None) -> A | None:
        """Is all_reduce_func for the root alone. Other ranks get None."""
        out = None if root != self._rank else x if out is None else out
        self._fold(_native.REDUCE_FUNC, x, out, root, fold)
        return out

    @guarded
    def broadcast(self, x: A, root: int = 0) -> A:
        """Copies the root's x to every other rank's."""
        if not _native.try_arrays(_native.BROADCAST, self._handle, needed(x), x, "add", root, 0):
            buffer = Buffer(x, written=root != self._rank)
            self._on_buffers(_native.BROADCAST, buffer, buffer, "add", root)
        return x

    @guarded
    def all_to_all(self, x: A, out: A | None = None) -> A:
        """Gives this rank's block of every rank's x."""
        return self._same_size(_native.ALL_TO_ALL, x, out)

    @guarded
    def all_gather(self, x: A, out: A | None = None) -> A:
        """Gives every rank's x, joined along axis 0."""
        out = self._gathered(x) if out is None else out
        self._even(_native.ALL_GATHER, needed(x), out)
        return out

    @guarded
    def gather(self, x: A, root: int = 0, out: A | None = None) -> A | None:
        """Is all_gather for the root alone. Other ranks get None."""
        out = None if root != self._rank else self._gathered(x) if out is None else out
        self._even(_native.GATHER, needed(x), out, to=root)
        return out

    @guarded
    def reduce_scatter(self, x: A, out: A | None = None, op: Op = "add") -> A:
        """Gives this rank's block, along axis 0, of op over all ranks' x."""
        out = self._block(x) if out is None else out
        self._even(_native.REDUCE_SCATTER, needed(x), out, op)
        return out

    @guarded
    def scatter(self, x: A | None, root: int = 0, out: A | None = None) -> A:
        """Gives this rank's block, along axis 0, of the root's x. Other ranks pass out, or an x like the root's."""
        out = self._block(x) if out is None else out
        self._even(_native.SCATTER, needed(x) if root == self._rank else None, out, to=root)
        return out

    @guarded
    def send_recv(self, x: A, to: int, source: int, out: A | None = None) -> A:
        """Sends x to one rank, and receives from another. NO_RANK leaves out that side."""
        out = x if out is None else out
        src, dst = None if to == NO_RANK else needed(x), None if source == NO_RANK else needed(out)
        self._even(_native.SEND_RECV, src, dst, "add", to, source)
        return out

    @guarded
    def send_recv_reduce(self, x: A, to: int, source: int, out: A | None = None, op: Op = "add") -> A:
        """Is send_recv, but gives op of x and what comes."""
        out = x if out is None else out
        self._even(_native.SEND_RECV_REDUCE, needed(x), None if source == NO_RANK else out, op, to, source)
        return out

    # The uneven calls count elements, and their results are flat. One that is shorter than out is a view of its start.

    @guarded
    def all_gather_v(self, x: A, out: A | None = None) -> tuple[A, list[int]]:
        """Returns every rank's x, which may differ in size, and those sizes."""
        return self._uneven(_native.ALL_GATHER_V, x, out)

    @guarded
    def gather_v(self, x: A, root: int = 0, out: A | None = None) -> tuple[A, list[int]]:
        """Is all_gather_v for the root alone. Other ranks get no elements."""
        return self._uneven(_native.GATHER_V, x, out if root == self._rank else None, root)

    @guarded
    def scatter_v(self, x: A, counts: Iterable[int] | None, root: int = 0, out: A | None = None) -> A:
        """Returns this rank's block of the root's x. Of other ranks' x and counts, only the dtype is used."""
        result: A = self._uneven(_native.SCATTER_V, x, out, root, counts if root == self._rank else None)[0]
        return result

    @guarded
    def all_to_all_v(self, x: A, counts: Iterable[int], out: A | None = None) -> tuple[A, list[int]]:
        """Cuts x into blocks of counts. Returns this rank's block of every rank's x, and their sizes."""
        return self._uneven(_native.ALL_TO_ALL_V, x, out, send_counts=counts)

    @guarded
    def broadcast_v(self, x: A, root: int = 0) -> A:
        """Returns the root's x. Of other ranks' x, only the dtype is used."""
        if root != self._rank:
            result: A = self._uneven(_native.BROADCAST_V, x, None, root)[0]
        else:
            src = Buffer(x, written=False)
            self._on_buffers(_native.BROADCAST_V, src, None, "add", root)
            result = src.elements.reshape(-1)  # type: ignore[assignment]
        return result

    @guarded
    def reduce_scatter_v(self, x: A, out: A, op: Op = "add") -> A:
        """Gives each rank the next elements of op over all ranks' x, as many as its out has."""
        self._even(_native.REDUCE_SCATTER_V, needed(x), needed(out), op)
        return out

    @guarded
    def send(self, x: Array, to: int, tag: int = 0) -> None:
        """Sends a message, and returns once x may be reused. Any number of threads may send and receive at once."""
        self._even(_native.SEND, needed(x), None, "add", to, tag)

    @overload
    def recv(  # type: ignore[overload-overlap]
        self, into: A, source: int = ..., tag: int = ..., timeout: float | None = ...
    ) -> tuple[A, Envelope]: ...
    @overload
    def recv(
        self, into: "torch.dtype", source: int = ..., tag: int = ..., timeout: float | None = ...
    ) -> tuple["torch.Tensor", Envelope]: ...
    @overload
    def recv(
        self, into: DTypeLike, source: int = ..., tag: int = ..., timeout: float | None = ...
    ) -> tuple[NDArray[Any], Envelope]: ...
    def recv(
        self, into: Any, source: int = ANY_RANK, tag: int = ANY_TAG, timeout: float | None = None
    ) -> tuple[Any, Envelope]:
        """Waits for a message, and returns its elements: in an array that is given, or in a new one of a dtype.

        A timeout of 0 polls. The Comm stays usable after a timeout or a lost rank, and after a message that is of
        another dtype or too long, which is left for the next call.
        """
        elements, source, tag = self._recv(into, source, tag, timeout)
        return elements, Envelope(source, tag)

    def _same_size(self, call: int, x: A, out: A | None, op: Op = "add") -> A:
        out = x if out is None else out
        self._even(call, needed(x), out, op)
        return out

    def _gathered(self, x: Array) -> Any:
        rows, *rest = _shape(x) or (1,)
        return new_like(x, (rows * self._size, *rest))

    def _block(self, x: Any) -> Any:
        rows, *rest = _shape(x) or (1,)
        if rows % self._size:
            raise ValueError(f"weft: axis 0 of shape {tuple(x.shape)} does not divide among {self._size} ranks")
        return new_like(x, (rows // self._size, *rest))


def _shape(x: object) -> tuple[int, ...]:
    if not isinstance(x, np.ndarray) and not is_tensor(x):
        raise not_an_array(x)
    return tuple(x.shape)


class _Comms:
    """Comms that close together, if they are still alive. Unlike a WeakSet, it may be read while another thread adds."""

    def __init__(self) -> None:
        self._alive: weakref.WeakValueDictionary[int, Comm] = weakref.WeakValueDictionary()

    def add(self, comm: Comm) -> None:
        self._alive[id(comm)] = comm

    def close(self) -> None:
        for reference in self._alive.valuerefs():
            if comm := reference():
                comm.close()
