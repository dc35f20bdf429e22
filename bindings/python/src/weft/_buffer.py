"""How Go sees an array or a tensor: as it is if it can, and otherwise through a copy."""

import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from weft import _native
from weft._codes import in_go_layout, known, tensor_types, type_code

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "NDArray[Any] | torch.Tensor"
DType: TypeAlias = "np.dtype[Any] | torch.dtype"


def is_tensor(x: object) -> TypeGuard["torch.Tensor"]:
    return "torch" in sys.modules and isinstance(x, sys.modules["torch"].Tensor)


def not_an_array(x: object) -> TypeError:
    return TypeError(f"weft: want a NumPy array or a CPU tensor, not {None if x is None else type(x).__name__}")


def check_tensor(x: "torch.Tensor") -> None:
    if not x.is_cpu:
        raise TypeError(f"weft: the tensor is on {x.device}, and Weft moves CPU tensors only: use .cpu(), or NCCL")
    if x.layout is not sys.modules["torch"].strided or x.is_nested:
        kind = "nested" if x.is_nested else x.layout
        raise TypeError(f"weft: the tensor is {kind}, and Weft moves dense tensors only: use .to_dense(), or Gloo")


def copy(dst: Any, src: Any) -> None:
    """Copies between two arrays, or two tensors, of one shape."""
    if isinstance(dst, np.ndarray):
        dst[...] = src
        return
    with sys.modules["torch"].inference_mode():  # in which any tensor may be written
        dst.copy_(src)


def new_like(x: Array, shape: tuple[int, ...]) -> Any:
    if isinstance(x, np.ndarray):
        return np.empty(shape, in_go_layout(x.dtype))
    return sys.modules["torch"].empty(shape, dtype=x.dtype, device="cpu")


def from_bytes(memory: NDArray[np.uint8], dtype: DType) -> Any:
    """Views bytes as a flat array, or with a dtype of PyTorch's as a tensor."""
    if isinstance(dtype, np.dtype):
        return memory.view(dtype)
    torch = sys.modules["torch"]
    return torch.from_numpy(memory).view(dtype) if memory.size else torch.empty(0, dtype=dtype, device="cpu")


class Buffer:
    """Contiguous elements in Go's layout, in C order. They are valid as long as the Buffer."""

    __slots__ = ("address", "count", "dtype", "elements", "given", "type")

    def __init__(self, x: object, written: bool) -> None:
        self.given = x if written else None
        self.elements: Array
        self.dtype: DType
        if isinstance(x, np.ndarray):
            self._take_array(x, written)
        elif is_tensor(x):
            self._take_tensor(x)
        else:
            raise not_an_array(x)

    def _take_array(self, x: NDArray[Any], written: bool) -> None:
        if type(x) is not np.ndarray and isinstance(x, np.ma.MaskedArray):
            raise TypeError("weft: a masked array would lose its mask: pass .filled(), or .data and .mask")
        self.dtype = dtype = in_go_layout(x.dtype)
        self.type = type_code(dtype)
        flags = x.flags
        if written and not flags.writeable:
            raise ValueError("weft: the array for the result is read-only: pass a copy, or give out=")
        # In a view of some fields of a record, the padding is the others, which Go would overwrite.
        if dtype != x.dtype or not (flags.c_contiguous and flags.aligned) or (written and dtype not in known):
            x = np.array(x, dtype, order="C")
        self.elements, self.address, self.count = x, _native.address_of(x), x.size

    def _take_tensor(self, x: "torch.Tensor") -> None:
        check_tensor(x)
        self.dtype = x.dtype
        self.type = type_code(self.dtype)
        # A subclass with a dispatch of its own may keep its elements anywhere.
        if type(x).__torch_dispatch__ is sys.modules["torch"].Tensor.__torch_dispatch__:
            tensor_types.add(type(x))
        if type(x) not in tensor_types or not x.is_contiguous() or x.is_conj() or x.is_neg():
            x, given = new_like(x, x.shape), x
            copy(x, given)
        self.elements, self.address, self.count = x, x.data_ptr(), x.numel()

    def write_back(self) -> None:
        if self.given is not None and self.given is not self.elements:
            copy(self.given, self.elements)


def buffers(src: object, dst: object) -> tuple[Buffer | None, Buffer | None]:
    """Takes a call's two arrays, of which either may be None."""
    b = None if dst is None else Buffer(dst, written=True)
    a = b if src is dst else None if src is None else Buffer(src, written=False)
    if a and b and a.type != b.type:
        raise TypeError(f"weft: the input is of {a.dtype} and the output of {b.dtype}: they must be the same")
    return a, b
