"""Reads the arguments of a ProcessGroup's methods."""

from datetime import timedelta
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

from weft._buffer import check_tensor
from weft._codes import BY_NAME, Op

_Kind = dist.ReduceOp.RedOpType

_OPS: dict[int, Op] = {
    int(_Kind.SUM): "add",
    int(_Kind.AVG): "avg",
    int(_Kind.PRODUCT): "prod",
    int(_Kind.MIN): "min",
    int(_Kind.MAX): "max",
    int(_Kind.BAND): "and",
    int(_Kind.BOR): "or",
    int(_Kind.BXOR): "xor",
}
_ON_BOOLS: dict[Op, Op] = {"add": "max", "or": "max", "max": "max", "prod": "min", "and": "min", "min": "min", "xor": "xor"}

_TYPES = {getattr(torch, name) for name in BY_NAME if hasattr(torch, name)}
_BY_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Options(NamedTuple):
    op: Op = "add"
    root: int = 0
    timeout: float | None = None
    is_async: bool = True


def read(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Options:
    """Takes what follows the tensors: one of PyTorch's options objects, or in the short forms a root, op and timeout."""
    op, root, timeout, is_async = None, 0, None, True
    for value in (*args, *kwargs.values()):
        if hasattr(value, "timeout"):
            op, root = getattr(value, "reduceOp", None), getattr(value, "rootRank", 0)
            timeout, is_async = value.timeout, getattr(value, "asyncOp", True)
        elif isinstance(value, int):
            root = value
        elif isinstance(value, timedelta):
            timeout = value
        elif isinstance(value, dist.ReduceOp):
            op = value
        elif value is not None:
            raise TypeError(f"weft: {value!r} is no option of a collective")
    seconds = timeout.total_seconds() if timeout else 0
    return Options("add" if op is None else _op(op), root, seconds if seconds > 0 else None, is_async)


def _op(op: Any) -> Op:
    kind = getattr(op, "op", op)
    if int(kind) not in _OPS:
        raise ValueError(f"weft: {kind} is not supported: scale the tensor, and use ReduceOp.SUM")
    return _OPS[int(kind)]


def only(tensors: Any) -> Any:
    """Takes a tensor, or the list of one in which PyTorch passes it."""
    if isinstance(tensors, torch.Tensor):
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"weft: a rank has one tensor in an operation, not {len(tensors)}: use the coalesced forms")
    return tensors[0]


def per_rank(tensors: Any, size: int, like: torch.Tensor | None = None) -> list[torch.Tensor]:
    """Takes a list with a tensor for each rank, or the list of one in which PyTorch passes that."""
    if tensors and not isinstance(tensors[0], torch.Tensor):
        tensors = only(tensors)
    if len(tensors) != size:
        raise ValueError(f"weft: the list has {len(tensors)} tensors: want one for each of {size} ranks")
    for tensor in tensors:
        check_tensor(tensor)
        check_alike(tensor, tensors[0] if like is None else like)
    return list(tensors)


def check_alike(a: torch.Tensor, b: torch.Tensor) -> None:
    if a.dtype != b.dtype:
        raise TypeError(f"weft: the tensors of one operation must have one dtype, not {a.dtype} and {b.dtype}")


def to_move(tensor: torch.Tensor) -> torch.Tensor:
    """Views a dtype that Weft lacks as integers."""
    check_tensor(tensor)
    if tensor.dtype in _TYPES:
        return tensor
    if tensor.is_quantized:
        raise TypeError("weft: the tensor is quantized: use .int_repr() or .dequantize()")
    return tensor.view(_BY_SIZE[tensor.itemsize])


def to_reduce(tensor: torch.Tensor, op: Op) -> tuple[torch.Tensor, Op]:
    """Views bools as bytes, with an operation that keeps them 0 or 1."""
    check_tensor(tensor)
    dtype = tensor.dtype
    if dtype is torch.bool and op in _ON_BOOLS:
        return tensor.view(torch.uint8), _ON_BOOLS[op]
    if dtype not in _TYPES:
        raise TypeError(f"weft: tensors of {dtype} cannot be reduced: convert them to a wider float")
    return tensor, op
