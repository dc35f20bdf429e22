"""Weft's process ranks, on NumPy arrays and CPU tensors. They join groups with Go and C ranks.

with weft.join() as comm:
    comm.all_reduce(x)
"""

from weft._comm import ANY_RANK, ANY_TAG, NO_RANK, Comm, Envelope, Stats, join
from weft._errors import (
    ArgumentError,
    ClosedError,
    Error,
    MismatchError,
    NoLauncherError,
    PeerLostError,
    TimeoutError,
)
from weft._run import run
from weft._stream import Stream

from weft import testing  # isort: skip

__all__ = [
    "ANY_RANK",
    "ANY_TAG",
    "NO_RANK",
    "ArgumentError",
    "ClosedError",
    "Comm",
    "Envelope",
    "Error",
    "MismatchError",
    "NoLauncherError",
    "PeerLostError",
    "Stats",
    "Stream",
    "TimeoutError",
    "join",
    "run",
    "testing",
]
