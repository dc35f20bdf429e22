"""Signals, forks and exits."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

import weft
from processes import Process, in_processes

ROOT = Path(__file__).parents[3]


def soon(number: int) -> None:
    threading.Timer(0.05, os.kill, (os.getpid(), number)).start()


WAITS: dict[str, Callable[[weft.Comm], object]] = {
    "all_reduce": lambda comm: comm.all_reduce(np.ones(1)),
    "uneven": lambda comm: comm.all_gather_v(np.ones(1)),
    "split": lambda comm: comm.split(0),
    "recv": lambda comm: comm.recv(np.ones(1), timeout=50),
    "send": lambda comm: comm.send(np.zeros(5 << 20), 1),
    "done": lambda comm: comm.done(None),
}


def interrupted(rank: int, name: str, wait: str) -> None:
    with weft.join(name, rank, 2) as comm, weft.join(f"{name}-other", rank, 2) as other:
        if rank == 0:
            soon(signal.SIGINT)
            with pytest.raises(KeyboardInterrupt):
                WAITS[wait](comm)
        else:
            assert comm.done(None)
            error = comm.err()
            assert isinstance(error, weft.PeerLostError) and error.ranks == (0,) and "interrupted" in str(error)
        other.barrier()


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_and_tells_the_peers(wait: str) -> None:
    in_processes(2, interrupted, str(uuid.uuid4()), wait)


def interrupted_join() -> None:
    soon(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        weft.join(str(uuid.uuid4()), 0, 2)


def test_ctrl_c_ends_a_join() -> None:
    Process(interrupted_join).result()


def handled(rank: int, name: str) -> None:
    with weft.join(name, rank, 2) as comm:
        if rank == 1:
            comm.recv(np.ones(0), 0)
            comm.barrier()
            comm.done(None)
            return
        signal.signal(signal.SIGUSR1, lambda *_: comm.send(np.ones(0), 1))
        soon(signal.SIGUSR1)
        comm.barrier()
        signal.signal(signal.SIGUSR1, lambda *_: comm.close())
        soon(signal.SIGUSR1)
        with pytest.raises(weft.ClosedError):
            comm.barrier()


def test_handlers_run_during_a_wait() -> None:
    in_processes(2, handled, str(uuid.uuid4()))


def in_child(function: Callable[[], object]) -> Callable[[], None]:
    """Forks, and returns a function that checks that the child has succeeded."""
    child = os.fork()
    if child == 0:
        try:
            function()
            os._exit(0)
        finally:
            os._exit(1)

    def check() -> None:
        assert os.waitpid(child, 0)[1] == 0

    return check


def forks() -> None:
    name = str(uuid.uuid4())
    weft.testing.vectors("int8", 4)
    in_child(lambda: weft.join(name, 0, 1).barrier())()  # Go has yet to start
    comm = weft.join(name, 0, 1)
    stream, release = comm.new_stream(), threading.Event()
    pending = stream.go(lambda _: release.wait())

    def refused() -> None:
        uses: list[Callable[[], object]] = [comm.barrier, pending.result, stream.wait]
        for use in *uses, lambda: comm.empty(1), lambda: weft.join(name, 0, 1):
            with pytest.raises(weft.Error, match="forked"):
                use()
        comm.close()

    in_child(refused)()
    release.set()
    stream.close()
    comm.barrier()


def test_fork() -> None:
    Process(forks).result()


def shares_with_a_child() -> None:
    comm = weft.join(str(uuid.uuid4()), 0, 1)
    arrays = [comm.empty(1 << 16), comm.empty(1 << 16)]
    arrays[0][:], arrays[1][:] = 1, 2
    reader, writer = os.pipe()

    def child() -> None:
        os.read(reader, 1)
        assert arrays.pop(0).all()
        arrays.clear()

    check = in_child(child)
    del arrays[0]
    gc.collect()
    os.write(writer, b".")
    check()
    assert arrays.pop().all()
    comm.close()
    while "memfd:weft" in Path("/proc/self/maps").read_text():
        time.sleep(0.01)


def test_empty_lasts_in_both_parent_and_child() -> None:
    Process(shares_with_a_child).result()


def test_a_process_exits_with_calls_on_other_threads() -> None:
    script = """
import sys, time, numpy, weft
comm = weft.join()
x = comm.empty(10)
future = comm.new_stream().go(lambda c: c.recv(x, c.rank))
future.add_done_callback(lambda _: (time.sleep(0.1), print("called back")))
time.sleep(0.05)
sys.exit(0)
"""
    launch = [Path(sys.executable).with_name("weft"), "launch", "-n", "2", "--", sys.executable, "-c", script]
    with contextlib.chdir("/"):
        ended = subprocess.run(launch, capture_output=True, text=True, timeout=60, check=False)
    assert (ended.returncode, ended.stdout.count("called back"), ended.stderr) == (0, 2, "")


def test_example_with_a_go_rank() -> None:
    command = ["go", "run", "./examples/python", sys.executable, "examples/python/rank1.py"]
    output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, timeout=300, check=True).stdout
    assert output == "Go:     y = 3.000 x + 2.000\nPython: y = 3.000 x + 2.000\n"
