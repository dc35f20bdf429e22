"""Arrays and tensors of every kind give the right result, or a clear exception."""

import gc
import mmap
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest
import torch

import weft

NARROW = ["bfloat16", "float8_e4m3", "float8_e4m3fn", "float8_e5m2"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = ["float64", "float32", "float16", *NARROW, *INTEGERS, "complex64", "complex128"]


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers(name: str) -> None:
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    inputs = np.random.default_rng(1).integers(0, 256, (2, 256 * dtype.itemsize), np.uint8).view(dtype)
    real = dtype.kind != "c"

    def body(comm: weft.Comm) -> None:
        x = inputs[comm.rank]
        with np.errstate(all="ignore"):
            wanted: dict[Any, Any] = {"add": inputs[0] + inputs[1], **({"max": np.maximum(*inputs)} if real else {})}
        for op, want in wanted.items():
            got = comm.all_reduce(x.copy(), op=op)
            with np.errstate(all="ignore"):
                assert np.all((got == want) | (got != got) & (want != want))
            if hasattr(torch, name):  # one rank has a tensor
                tensor = torch.from_numpy(x.copy().view(np.uint8)).view(getattr(torch, name))
                mixed: Any = comm.all_reduce(tensor if comm.rank else x.copy(), op=op)
                assert (mixed.view(torch.uint8).numpy() if comm.rank else mixed).tobytes() == got.tobytes()

    weft.run(2, body)


def unaligned(x: Any) -> Any:
    return np.frombuffer(bytearray(b"\0" + x.tobytes()), x.dtype, offset=1).reshape(x.shape)


def neg_view(x: Any) -> Any:
    return torch._neg_view(-torch.tensor(x))


def in_inference_mode(x: Any) -> Any:
    with torch.inference_mode():
        return torch.tensor(x.T).T.clone()


LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": unaligned,
    "subclass": lambda x: x.copy().view(np.recarray),
    "transposed tensor": lambda x: torch.tensor(x.T.copy()).T,
    "parameter": lambda x: torch.nn.Parameter(torch.tensor(x.T.copy()).T),
    "negated tensor": neg_view,
    "inference tensor": in_inference_mode,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout: str) -> None:
    plain = np.arange(6.0).reshape(2, 3)

    def body(comm: weft.Comm) -> None:
        make = LAYOUTS[layout] if comm.rank else np.copy
        x, out = make(plain), make(plain * 0)
        comm.all_reduce(x, out)
        assert (x.tolist(), out.tolist()) == (plain.tolist(), (2 * plain).tolist())
        comm.all_reduce(x)
        assert x.tolist() == (2 * plain).tolist()
        assert comm.all_gather(x).tolist() == (2 * plain).tolist() * 2
        assert comm.all_gather_v(x)[0].tolist() == (2 * plain).ravel().tolist() * 2
        assert comm.broadcast(make(plain * comm.rank), 1).tolist() == plain.tolist()
        comm.send(make(plain[:1] + 7), comm.rank)
        assert comm.recv(out, comm.rank)[0].tolist() == [7, 8, 9]
        assert out.tolist() == [[7, 8, 9], [6, 8, 10]]

    weft.run(2, body)


def test_conjugate_tensor() -> None:
    assert weft.run(2, lambda comm: comm.all_reduce(torch.tensor([1 + 1j]).conj()).tolist()) == [[2 - 2j]] * 2


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("length", [4, 1 << 18])
def test_read_only_sources(size: int, length: int) -> None:
    def body(comm: weft.Comm) -> None:
        zeros = np.frombuffer(mmap.mmap(-1, 8 * length, prot=mmap.PROT_READ))
        out = np.ones(length)
        assert not comm.all_reduce(zeros, out).any()
        assert not comm.broadcast(np.ones(length) if comm.rank else zeros).any()
        assert comm.broadcast_v(zeros).size == length
        comm.reduce(zeros if comm.rank else out)
        with pytest.raises(ValueError, match="read-only"):
            comm.all_reduce(zeros)

    weft.run(size, body)


def test_records_match_by_layout() -> None:
    fields = [("flag", "?"), ("at", [("x", ">f4"), ("cell", "i2", (2, 3))]), ("value", "f8")]

    def body(comm: weft.Comm) -> None:
        x = np.zeros(1, np.dtype(fields, align=comm.rank == 0))
        x["value"], x["at"]["x"], x["at"]["cell"] = comm.rank + 1, 0.5, 7
        got = comm.all_gather(x)
        assert (got["value"].tolist(), got["at"]["x"].tolist(), got["at"]["cell"].sum()) == ([1, 2], [0.5, 0.5], 84)
        with pytest.raises(weft.MismatchError, match=r"struct\{int64; float64\}"):
            comm.all_gather(np.zeros(1, "i8,f8" if comm.rank else "f8,i8"))

    weft.run(2, body)


def test_a_view_of_some_fields_leaves_the_others() -> None:
    def body(comm: weft.Comm) -> object:
        x = np.full(2, comm.rank, np.dtype([("a", "i4"), ("b", "i4"), ("c", "f8")], align=True))
        for _ in range(2):  # the second may take the quick way
            comm.broadcast(x[["a", "c"]], 1)
        return x.tolist()

    assert weft.run(2, body)[0] == [(1, 0, 1.0)] * 2


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: np.array([None]), "object"),
        (lambda: np.zeros(1, "f4,O"), "object"),
        (lambda: np.array(["a"]), "U1"),
        (lambda: np.zeros(1, "datetime64[s]"), "datetime64"),
        (lambda: np.zeros(1, "V2"), "V2"),
        (lambda: np.zeros(1, ml_dtypes.float8_e4m3fnuz), "float8_e4m3fnuz"),
        (lambda: np.ma.array([1.0]), "mask"),
        (lambda: np.float32(1), "not float32"),
        (lambda: torch.ones(1, device="meta"), "on meta"),
        (lambda: torch.ones(1).to_sparse(), "to_dense"),
    ],
)
def test_unsupported(make: Callable[[], Any], words: str) -> None:
    with pytest.raises(TypeError, match=words):
        weft.run(1, lambda comm: comm.broadcast(make()))


def test_no_copy() -> None:
    def body(comm: weft.Comm) -> None:
        x = np.ones(1 << 20, ml_dtypes.bfloat16)
        tracemalloc.start()
        comm.all_reduce(x)
        comm.all_reduce(x)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 4
        tracemalloc.stop()
        tensor = torch.ones(4)
        comm.all_reduce(tensor)
        assert tensor._version == 0  # which a copy back would have raised

    weft.run(1, body)


def shared_mappings() -> int:
    gc.collect()
    return Path("/proc/self/maps").read_text().count("memfd:weft")


@pytest.mark.parametrize("dtype", ["bfloat16", torch.float32])
def test_empty_outlives_its_group(dtype: Any) -> None:
    def body(comm: weft.Comm) -> Any:
        x = comm.empty((1024, 1024), dtype)
        assert (tuple(x.shape), str(x.dtype), bool(x.any())) == ((1024, 1024), str(dtype), False)
        assert tuple(comm.empty((0, 3), dtype).shape) == (0, 3)
        x[...] = comm.rank + 1
        return comm.all_reduce(x)[-1]

    before = shared_mappings()
    rows = weft.run(2, body)
    assert shared_mappings() > before
    assert weft.run(2, lambda comm: float(comm.all_reduce(rows[comm.rank])[-1])) == [6, 6]
    rows.clear()
    assert shared_mappings() == before


def test_refused_empty_leaves_the_comm_usable() -> None:
    def body(comm: weft.Comm) -> None:
        with pytest.raises(weft.Error, match="Alloc"):
            comm.empty(1 << 50)
        with pytest.raises(ValueError, match="negative"):
            comm.empty((-1, -1))
        with pytest.raises(TypeError, match="object"):
            comm.empty(1, object)
        comm.barrier()

    weft.run(1, body)
