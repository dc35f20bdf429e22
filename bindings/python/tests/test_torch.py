"""What PyTorch's own tests do not check. Each function that takes a rank runs in a process of its own."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import pytest
import torch
import torch.distributed as dist
from torch.distributed import ReduceOp

import weft
import weft.torch
from processes import in_processes
from test_process import in_child, soon

HERE = Path(__file__).parent


def as_rank(rank: int, size: int, store: str, body: Callable[[int], object], seconds: float) -> object:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("weft", f"file://{store}", timedelta(seconds=seconds), size, rank)
    result = body(rank)
    dist.destroy_process_group()
    return result


def on_ranks(size: int, body: Callable[[int], object], seconds: float = 50) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        return in_processes(size, as_rank, size, f"{folder}/store", body, seconds)


def collectives(rank: int, group: Any, dtype: torch.dtype, async_op: bool) -> list[torch.Tensor]:
    """Returns the results of every collective."""
    generator = torch.Generator().manual_seed(rank)
    results: list[torch.Tensor] = []

    def new(*shape: int) -> torch.Tensor:
        return torch.randint(0, 2 if dtype is torch.bool else 4, shape, generator=generator).to(dtype)

    def kept(*shape: int) -> torch.Tensor:
        results.append(new(*shape))
        return results[-1]

    def run(collective: Callable[..., Any], *args: object, **kwargs: object) -> None:
        work = collective(*args, **kwargs, group=group, async_op=async_op)
        if async_op:
            work.wait()

    ops = [ReduceOp.MIN, ReduceOp.MAX, ReduceOp.PRODUCT, ReduceOp.SUM]
    if dtype.is_complex:
        ops = [ReduceOp.SUM]
    elif not dtype.is_floating_point:
        ops = [ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR, *ops[: 3 if dtype is torch.bool else 4]]
    for op in ops:
        run(dist.all_reduce, kept(2, 3), op)
    op = ops[-1]
    run(dist.all_reduce_coalesced, [kept(2), kept(3)], op)
    run(dist.reduce, kept(2) if rank == 1 else new(2), 1, op)
    run(dist.broadcast, kept(2), 2)
    run(dist.all_gather, [kept(2) for _ in range(3)], new(2))
    run(dist.all_gather_coalesced, [[kept(2), kept(1)] for _ in range(3)], [new(2), new(1)])
    run(dist.all_gather_into_tensor, kept(6, 2), new(2, 2))
    run(dist.scatter, kept(2), [new(2) for _ in range(3)] if rank == 2 else None, 2)
    run(dist.all_to_all_single, kept(3, 2), new(3, 2))
    run(dist.all_to_all_single, kept(3 * rank, 2), new(3, 2), [rank] * 3, [0, 1, 2])
    run(dist.all_to_all, [kept(2) for _ in range(3)], [new(2) for _ in range(3)])
    run(dist.barrier)
    if not dtype.is_complex:
        run(dist.gather, new(2), [kept(2) for _ in range(3)] if rank == 1 else None, 1)
        run(dist.reduce_scatter, kept(2), [new(2) for _ in range(3)], op)
        run(dist.reduce_scatter_tensor, kept(2), new(6), op)
    return results


def like_gloo(rank: int) -> None:
    gloo = dist.new_group(backend="gloo")
    for i, dtype in enumerate([torch.float32, torch.bfloat16, torch.int64, torch.uint8, torch.bool, torch.complex64]):
        got, want = (collectives(rank, group, dtype, async_op=i % 2 == 0) for group in (None, gloo))
        torch.testing.assert_close(got, want, rtol=0, atol=0)


def test_collectives_give_gloos_results() -> None:
    on_ranks(3, like_gloo)


def unusual_tensors(rank: int) -> None:
    strided = torch.arange(6.0)
    dist.all_reduce(strided[::2], ReduceOp.AVG, async_op=True).wait()
    dist.all_reduce(strided[1::2])
    assert strided.tolist() == [0, 2, 2, 6, 4, 10]
    flags = torch.tensor([True, rank == 0, False])
    dist.all_reduce(flags)
    assert flags.view(torch.uint8).tolist() == [1, 1, 0]
    foreign = torch.full((2,), 1.0 + rank).to(torch.float8_e5m2fnuz)
    outputs = [foreign.clone(), foreign[:1].clone()]
    dist.all_gather(outputs, foreign[rank:])
    assert [output.float().tolist() for output in outputs] == [[1, 1], [2]]
    objects: list[object] = [None, None]
    dist.all_gather_object(objects, "x" * rank)
    assert objects == ["", "x"]

    group: Any = dist.group.WORLD
    x = torch.tensor([1.0 + rank])
    group.allreduce(x, op=ReduceOp.PRODUCT).wait()
    assert group.reduce(x, 1, ReduceOp.SUM).get_future().wait()[0].tolist() == [2 + 2 * rank]
    assert group.broadcast(x, 1).result()[0].tolist() == [4]


def test_unusual_tensors() -> None:
    on_ranks(2, unusual_tensors)


def refusals(rank: int) -> None:
    x = torch.ones(2)
    refused: dict[str, Callable[[Any], object]] = {
        r"sparse.*to_dense.*Gloo": lambda group: dist.all_reduce(x.to_sparse(), group=group, async_op=True),
        "on meta": lambda group: dist.broadcast(x.to("meta"), 0, group, async_op=True),
        "PREMUL_SUM": lambda group: dist.all_reduce(x, dist._make_nccl_premul_sum(2.0), group, async_op=True),
        "split sizes": lambda group: dist.all_to_all_single(x, x, [1, 2], group=group, async_op=True),
        "tag -1": lambda group: dist.irecv(x, group=group, tag=-1),
    }
    for words, call in refused.items():
        group = dist.new_group()
        with pytest.raises(weft.PeerLostError if rank else (TypeError, ValueError), match=words):
            dist.barrier(group) if rank else call(group)
        dist.barrier()
    with pytest.raises(NotImplementedError, match="new_group"):
        group.split_group([0])
    with pytest.raises((weft.MismatchError, weft.PeerLostError), match="rank 1 sent 1 elements"):
        dist.all_gather([x.clone(), x.clone()], x[rank:])


def test_refusals() -> None:
    on_ranks(2, refusals)


def coalesced_counts_differ(rank: int) -> None:
    for counts in (1, 2), (2, 3), (0, 1):
        group: Any = dist.new_group()
        with pytest.raises(weft.MismatchError):
            group.allreduce_coalesced([torch.ones(2) for _ in range(counts[rank])]).wait()


def test_ranks_agree_on_how_many_tensors_are_coalesced() -> None:
    on_ranks(2, coalesced_counts_differ, seconds=10)


def returns_early(rank: int) -> None:
    tensors = [torch.full((n,), 1.0 + rank) for n in range(1, 6)]
    if rank == 1:
        dist.recv(torch.zeros(1), 0)
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors[:-1]]
    doubled = works[0].get_future().then(lambda future: future.value()[0] * 2)
    if rank == 0:
        assert not works[0].is_completed()
        with pytest.raises(TimeoutError):
            works[0].wait(timedelta(milliseconds=1))
        dist.send(torch.zeros(1), 1)
    dist.all_reduce(tensors[-1])
    assert all(work.is_completed() for work in works[:-1])
    assert [tensor.tolist() for tensor in tensors] == [[3] * n for n in range(1, 6)]
    assert doubled.wait().tolist() == [6]


def test_async_op_returns_early_and_keeps_order() -> None:
    on_ranks(2, returns_early)


def in_callbacks(rank: int) -> None:
    def chain(n: float) -> Any:
        def again(future: Any) -> Any:
            time.sleep(0.002 * rank)
            return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()

        time.sleep(0.001 * (1 - rank))
        return dist.all_reduce(torch.tensor([n]), async_op=True).get_future().then(again)

    futures = [chain(n) for n in range(30)]
    assert [future.wait()[0].item() for future in futures] == [4 * n for n in range(30)]


def test_collectives_in_callbacks_have_one_order() -> None:
    on_ranks(2, in_callbacks)


def workers_finish(rank: int) -> object:
    x = torch.ones(1)
    if rank:
        time.sleep(0.3 * (rank - 1))
        return dist.isend(x, 0) and None  # with no wait before the group is destroyed
    sources = {dist.recv(x), dist.recv(x)}
    with pytest.raises(weft.PeerLostError, match="every other rank"):
        dist.recv(x)
    return sources


def test_any_source_outlasts_ranks_that_finish() -> None:
    assert on_ranks(3, workers_finish)[0] == {1, 2}


def destroyed_by_a_handler(rank: int) -> None:
    group = dist.new_group()
    if rank == 0:
        signal.signal(signal.SIGTERM, lambda *_: dist.destroy_process_group(group))
        soon(signal.SIGTERM)
        with pytest.raises(weft.ClosedError):
            dist.barrier(group)
    dist.barrier()


def test_a_handler_may_destroy_the_group() -> None:
    on_ranks(2, destroyed_by_a_handler)


def many_receives(rank: int) -> None:
    weft._threads.IDLE_SECONDS = 0.01
    works = [dist.irecv(torch.ones(1), 0, tag=tag) for tag in range(50)]
    for tag in reversed(range(50)):
        dist.isend(torch.ones(1), 0, tag=tag)
        works[tag].wait()
    while any(thread.name == "weft" for thread in threading.enumerate()):
        time.sleep(0.01)


def test_idle_threads_end() -> None:
    on_ranks(1, many_receives)


def messages(rank: int) -> None:
    if rank == 0:
        for _ in range(20):  # receives match in the order in which they were posted
            rooms = [torch.zeros(1) for _ in range(5)]
            wanted = [(1, 7), (1, 0), (None, 0), (1, 0), (None, 0)]
            works = [dist.irecv(room, source, tag=tag) for room, (source, tag) in zip(rooms, wanted, strict=True)]
            dist.send(torch.zeros(1), 1)
            works[3].wait()
            dist.send(torch.zeros(1), 2)
            assert [work._source_rank() for work in works] == [1, 1, 1, 1, 2]
            assert torch.cat(rooms).tolist() == [4, 1, 2, 3, 5]
    for _ in range(20 if rank else 0):
        dist.recv(torch.zeros(1), 0)
        sent = [(1, 0), (2, 0), (3, 0), (4, 7)] if rank == 1 else [(5, 0)]
        for work in [dist.isend(torch.tensor([float(value)]), 0, tag=tag) for value, tag in sent]:
            work.wait()

    # Sends that are past the budget wait for their receivers, and still all ranks may send first.
    large, small, rooms = torch.full((9 << 20,), float(rank)), torch.tensor([9.0]), [torch.zeros(9 << 20), torch.zeros(1)]
    after, before = (rank + 1) % 3, (rank - 1) % 3
    batch = [dist.P2POp(dist.isend, tensor, after) for tensor in (large, small)]
    for work in dist.batch_isend_irecv(batch + [dist.P2POp(dist.irecv, room, before) for room in rooms]):
        work.wait()
    assert (rooms[0].unique().tolist(), rooms[1].tolist()) == ([before], [9])


def test_messages() -> None:
    on_ranks(3, messages)


def subgroups(rank: int) -> list[float]:
    x = torch.tensor([1.0 + rank])
    for members in [0, 2], [1, 2], [1]:
        group = dist.new_group(members)
        if rank in members:
            dist.all_reduce(x, group=group)
            dist.destroy_process_group(group)
    dist.barrier()
    return x.tolist()


def test_subgroups() -> None:
    assert on_ranks(3, subgroups) == [[4], [6], [6]]


def timeouts(rank: int) -> None:
    group, room = dist.new_group(), torch.zeros(1)
    group.set_timeout(timedelta(seconds=0.1))
    if rank == 1:
        time.sleep(0.3)
        dist.send(torch.ones(1), 0, group)
    else:
        work = dist.irecv(room, 1, group)  # which has no timeout until it is waited for
    dist.barrier()
    if rank == 0:
        assert work.wait(timedelta(seconds=30)) and room.item() == 1
        with pytest.raises(weft.TimeoutError):
            dist.recv(room, 1, group)
        with pytest.raises(weft.Error, match="TimeoutError"):
            dist.barrier(group)
        with pytest.raises(weft.TimeoutError) as late:
            dist.barrier(timeout=timedelta(seconds=0.05))
        assert 1 in late.value.ranks
    else:
        with pytest.raises(weft.PeerLostError):
            dist.recv(room, 0)


def test_timeouts() -> None:
    on_ranks(2, timeouts)


def interrupted(rank: int) -> None:
    x = torch.ones(1)
    waits: list[Callable[[Any], object]] = [
        lambda group: dist.all_reduce(x, group=group),
        lambda group: [work := dist.all_reduce(x, group=group, async_op=True), time.sleep(0.01), work.wait()],
        lambda group: dist.recv(x, 1, group),
    ]
    for wait in waits:
        group = dist.new_group()
        if rank == 0:
            soon(signal.SIGINT)
            with pytest.raises(KeyboardInterrupt):
                wait(group)
        else:
            with pytest.raises(weft.PeerLostError, match=r"(?i)interrupt"):
                dist.recv(x, 0, group)
        dist.barrier()


def test_ctrl_c() -> None:
    on_ranks(2, interrupted)


def forked(rank: int) -> None:
    x = torch.ones(1)
    work = dist.irecv(x, 0)

    def child() -> None:
        for use in work.wait, dist.barrier, lambda: dist.barrier(async_op=True), lambda: dist.isend(x, 0):
            with pytest.raises(weft.Error, match="forked"):
                use()

    in_child(child)()


def test_fork() -> None:
    on_ranks(1, forked)


def test_a_group_that_spans_hosts_is_refused() -> None:
    store = dist.HashStore()
    store.set("0//cpu//weft/0/1/1", '{"host": "far", "boot": "another"}')
    with pytest.raises(weft.Error, match=r'rank 1 on far. Use the backend "gloo"'):
        weft.torch.ProcessGroup(dist.PrefixStore("0//cpu/", store), 0, 2, timedelta(seconds=30))


def test_training_under_torchrun(isolated: list[str]) -> None:
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--max-restarts=1"]
    ended = subprocess.run(
        [*isolated, *torchrun, "--monitor-interval=1", HERE / "training.py"],
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert ended.stdout.splitlines() == ["lost rank 1", "DDP", "FSDP2", "tensor parallelism"]


def test_a_part_of_pytorchs_suite(isolated: list[str]) -> None:
    quick = "_group|send_recv|isend|irecv|object|get_future|no_sync$|DistributedDataParallelCPU|ddp_uneven_inputs$"
    quick = f"^(?!.*(monitored|timeout|profiler|sparse))(?=.*({quick}))"
    command = [*isolated, sys.executable, HERE / "pytorch_suite.py", "weft-as-gloo", quick]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=280, check=False)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert ended.stdout.count("\tpassed") >= 37
