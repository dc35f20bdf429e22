"""Checks a device's results in a test. The verdicts and vectors are those of weft compare and weft vectors."""

import json
import operator
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from weft import _command
from weft._buffer import Array, Buffer
from weft._codes import REALS, Op, numpy_dtype

__all__ = ["UndecidedError", "Vectors", "assert_reduced", "vectors"]

_FAILED, _BAD_INPUT, _UNDECIDED = 1, 2, 3


class UndecidedError(AssertionError):
    """The result may be right, but a lost input could hide in it, or it has no numbers."""


class Vectors(NamedTuple):
    inputs: NDArray[Any]
    """Those of all ranks, along axis 0."""
    expected: NDArray[Any]


def assert_reduced(
    got: Array,
    inputs: Iterable[Array],
    op: Op = "add",
    *,
    ulp: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    ftz: bool = False,
) -> dict[str, Any]:
    """Raises AssertionError unless got is what a right device could give for the ranks' inputs.

    got has the shape of one input, or is every rank's output along axis 0, and may be of another dtype.
    A tolerance asks for a distance from Weft's own result instead. It returns the report of weft compare --json.
    """
    __tracebackhide__ = True
    ranks = [_bits(x) for x in inputs]
    output, out_dtype = _bits(got)
    if not ranks:
        raise ValueError("weft: there are no inputs")
    first, dtype = ranks[0]
    for rank, (bits, name) in enumerate(ranks):
        if (bits.shape, name) != (first.shape, dtype):
            raise ValueError(f"weft: input 0 is {dtype} of shape {first.shape}, and input {rank} {name} of {bits.shape}")

    arguments = ["compare", "inputs", "got", "--rank-axis=0", f"--op={op}", f"--dtype={dtype}", f"--out-dtype={out_dtype}"]
    arguments += [f"--{flag}={value}" for flag, value in dict(ulp=ulp, rtol=rtol, atol=atol).items() if value is not None]
    arguments += ["--ftz"] if ftz else []
    with tempfile.TemporaryDirectory() as folder:
        for name, array in ("inputs", np.stack([bits for bits, _ in ranks])), ("got", output):
            with open(Path(folder, name), "wb") as file:
                np.save(file, array)
        verdict = _weft(folder, *arguments, "--json")
        if verdict.returncode == 0:
            report: dict[str, Any] = json.loads(verdict.stdout)
            return report
        text = _weft(folder, *arguments).stdout
    raise (UndecidedError if verdict.returncode == _UNDECIDED else AssertionError)(text.rstrip())


def vectors(dtype: DTypeLike, shape: int | Sequence[int], ranks: int = 2, op: Op = "add", *, seed: int = 0) -> Vectors:
    """Returns seeded inputs on which a lost input shows, and Weft's result for them."""
    wanted = numpy_dtype(dtype)
    lengths = [operator.index(n) for n in np.atleast_1d(shape)]
    flags = dict(dtype=wanted.name, shape=",".join(map(str, lengths or [1])), ranks=ranks, op=op, seed=seed, output=".")
    with tempfile.TemporaryDirectory() as folder:
        _weft(folder, "vectors", *(f"--{flag}={value}" for flag, value in flags.items()))

        def load(name: str) -> NDArray[Any]:
            array: NDArray[Any] = np.load(Path(folder, f"{name}.npy"))
            return array.view(numpy_dtype(wanted.name)).reshape(lengths)

        return Vectors(np.stack([load(f"rank{rank}") for rank in range(ranks)]), load("expected"))


def _bits(x: object) -> tuple[NDArray[Any], str]:
    """Returns an array's elements as unsigned integers, and the name of their type."""
    buffer = Buffer(np.asarray(x) if isinstance(x, np.generic) else x, written=False)
    name = str(buffer.dtype).removeprefix("torch.")
    if name not in REALS:
        raise TypeError(f"weft: results of {name} cannot be judged: want one of {', '.join(REALS)}")
    elements = buffer.elements
    if isinstance(elements, np.ndarray):
        return np.asarray(elements).view(f"u{elements.itemsize}"), name
    import torch

    return elements.detach().view(getattr(torch, f"uint{8 * elements.itemsize}")).numpy(), name


def _weft(folder: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Runs the command, and raises unless it has given a verdict or succeeded."""
    ended = subprocess.run([_command.PATH, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    if ended.returncode == _BAD_INPUT:
        raise ValueError(ended.stderr.strip())
    if ended.returncode and not (ended.returncode in (_FAILED, _UNDECIDED) and ended.stdout):
        raise RuntimeError(f"weft {arguments[0]} ended with {ended.returncode}: {ended.stderr.strip()}")
    return ended
