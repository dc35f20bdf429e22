"""One of the two ranks of compare.py. Rank 0 writes every turn's time to samples.json, in the current folder."""

import ctypes
import functools
import importlib
import json
import os
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from mpi4py import MPI
from numpy.typing import NDArray

import weft
import weft.torch

Floats = NDArray[np.float32]
Turn = Callable[[int], None]

TURN_SECONDS = 0.02

world = MPI.COMM_WORLD
rank = world.rank
sys.path.insert(0, os.getcwd())
steps = importlib.import_module("steps")
go = ctypes.CDLL("./gorank.so")
go.go_pass.restype = ctypes.c_size_t
go.go_steps.argtypes = ctypes.c_void_p, ctypes.c_long, ctypes.c_long

page = np.memmap("handshake", np.uint8)
go.go_join(b"go", rank)
steps.join("c", rank, go.go_pass(), ctypes.cast(go.go_all_reduce, ctypes.c_void_p).value, page.ctypes.data)
comm = weft.join("python", rank, 2)
torch.set_num_threads(1)
dist.init_process_group("weft", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
gloo = dist.new_group(backend="gloo")


def contenders(x: Floats) -> dict[str, Turn]:
    local_pass, tensor, spare, peer = steps.local_pass, torch.from_numpy(x), np.empty_like(x), 1 - rank

    def numpy(n: int) -> None:
        for step in range(n):
            comm.all_reduce(x)
            local_pass(step)

    def on_tensor(n: int) -> None:
        for step in range(n):
            comm.all_reduce(tensor)
            local_pass(step)

    def allreduce(n: int) -> None:
        for step in range(n):
            world.Allreduce(MPI.IN_PLACE, x)
            local_pass(step)

    def sendrecv(n: int) -> None:
        for step in range(n):
            world.Sendrecv(x, peer, 0, spare, peer)
            MPI.SUM.Reduce_local(spare, x)
            local_pass(step)

    def distributed(group: dist.ProcessGroup | None, n: int) -> None:
        for step in range(n):
            dist.all_reduce(tensor, group=group)
            local_pass(step)

    return {
        "go": functools.partial(go.go_steps, x.ctypes.data, x.size),
        "bare": steps.bare_steps,
        "c": steps.c_steps,
        "numpy": numpy,
        "tensor": on_tensor,
        "allreduce": allreduce,
        "sendrecv": sendrecv,
        "backend": functools.partial(distributed, dist.group.WORLD),
        "gloo": functools.partial(distributed, gloo),
    }


@functools.cache
def expected(n: int) -> np.float32:
    """Is every element after n steps from zeros."""
    both = np.zeros(2, np.float32)
    for step in range(n):
        both = both.sum() * np.float32(0.25) + np.array([1, 2], np.float32) + np.float32(step % 64 * 3)
    return np.float32(both[rank])


def timed(turn: Turn, n: int) -> float:
    """Returns the nanoseconds of one step, on the slower rank."""
    steps.handshakes(1)
    start = time.perf_counter_ns()
    turn(n)
    return float(world.allreduce((time.perf_counter_ns() - start) / n, MPI.MAX))


def checked(name: str, turn: Turn, x: Floats, n: int) -> float:
    turn(n // 2)  # to settle the caches, and the threads that a contender wakes when it has been idle
    x[:] = 0
    ns = timed(turn, n)
    if not (x == expected(n)).all():
        raise RuntimeError(f"{name} has a wrong result at {x.nbytes} bytes")
    return ns


def main(rounds: int, sizes: list[int]) -> None:
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])  # this thread alone, so not Gloo's
    samples, shuffle = [], random.Random(0).shuffle
    for size in sizes:
        memory = np.zeros(size + 4096, np.uint8)
        x = memory[-memory.ctypes.data % 4096 :][:size].view(np.float32)
        steps.use(x.ctypes.data, x.size)
        turns = contenders(x)
        counts = {name: max(4, int(TURN_SECONDS * 1e9 / checked(name, turn, x, 16))) for name, turn in turns.items()}
        order = list(turns)
        for _ in range(rounds):
            shuffle(order)
            before = timed(steps.handshakes, 2000)
            times = {name: checked(name, turns[name], x, counts[name]) for name in order}
            samples.append({"size": size, "handshakes": [before, timed(steps.handshakes, 2000)], "ns": times})
    if rank == 0:
        Path("samples.json").write_text(json.dumps(samples))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), [int(size) for size in sys.argv[2:]])
