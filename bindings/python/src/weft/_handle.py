"""A Comm's requests, on any array that Weft takes. Comm gives them their public form."""

import atexit
import contextlib
import functools
import operator
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from weft import _memory, _native, _threads
from weft._buffer import Array, Buffer, buffers, copy, from_bytes, not_an_array
from weft._codes import dtype_to_make, op_code, type_code
from weft._errors import Error


class Abortable(Protocol):
    def _abort(self, error: BaseException) -> None: ...


H = TypeVar("H", bound=Abortable)
P = ParamSpec("P")
R = TypeVar("R")


def guarded(method: Callable[Concatenate[H, P], R]) -> Callable[Concatenate[H, P], R]:
    """Tells the peers of an exception that did not come from Go, which tells them of its own."""

    @functools.wraps(method)
    def wrapper(self: H, /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(self, *args, **kwargs)
        except Error:
            raise
        except BaseException as error:
            self._abort(error)
            raise

    return wrapper


def limit(timeout: float | None) -> float:
    """Returns a request's seconds, for a wait whose timeout may have passed already."""
    return -1 if timeout is None else max(timeout, 0)


_open: set[int] = set()


def _close(handle: int) -> None:
    with contextlib.suppress(Error):  # it is closed already, or is the parent's in a forked child
        _native.submit(_native.CLOSE, handle)
    _open.discard(handle)


@atexit.register
def _end_other_threads_calls() -> None:
    """A daemon thread that is still in C++ when Python exits, as for a callback of PyTorch's, aborts the process."""
    for handle in _open.copy():
        _close(handle)
    _threads.settle(seconds=2)


class Handle:
    def __init__(self, handle: int, size: int) -> None:
        self._handle, self._size = handle, size
        _open.add(handle)
        weakref.finalize(self, _close, handle)

    def _close(self) -> None:
        _close(self._handle)

    def _abort(self, error: BaseException) -> None:
        """Breaks the Comm, so that peers do not wait for a call that this exception has ended."""
        reason = f"{type(error).__name__}: {error}".replace("weft: ", "", 1).removesuffix(": ").replace("\0", " ")
        with contextlib.suppress(Error):
            _native.submit(_native.ABORT, self._handle, text=reason.encode(errors="replace"))

    def _even(self, call: int, src: object, dst: object, op: str = "add", to: int = 0, source: int = 0) -> None:
        """Runs a call whose lengths are all known, and that has no fold."""
        if not _native.try_arrays(call, self._handle, src, dst, op, to, source):
            self._on_buffers(call, *buffers(src, dst), op, to, source)

    def _on_buffers(
        self, call: int, src: Buffer | None, dst: Buffer | None, op: str, to: int, source: int = 0, **more: Any
    ) -> tuple[int, int, int, int]:
        either = src or dst
        results = _native.submit(
            call,
            self._handle,
            either.type if either else 0,
            op_code(op),
            to,
            source,
            src.address if src else 0,
            src.count if src else 0,
            dst.address if dst else 0,
            dst.count if dst else 0,
            **more,
        )
        if dst:
            dst.write_back()
        return results

    def _fold(self, call: int, x: object, out: object, root: int, fold: Callable[[Any, Any], Any]) -> None:
        if not callable(fold):
            raise TypeError(f"weft: the fold is {type(fold).__name__}, which cannot be called")
        src, dst = buffers(needed(x), out)
        assert src
        dtype = src.dtype

        def on_bytes(acc_bytes: bytearray, next_bytes: bytearray) -> None:
            acc = from_bytes(np.frombuffer(acc_bytes, np.uint8), dtype)
            result = fold(acc, from_bytes(np.frombuffer(next_bytes, np.uint8), dtype))
            if result is not None and result is not acc:
                if type(result) is not type(acc) or (result.shape, result.dtype) != (acc.shape, dtype):
                    raise TypeError(f"weft: a fold must return None, or as many elements of {dtype} as it is given")
                copy(acc, result)

        self._on_buffers(call, src, dst, "add", root, fold=on_bytes, element_bytes=dtype.itemsize)

    def _uneven(
        self, call: int, x: object, out: "Array | None", root: int = 0, send_counts: Iterable[int] | None = None
    ) -> tuple[Any, list[int]]:
        """Returns the result, and the counts that came from each rank if the call has them."""
        src, dst = buffers(needed(x), out)
        assert src
        received = np.zeros(self._size, np.intp)
        more: dict[str, Any] = {"allocate": dst is None, "recv_counts": _native.address_of(received)}
        if send_counts is not None:
            sent = self._counts(send_counts)
            more["send_counts"] = _native.address_of(sent)
        address, count, _, _ = self._on_buffers(call, src, dst, "add", root, **more)
        return _result(out, src.dtype, address, count), received.tolist()

    def _counts(self, counts: Iterable[int]) -> NDArray[np.intp]:
        array = np.array([operator.index(count) for count in counts], np.intp)
        if len(array) != self._size:
            raise ValueError(f"weft: there are {len(array)} counts: want one for each of {self._size} ranks")
        return array

    @guarded
    def _recv(self, into: Any, source: int, tag: int, timeout: float | None) -> tuple[Any, int, int]:
        """Takes an array to fill, or a dtype. It returns the elements, the sender and the tag."""
        if hasattr(into, "__array__") and not isinstance(into, type):
            dst = Buffer(into, written=True)
            _, count, source, tag = self._on_buffers(_native.RECV, None, dst, "add", source, tag, seconds=limit(timeout))
            return _result(into, dst.dtype, 0, count), source, tag
        dtype = dtype_to_make(needed(into))
        address, count, source, tag = _native.submit(
            _native.RECV, self._handle, type_code(dtype), 0, source, tag, allocate=True, seconds=limit(timeout)
        )
        return _result(None, dtype, address, count), source, tag


def needed(x: Any) -> Any:
    """Refuses None, which stands for a buffer that a rank does not use."""
    if x is None:
        raise not_an_array(x)
    return x


def _result(out: "Array | None", dtype: Any, address: int, count: int) -> Any:
    if out is None:
        return from_bytes(_memory.result(address, count * dtype.itemsize), dtype)
    if isinstance(out, np.ndarray):
        return out if out.size == count else np.asarray(out).reshape(-1)[:count]
    return out if out.numel() == count else out.reshape(-1)[:count]
