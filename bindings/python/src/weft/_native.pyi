from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

BARRIER: int
SEND_RECV: int
SEND_RECV_REDUCE: int
ALL_REDUCE: int
REDUCE: int
REDUCE_SCATTER: int
SCAN: int
EXCLUSIVE_SCAN: int
ALL_GATHER: int
GATHER: int
SCATTER: int
ALL_TO_ALL: int
BROADCAST: int
ALL_REDUCE_FUNC: int
REDUCE_FUNC: int
ALL_GATHER_V: int
GATHER_V: int
SCATTER_V: int
ALL_TO_ALL_V: int
BROADCAST_V: int
REDUCE_SCATTER_V: int
SEND: int
RECV: int
SPLIT: int
CLOSE: int
ABORT: int
PLACE: int
SET_TIMEOUT: int
DONE: int
STATS: int
ALLOC: int
FREE: int
JOIN: int
JOIN_ENV: int
ARRAY_TYPE: int
STRUCT_TYPE: int

def configure(
    ndarray: type,
    tensor_types: set[type],
    type_codes: dict[Any, int],
    op_codes: dict[str, int],
    new_error: Callable[[int, str, bytes, bytes, str, int], BaseException],
    main_thread: int,
    /,
) -> None:
    """Precedes every other function. The tables may grow later."""

def try_arrays(call: int, comm: int, src: object, dst: object, op: object, to: object, source: object, /) -> bool:
    """Makes a call if its arguments are in order and no buffer needs a copy, and reports whether it did."""

def submit(
    call: int,
    comm: int = 0,
    type: int = 0,
    op: int = 0,
    to: int = 0,
    source: int = 0,
    src: int = 0,
    src_count: int = 0,
    dst: int = 0,
    dst_count: int = 0,
    seconds: float = -1,
    allocate: bool = False,
    send_counts: int = 0,
    recv_counts: int = 0,
    fold: Callable[[bytearray, bytearray], None] | None = None,
    element_bytes: int = 0,
    posted: Callable[[], None] | None = None,
    text: bytes = ...,
    dir: bytes = ...,
) -> tuple[int, int, int, int]:
    """Runs the request of request.h with these fields, and returns its dst and results. Pointers are addresses."""

def free_result(address: int, /) -> None: ...
def address_of(contiguous: NDArray[Any], /) -> int: ...
