"""torch.distributed's collectives on lists of tensors, in terms of Weft's on one."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import weft
from weft._buffer import copy
from weft._codes import Op


def each(comm: weft.Comm, collective: Callable[..., object], calls: list[tuple[Any, ...]]) -> None:
    """Runs a coalesced collective."""
    if len(calls) != 1:  # Ranks compare this length, or one's extra call would be paired with another's next.
        comm.broadcast(torch.zeros(len(calls), dtype=torch.uint8, device="cpu"))
    for args in calls:
        collective(comm, *args)


def all_reduce(comm: weft.Comm, tensor: Tensor, op: Op) -> None:
    comm.all_reduce(tensor, None, op)


def all_gather(comm: weft.Comm, tensor: Tensor, outputs: list[Tensor]) -> None:
    _unpack(comm, *comm.all_gather_v(tensor), outputs)


def gather(comm: weft.Comm, tensor: Tensor, outputs: list[Tensor], root: int) -> None:
    flat, received = comm.gather_v(tensor, root)
    if comm.rank == root:
        _unpack(comm, flat, received, outputs)


def scatter(comm: weft.Comm, inputs: list[Tensor], output: Tensor, root: int) -> None:
    for rank, tensor in enumerate(inputs):
        _check_own_block(rank, tensor, output)
    comm.scatter(_pack(inputs) if inputs else None, root, output)


def reduce_scatter(comm: weft.Comm, inputs: list[Tensor], output: Tensor, op: Op) -> None:
    _check_own_block(comm.rank, inputs[comm.rank], output)
    comm.reduce_scatter_v(_pack(inputs), output, op)


def all_to_all(comm: weft.Comm, inputs: list[Tensor], outputs: list[Tensor]) -> None:
    _unpack(comm, *comm.all_to_all_v(_pack(inputs), _sizes(inputs)), outputs)


def all_to_all_single(comm: weft.Comm, tensor: Tensor, sent: list[int], output: Tensor, expected: list[int]) -> None:
    _check_received(comm, comm.all_to_all_v(tensor, sent, output)[1], expected)


def counts(tensor: Tensor, rows: Sequence[int], size: int) -> list[int]:
    """Turns split sizes, which count rows and may be empty for equal ones, into elements."""
    length = tensor.shape[0] if tensor.ndim else 1
    rows = list(rows) or [length // size] * size
    if len(rows) != size or sum(rows) != length or min(rows) < 0:
        raise ValueError(f"weft: the split sizes {rows} do not divide {length} rows among {size} ranks")
    return [n * tensor.shape[1:].numel() for n in rows]


def _sizes(tensors: list[Tensor]) -> list[int]:
    return [tensor.numel() for tensor in tensors]


def _pack(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().reshape(-1) for tensor in tensors])


def _unpack(comm: weft.Comm, flat: Tensor, received: list[int], outputs: list[Tensor]) -> None:
    _check_received(comm, received, _sizes(outputs))
    for output, block in zip(outputs, flat.split(received), strict=True):
        copy(output, block.view(output.shape))


def _check_own_block(rank: int, tensor: Tensor, output: Tensor) -> None:
    if tensor.numel() != output.numel():
        raise ValueError(f"weft: input {rank} has {tensor.numel()} elements, and the output {output.numel()}")


def _check_received(comm: weft.Comm, received: list[int], expected: list[int]) -> None:
    for rank, (count, room) in enumerate(zip(received, expected, strict=True)):
        if count != room:
            error = weft.MismatchError(f"weft: rank {rank} sent {count} elements, and rank {comm.rank} expects {room}")
            error.ranks = error.world_ranks = (rank, comm.rank)
            raise error
