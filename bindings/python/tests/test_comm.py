"""Each method passes its arguments to the right places, on arrays and on tensors."""

import math
import pickle
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import torch

import weft

Maker = Callable[[Any], Any]
makers = pytest.mark.parametrize("make", [np.array, torch.tensor])


@makers
def test_even_calls(make: Maker) -> None:
    def body(comm: weft.Comm) -> None:
        r = comm.rank

        def x() -> Any:
            return make([[10 * r + 1, 10 * r + 2], [10 * r + 3, 10 * r + 4], [10 * r + 5, 10 * r + 6]])

        def check(got: Any, want: object) -> None:
            assert type(got) is type(x())
            assert got.tolist() == want

        comm.barrier()
        in_place, out = x(), x()
        assert comm.all_reduce(in_place) is in_place
        check(in_place, [[33, 36], [39, 42], [45, 48]])
        source = x()
        assert comm.all_reduce(source, out=out, op="max") is out
        check(out[0], [21, 22])
        check(source, x().tolist())
        reduced = comm.reduce(x()[0], root=1, op="min")
        assert reduced.tolist() == [1, 2] if r == 1 else reduced is None
        check(comm.scan(x()[0]), [[1, 2], [12, 14], [33, 36]][r])
        check(comm.exclusive_scan(x()[0], op="prod"), [[1, 1], [1, 2], [11, 24]][r])
        check(comm.broadcast(x()[0], root=2), [21, 22])
        check(comm.all_to_all(x()), [[10 * s + 2 * r + 1, 10 * s + 2 * r + 2] for s in range(3)])
        check(comm.all_gather(x()[:1]), [[1, 2], [11, 12], [21, 22]])
        check(comm.all_gather(make(r)), [0, 1, 2])
        gathered = comm.gather(x()[0], root=2)
        assert gathered.tolist() == [1, 2, 11, 12, 21, 22] if r == 2 else gathered is None
        check(comm.reduce_scatter(x()), [[33 + 6 * r, 36 + 6 * r]])
        check(comm.scatter(x(), root=1), [[11 + 2 * r, 12 + 2 * r]])
        check(comm.scatter(None if r else x(), out=x()[0]), [1 + 2 * r, 2 + 2 * r])
        before = (r - 1) % 3
        check(comm.send_recv(x()[0], (r + 1) % 3, before), [10 * before + 1, 10 * before + 2])
        check(comm.send_recv_reduce(make([r]), (r + 1) % 3, before, op="xor"), [r ^ before])
        check(comm.send_recv(make([r]), 1 if r == 0 else weft.NO_RANK, 0 if r == 1 else weft.NO_RANK), [2 * (r == 2)])

    weft.run(3, body)


@makers
def test_uneven_calls(make: Maker) -> None:
    def body(comm: weft.Comm) -> None:
        r = comm.rank
        mine, room = make([r, r])[:r], make([9] * 5)
        got, counts = comm.all_gather_v(mine)
        assert (type(got), got.tolist(), counts) == (type(mine), [1, 2, 2], [0, 1, 2])
        got, counts = comm.gather_v(mine, root=1, out=room)
        assert (got.tolist(), counts) == (([1, 2, 2], [0, 1, 2]) if r == 1 else ([], [0, 0, 0]))
        assert room.tolist() == ([1, 2, 2, 9, 9] if r == 1 else [9] * 5)
        assert comm.scatter_v(make([5, 6, 7]), [2, 0, 1] if r == 2 else None, root=2).tolist() == [[5, 6], [], [7]][r]
        got, counts = comm.all_to_all_v(make([r, r, r]), [0, 1, 2])
        assert (got.tolist(), counts) == (sorted([0, 1, 2] * r), [r] * 3)
        assert comm.broadcast_v(mine, root=2).tolist() == [2, 2]
        assert comm.reduce_scatter_v(make([1, 2, 3]), mine).tolist() == [[], [3], [6, 9]][r]

    weft.run(3, body)


@makers
def test_folds_go_in_rank_order(make: Maker) -> None:
    def in_place(acc: Any, next: Any) -> None:
        acc *= 10
        acc += next

    def body(comm: weft.Comm) -> None:
        digits = [comm.rank + 1] * 10_000
        assert comm.all_reduce_func(make(digits), in_place).tolist() == [123] * 10_000
        got = comm.reduce_func(make(digits), lambda acc, next: acc * 10 + next, root=1)
        assert got.tolist() == [123] * 10_000 if comm.rank == 1 else got is None

    weft.run(3, body)


@pytest.mark.parametrize(("fold", "error"), [(lambda *_: 1 / 0, ZeroDivisionError), (lambda acc, _: acc > 0, TypeError)])
def test_failed_fold(fold: Any, error: type[Exception]) -> None:
    with pytest.raises(error) as raised:
        weft.run(2, lambda comm: comm.all_reduce_func(np.ones(100_000), fold))
    repr(raised.traceback[-1].locals)  # the fold's arrays outlive the group


@makers
def test_messages(make: Maker) -> None:
    def body(comm: weft.Comm) -> None:
        room = make([0, 0])
        if comm.rank == 0:
            comm.barrier()
            comm.send(make([7, 8, 9]), 1, tag=5)
            comm.send(make([4]), 1, tag=6)
            return
        with pytest.raises(TimeoutError):
            comm.recv(room, timeout=0)
        comm.barrier()
        got, envelope = comm.recv(room, 0, tag=6)
        assert (got.tolist(), room.tolist(), envelope) == ([4], [4, 0], (0, 6))
        with pytest.raises(weft.ArgumentError, match="3 elements, and there is room for 2"):
            comm.recv(room, 0)
        with pytest.raises(weft.MismatchError):
            comm.recv(np.float32, 0)
        got, envelope = comm.recv(room.dtype)
        assert (type(got), got.tolist(), envelope.source, envelope.tag) == (type(room), [7, 8, 9], 0, 5)
        with pytest.raises(weft.PeerLostError) as lost:
            comm.recv(room)
        assert lost.value.ranks == (0,)

    weft.run(2, body)


def test_split_and_stats() -> None:
    def body(comm: weft.Comm) -> object:
        child = comm.split(-1 if comm.rank == 1 else 7, key=-comm.rank)
        comm.close()
        assert comm.stats().calls == 1
        with pytest.raises(weft.ClosedError):
            comm.barrier()
        return child and (child.rank, child.size, child.all_gather(np.array(comm.rank)).tolist(), child.stats().bytes)

    assert weft.run(3, body) == [(1, 2, [2, 0], 16), None, (0, 2, [2, 0], 16)]


def test_errors_name_ranks() -> None:
    def body(comm: weft.Comm) -> None:
        child = comm.split(0, -comm.rank)
        assert child
        with pytest.raises(weft.MismatchError, match="2 float64") as mismatch:
            comm.all_reduce(np.ones(1 + comm.rank))
        error = pickle.loads(pickle.dumps(mismatch.value))
        assert (sorted(error.ranks), error.call, error.sequence) == ([0, 1], "AllReduce", 2)
        assert isinstance(comm.err(), weft.MismatchError)
        if comm.rank == 1:
            assert child.done(None)
            return
        assert not child.done(0.01) and child.err() is None
        child.set_timeout(0.05)
        with pytest.raises(weft.TimeoutError) as late:
            child.barrier()
        assert (late.value.ranks, late.value.world_ranks) == ((0,), (1,))

    weft.run(2, body)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda c: c.all_reduce(None), TypeError, "not None"),
        (lambda c: c.all_reduce(None, np.ones(0)), TypeError, "not None"),
        (lambda c: c.all_reduce([1.0]), TypeError, "not list"),
        (lambda c: c.all_reduce(np.ones(2), op="median"), ValueError, "no operation"),
        (lambda c: c.all_reduce(np.ones(2), op=["add"]), ValueError, "no operation"),
        (lambda c: c.all_reduce(np.ones(2), op="xor"), ValueError, "xor"),
        (lambda c: c.all_reduce(np.ones(2), np.ones(3)), ValueError, "must be equal"),
        (lambda c: c.all_reduce(np.ones(2), np.ones(2, np.int64)), TypeError, "float64 and the output of int64"),
        (lambda c: c.all_reduce(np.ones(2, bool)), ValueError, "bool is no number"),
        (lambda c: c.broadcast(np.ones(2), root=1 << 32), OverflowError, "greater than maximum"),
        (lambda c: c.broadcast(np.ones(2), root=0.5), TypeError, "integer"),
        (lambda c: c.reduce_scatter(np.ones(3)), ValueError, "does not divide"),
        (lambda c: c.all_to_all_v(np.ones(2), [2]), ValueError, "one for each"),
        (lambda c: c.all_to_all_v(np.ones(2), [3, -1]), ValueError, "more than"),
        (lambda c: c.all_reduce_func(np.ones(2), "add"), TypeError, "cannot be called"),
        (lambda c: c.send(np.ones(2), 1, tag=-4), ValueError, "tag -4"),
        (lambda c: c.recv(None), TypeError, "not None"),
        (lambda c: c.recv(np.ones(1), timeout=math.nan), ValueError, "not a number"),
        (lambda c: c.split("red"), TypeError, "integer"),
    ],
)
def test_peers_hear_of_wrong_arguments(call: Callable[[weft.Comm], object], error: type[Exception], words: str) -> None:
    heard = threading.Event()

    def body(comm: weft.Comm) -> None:
        if comm.rank == 0:
            with pytest.raises(error, match=words):
                call(comm)
            assert heard.wait(30)
            return
        with pytest.raises(weft.PeerLostError, match=words) as lost:
            comm.barrier()
        heard.set()
        assert lost.value.ranks == (0,)

    weft.run(2, body)


def test_join(monkeypatch: pytest.MonkeyPatch) -> None:
    name = str(uuid.uuid4())
    with pytest.raises(weft.NoLauncherError):
        weft.join()
    with pytest.raises(weft.TimeoutError) as late:
        weft.join(name, 0, 2, timeout=0.01)
    assert late.value.ranks == (1,)
    with pytest.raises(ValueError, match="rank 2"):
        weft.join(name, 2, 2)
    with pytest.raises(ValueError, match="more than 0"):
        weft.join(name, 0, 1, timeout=0)
    with pytest.raises(weft.Error, match="no-such-folder"):
        weft.join(name, 0, 1, dir="no-such-folder")
    for variable, value in ("WEFT_JOB", name), ("WEFT_RANK", "0"), ("WEFT_SIZE", "1"):
        monkeypatch.setenv(variable, value)
    with weft.join(timeout=math.inf) as comm:
        assert (comm.rank, comm.size) == (0, 1)
    assert weft.join().size == 1  # and one that is dropped frees the name
    assert weft.join().size == 1


def test_close_ends_a_call_on_another_thread() -> None:
    def body(comm: weft.Comm) -> None:
        if comm.rank == 1:
            comm.done(None)
            return
        threading.Timer(0.02, comm.close).start()
        with pytest.raises(weft.ClosedError):
            comm.barrier()

    weft.run(2, body)


def test_run_raises_the_cause() -> None:
    def body(comm: weft.Comm) -> None:
        child = comm.split(0)
        assert child
        if comm.rank == 2:
            raise KeyError("the cause")
        child.barrier()

    with pytest.raises(KeyError, match="rank 2"):
        weft.run(4, body)


def test_stream() -> None:
    queued = threading.Barrier(2)

    def body(comm: weft.Comm) -> None:
        with comm.new_stream() as stream:
            if comm.rank == 1:
                queued.wait(30)
            futures = [stream.go(lambda c, n=n: c.all_reduce(np.full(n, n))) for n in range(20)]
            if comm.rank == 0:
                queued.wait(30)
            comm.barrier()
        assert [future.result().tolist() for future in futures] == [[2 * n] * n for n in range(20)]

        stream = comm.new_stream()
        stream.go(lambda c: c.barrier() if c.rank else int("x"))
        later = stream.go(lambda _: time.sleep(60))
        with pytest.raises(weft.PeerLostError if comm.rank else ValueError, match="invalid literal"):
            stream.wait()
        assert "not run" in str(later.exception())
        comm.barrier()

    weft.run(2, body)
