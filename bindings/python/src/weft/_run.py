"""Go's Run."""

import threading
import uuid
from collections.abc import Callable
from typing import TypeVar

from weft._comm import Comm, join
from weft._errors import PeerLostError

T = TypeVar("T")

MAX_RANKS = 64


def run(size: int, body: Callable[[Comm], T], *, timeout: float | None = None) -> list[T]:
    """Calls body once for each of 1 to 64 ranks, each on its own thread, and returns their results.

    When a body ends, its Comm and all that were split from it are closed. If any raises, so does run, with the
    first exception that is not about a lost peer.
    """
    if not 1 <= size <= MAX_RANKS:
        raise ValueError(f"weft: a group has 1 to {MAX_RANKS} ranks, not {size}")
    name = f"run-{uuid.uuid4()}"
    results: dict[int, T] = {}
    errors: list[BaseException] = []
    comms: list[Comm] = []
    interrupted = threading.Event()

    def be(rank: int) -> None:
        comm = None
        try:
            comms.append(comm := join(name, rank, size, timeout=timeout))
            if not interrupted.is_set():
                results[rank] = body(comm)
        except BaseException as error:
            error.add_note(f"on rank {rank} of weft.run")
            errors.append(error)
        finally:
            if comm:
                comm._close_family()

    threads = [threading.Thread(target=be, args=(rank,), name=f"weft rank {rank}", daemon=True) for rank in range(size)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException:
        interrupted.set()
        for comm in comms:
            comm._close_family()
        raise
    if errors:
        raise min(errors, key=lambda error: isinstance(error, PeerLostError))
    return [results[rank] for rank in range(size)]
