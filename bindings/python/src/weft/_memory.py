"""Arrays over memory that Go has handed out. It is freed when the last view of it goes."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from weft import _native
from weft._errors import Error


class _Owner:
    def __init__(self, address: int, size: int, free: Callable[[int], None]) -> None:
        self._address, self._free = address, free
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}

    def __del__(self) -> None:
        self._free(self._address)


def result(address: int, size: int) -> NDArray[np.uint8]:
    """Takes over the memory of a request that allocates its result."""
    return np.asarray(_Owner(address, size, _native.free_result)) if address else np.empty(0, np.uint8)


_shared: weakref.WeakSet[_Owner] = weakref.WeakSet()
_shared_lock = threading.RLock()


def shared(comm: int, size: int) -> NDArray[np.uint8]:
    """Is Go's Alloc."""
    address = _native.submit(_native.ALLOC, comm, dst_count=size)[0]
    if not address:
        return np.empty(0, np.uint8)
    owner = _Owner(address, size, _free_shared)
    with _shared_lock:
        _shared.add(owner)
    return np.asarray(owner)


def _free_shared(address: int) -> None:
    with contextlib.suppress(Error):  # in a forked child, where it is the parent's to free
        _native.submit(_native.FREE, address)


# A forked child has the same pages as its parent, which therefore keeps them until the child has gone.
# That shows as the end of a pipe, which only the child and its own children hold open.

_forking: list[tuple[int, int, list[_Owner]]] = []


def _before_fork() -> None:
    _shared_lock.acquire()
    if _shared:
        _forking.append((*os.pipe(), list(_shared)))


def _in_parent() -> None:
    try:
        if _forking:
            reader, writer, owners = _forking.pop()
            os.close(writer)
            threading.Thread(target=_hold, args=(reader, owners), name="weft-fork", daemon=True).start()
    finally:
        _shared_lock.release()


def _in_child() -> None:
    _forking.clear()
    _shared.clear()
    _shared_lock.release()


def _hold(reader: int, owners: list[_Owner]) -> None:
    os.read(reader, 1)
    os.close(reader)
    owners.clear()


os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
