"""Reads the arguments of a ProcessGroup's methods."""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from weft._buffer import check_tensor
from weft._codes import BY_NAME, Op

# A ReduceOp hashes as its kind does, which is quicker than to ask for that.
_OPS: dict[int, Op] = {
    hash(dist.ReduceOp.SUM): "add",
    hash(dist.ReduceOp.AVG): "avg",
    hash(dist.ReduceOp.PRODUCT): "prod",
    hash(dist.ReduceOp.MIN): "min",
    hash(dist.ReduceOp.MAX): "max",
    hash(dist.ReduceOp.BAND): "and",
    hash(dist.ReduceOp.BOR): "or",
    hash(dist.ReduceOp.BXOR): "xor",
}
_ON_BOOLS: dict[Op, Op] = {"add": "max", "or": "max", "max": "max", "prod": "min", "and": "min", "min": "min", "xor": "xor"}

_TYPES = {getattr(torch, name) for name in BY_NAME if hasattr(torch, name)}
_BY_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Options:
    """What follows the tensors: one of PyTorch's options objects, or in the short forms a root, op and timeout."""

    op: Op = "add"
    root = 0
    timeout: float | None = None
    is_async = True

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for value in (*args, *kwargs.values()) if kwargs else args:
            for attribute, read in _readers(value.__class__):
                read(self, getattr(value, attribute) if attribute else value)

    def _read_op(self, op: dist.ReduceOp) -> None:
        if (known := _OPS.get(hash(op))) is None:
            raise ValueError(f"weft: {getattr(op, 'op', op)} is not supported: scale the tensor, and use ReduceOp.SUM")
        self.op = known

    def _read_root(self, root: int) -> None:
        self.root = root

    def _read_timeout(self, timeout: timedelta) -> None:
        if timeout > _UNSET:
            self.timeout = timeout.total_seconds()

    def _read_async(self, is_async: bool) -> None:
        self.is_async = is_async


_UNSET = timedelta(0)
_Reader = Callable[[Options, Any], None]


@functools.cache
def _readers(kind: type) -> list[tuple[str, _Reader]]:
    """Lists which attributes of such a value to read, or "" for the value itself."""
    short: dict[type, _Reader] = {
        dist.ReduceOp: Options._read_op,
        dist.ReduceOp.RedOpType: Options._read_op,
        int: Options._read_root,
        timedelta: Options._read_timeout,
    }
    fields: dict[str, _Reader] = {
        "reduceOp": Options._read_op,
        "rootRank": Options._read_root,
        "timeout": Options._read_timeout,
        "asyncOp": Options._read_async,
    }
    if kind in short:
        return [("", short[kind])]
    if not hasattr(kind, "timeout") and kind is not type(None):
        raise TypeError(f"weft: {kind.__name__} is no option of a collective")
    return [(name, read) for name, read in fields.items() if hasattr(kind, name)]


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
