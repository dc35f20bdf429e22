"""The exceptions, one for each status of weft_comm.h that a program may act on."""

import builtins


class Error(RuntimeError):
    """A call has failed. If other ranks caused that, the attributes are those of Go's RankError."""

    ranks: tuple[int, ...] = ()
    """Those at fault, in this Comm. One that holds it up from outside is NO_RANK."""
    world_ranks: tuple[int, ...] = ()
    """The same ranks, in the Comm that was joined."""
    call: str = ""
    sequence: int = 0


class ArgumentError(Error, ValueError):
    """This rank's own lengths, ranks, tag or operation are wrong."""


class MismatchError(Error):
    """Ranks disagree on the call, type, length, operation or root."""


class PeerLostError(Error):
    """A rank that the call needs has gone or given up."""


class TimeoutError(Error, builtins.TimeoutError):
    """A rank is late."""


class ClosedError(Error):
    """The Comm has been closed."""


class NoLauncherError(Error):
    """No launcher started this process, so a program may fall back to one rank."""


_BY_STATUS = {2: ArgumentError, 3: MismatchError, 4: PeerLostError, 5: TimeoutError, 7: ClosedError, 8: NoLauncherError}


def new_error(status: int, text: str, ranks: bytes, world_ranks: bytes, call: str, sequence: int) -> Error:
    error = _BY_STATUS.get(status, Error)(text)
    error.ranks, error.world_ranks = tuple(memoryview(ranks).cast("i")), tuple(memoryview(world_ranks).cast("i"))
    error.call, error.sequence = call, sequence
    return error
