"""Writes tensors.safetensors for the tests: for each type, three ranks' inputs and PyTorch's sum of them."""

import os

import torch
from safetensors.torch import save_file

torch.manual_seed(1)
tensors = {}
for name in ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]:
    dtype = getattr(torch, name)
    x = (torch.rand(3, 2, 4) * 40 - 20 * dtype.is_signed).to(dtype)
    if name == "float8_e4m3fn":
        x[:, 0, 0] = 448  # PyTorch saturates
    tensors[name], tensors[name + ".sum"] = x, x.double().sum(0).to(dtype)
save_file(tensors, os.path.join(os.path.dirname(__file__), "tensors.safetensors"), metadata={"torch": str(torch.__version__)})
