"""Adds to numpy.npz the bitwise results of its integer arrays, where it lacks them."""

import io
import pathlib
import zipfile

import numpy as np

OPS: dict[str, np.ufunc] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
INTEGERS: list[str] = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]

with zipfile.ZipFile(pathlib.Path(__file__).with_name("numpy.npz"), "a") as archive:
    for t in INTEGERS:
        a, b = (np.load(io.BytesIO(archive.read(f"{t}-{operand}.npy"))) for operand in "ab")
        for op, function in OPS.items():
            if (name := f"{t}-{op}.npy") not in archive.namelist():
                file = io.BytesIO()
                np.save(file, np.ascontiguousarray(function(a, b)))
                archive.writestr(zipfile.ZipInfo(name), file.getvalue(), zipfile.ZIP_DEFLATED)
