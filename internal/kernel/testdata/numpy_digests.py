"""Prints numpy_digests.tsv: averages and products, as NumPy and ml_dtypes compute them."""

import functools
import hashlib

import ml_dtypes
import numpy as np

N = 4096
FLOATS = ["float64", "float32", "float16", "bfloat16", "float8_e4m3", "float8_e4m3fn", "float8_e5m2"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def mix(x):
    x = x * 0x9E3779B97F4A7C15
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    return x ^ x >> 27


def source(dtype, s):
    """Takes turns between odd bit patterns, and values near the other sources', near 2 and near 0."""
    i, sign = np.arange(N, dtype=np.uint64), 1 << (8 * dtype.itemsize - 1)
    common, own = mix(i), mix(((s + 1) << 32) + i)
    near = own & (sign | (sign - 1) >> min(dtype.itemsize + 2, 6))
    bits = np.choose(np.arange(N) % 4, [own | 1, common ^ near, sign >> 1 ^ near, near])
    return bits.astype(f"u{dtype.itemsize}").view(dtype)


def reduced(dtype, op, count):
    sources = [source(dtype, s) for s in range(count)]
    if dtype.name in FLOATS[2:] and (op, count) != ("prod", 2):  # that is ml_dtypes' own product
        sources = [x.astype(np.float32) for x in sources]
    result = functools.reduce(np.add if op == "avg" else np.multiply, sources)
    return (result / count if op == "avg" else result).astype(dtype)


np.seterr(all="ignore")
print(f"# Printed by numpy_digests.py with NumPy {np.__version__} and ml_dtypes {ml_dtypes.__version__}.")
print("# A digest is the first 8 bytes of the SHA-256 of the result, with every NaN written as all ones.")
print("type\top\tsources\tdigest")
for name in FLOATS + INTEGERS:
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    for op in ("avg", "prod") if name in FLOATS else ("prod",):
        for count in (2, 3, 4, 7) if name in FLOATS else (2, 3):
            result = reduced(dtype, op, count)
            bits = result.view(f"u{dtype.itemsize}").copy()
            bits[result != result] = np.iinfo(bits.dtype).max
            print(name, op, count, hashlib.sha256(bits.tobytes()).hexdigest()[:16], sep="\t")
