"""The numbers by which weft_comm.h knows element types and operations."""

import functools
import math
import os
import sys
import threading
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from weft import _native
from weft._errors import new_error

if TYPE_CHECKING:
    import torch

Op: TypeAlias = Literal["add", "sum", "max", "min", "avg", "prod", "and", "or", "xor"]

OPS = {"add": 0, "sum": 0, "max": 1, "min": 2, "avg": 3, "prod": 4, "and": 5, "or": 6, "xor": 7}

NARROW = {"bfloat16": 3, "float8_e4m3": 4, "float8_e4m3fn": 5, "float8_e5m2": 6}
REALS = {"float64": 0, "float32": 1, "float16": 2, **NARROW}
REALS |= {"int8": 7, "int16": 8, "int32": 9, "int64": 10, "uint8": 11, "uint16": 12, "uint32": 13, "uint64": 14}
BY_NAME = {**REALS, "bool": 64, "complex64": 65, "complex128": 66}

# The dtypes, NumPy's and PyTorch's, that have been met and are laid out as Go has them, with no padding.
known: dict[object, int] = {}
# The classes of tensor that have been met, and keep their elements at data_ptr.
tensor_types: set[type] = set()


def _configure(main_thread: int) -> None:
    _native.configure(np.ndarray, tensor_types, known, OPS, new_error, main_thread)


_configure(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=lambda: _configure(threading.get_ident()))


def op_code(op: str) -> int:
    if not isinstance(op, str) or op not in OPS:
        raise ValueError(f"weft: {op!r} is no operation: want one of {', '.join(OPS)}")
    return OPS[op]


def dtype_to_make(dtype: Any) -> "np.dtype[Any] | torch.dtype":
    """Reads the dtype that a user has asked a new array to have."""
    is_torchs = "torch" in sys.modules and isinstance(dtype, sys.modules["torch"].dtype)
    return dtype if is_torchs else in_go_layout(numpy_dtype(dtype))


def numpy_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Is np.dtype, which knows the names of the narrow floats only once ml_dtypes is imported."""
    if isinstance(dtype, str) and dtype in NARROW:
        import ml_dtypes  # noqa: F401
    return np.dtype(dtype)


def in_go_layout(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Returns a dtype in this machine's byte order, with its fields aligned."""
    if dtype in known:
        return dtype
    if dtype.subdtype:
        return np.dtype((in_go_layout(dtype.base), dtype.shape))
    if dtype.names:
        return np.dtype([(name, in_go_layout(dtype[name])) for name in dtype.names], align=True)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def type_code(dtype: "np.dtype[Any] | torch.dtype") -> int:
    """Takes a dtype of PyTorch's, or a result of in_go_layout."""
    code = known.get(dtype)
    if code is None:
        code = _find_code(dtype)
        if not isinstance(dtype, np.dtype) or not _is_padded(dtype):
            known[dtype] = code
    return code


def _is_padded(dtype: np.dtype[Any]) -> bool:
    fields = [dtype.base[name] for name in dtype.base.names or ()]
    return bool(fields) and (sum(field.itemsize for field in fields) < dtype.base.itemsize or any(map(_is_padded, fields)))


@functools.cache
def _find_code(dtype: "np.dtype[Any] | torch.dtype") -> int:
    if not isinstance(dtype, np.dtype):
        name = str(dtype).removeprefix("torch.")
    elif dtype.subdtype and math.prod(dtype.shape):
        code = type_code(dtype.base)
        for length in reversed(dtype.shape):
            code = _native.submit(_native.ARRAY_TYPE, type=code, src_count=length)[1]
        return code
    elif dtype.fields:
        fields = [dtype.fields[name] for name in dtype.names or ()]
        codes = np.array([type_code(field[0]) for field in fields], np.intc)
        offsets = np.array([field[1] for field in fields], np.uintp)
        return _native.submit(
            _native.STRUCT_TYPE,
            src=_native.address_of(codes),
            src_count=len(fields),
            send_counts=_native.address_of(offsets),
            dst_count=dtype.itemsize,
        )[1]
    else:
        name = dtype.name
    if name not in BY_NAME:
        raise TypeError(
            f"weft: the dtype {dtype} is not supported: want {', '.join(BY_NAME)} or records of those. "
            "To move other data, view it as integers"
        )
    return BY_NAME[name]
