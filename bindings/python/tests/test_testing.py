import ml_dtypes
import numpy as np
import pytest
import torch

import weft
from test_buffer import INTEGERS, NARROW
from weft.testing import UndecidedError, assert_reduced, vectors


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", *NARROW, *INTEGERS])
def test_ranks_give_the_vectors_result(dtype: str) -> None:
    inputs, expected = vectors(dtype, (4, 64), ranks=3, seed=5)
    assert (inputs.shape, inputs.dtype.name, expected.shape) == ((3, 4, 64), dtype, (4, 64))
    outputs = np.stack(weft.run(3, lambda comm: comm.all_reduce(inputs[comm.rank].copy())))
    assert outputs[0].tobytes() == expected.tobytes()
    assert assert_reduced(outputs, inputs)["model"] == "weft-bits"


@pytest.mark.parametrize("op", ["add", "max", "min", "avg", "prod", "and", "or", "xor"])
def test_operations(op: weft._codes.Op) -> None:
    inputs, _ = vectors("float32" if op == "avg" else "int16", 256, op=op)
    got = weft.run(2, lambda comm: comm.all_reduce(inputs[comm.rank].copy(), op=op))[0]
    assert assert_reduced(got, inputs, op)["status"] == "match"
    with pytest.raises(AssertionError, match="FAILED"):
        assert_reduced(inputs[0], inputs, op)


def test_any_order_passes_unless_bits_are_asked_for() -> None:
    inputs = np.random.default_rng(0).uniform(1, 2, (8, 256)).astype(np.float32)
    backwards = sum(inputs[::-1][1:], inputs[-1])
    assert assert_reduced(backwards, list(inputs))["model"] == "float32-accumulator"
    assert_reduced(backwards, inputs, rtol=1e-5)
    with pytest.raises(AssertionError, match="past 0 ULP"):
        assert_reduced(backwards, inputs, ulp=0)
    backwards[17] -= inputs[3, 17]
    with pytest.raises(AssertionError, match=r"\[17\]"):
        assert_reduced(backwards, inputs)


def test_tensors_layouts_and_a_wider_result() -> None:
    a, b = torch.arange(6).reshape(2, 3).bfloat16().T, torch.ones(3, 2, dtype=torch.bfloat16, requires_grad=True)
    assert assert_reduced(a.float() + 1, [a, b])["out_dtype"] == "float32"
    assert_reduced(np.array([3], ">f4"), [np.float32([1]), np.float32([2])])
    assert_reduced(2 * torch.ones(1, 3)[:, 0], [torch.ones(1, 3)[:, 0]] * 2)
    assert_reduced(np.full(4, 2), np.ones((2, 2, 2), int))
    assert_reduced(np.array(3), np.array([1, 2]))
    assert_reduced(np.zeros(1, np.float32), np.full((2, 1), 1e-45, np.float32), ftz=True)


def test_what_is_no_pass() -> None:
    ones = np.ones((2, 4), ml_dtypes.bfloat16)
    with pytest.raises(UndecidedError, match="no elements"):
        assert_reduced(np.ones(0), np.ones((2, 0)))
    with pytest.raises(UndecidedError, match="NaN"):
        assert_reduced(np.full(4, np.nan), np.full((2, 4), np.nan))
    with pytest.raises(ValueError, match=r"\(2, 2\)"):
        assert_reduced(2 * ones[0].reshape(2, 2), ones)
    with pytest.raises(AssertionError, match="FAILED"):
        assert_reduced((6 * ones[0]).view(np.float16), 3 * ones)
    with pytest.raises(ValueError, match="input 1 float16"):
        assert_reduced(ones[0], [ones[0], ones[1].astype(np.float16)])
    with pytest.raises(ValueError, match="no inputs"):
        assert_reduced(ones[0], [])
    with pytest.raises(ValueError, match="xor"):
        assert_reduced(ones[0], ones, "xor")
    with pytest.raises(TypeError, match="bool"):
        assert_reduced(np.ones(1, bool), np.ones((2, 1), bool))
    with pytest.raises(ValueError, match="ranks"):
        vectors("float32", 4, ranks=0)
