"""Checks weft against NumPy and ml_dtypes, and writes ranks.npz for the tests: python ranks.py PATH/TO/weft"""

import functools
import json
import os
import subprocess
import sys
import tempfile

import ml_dtypes
import numpy as np

WEFT, OUT = os.path.abspath(sys.argv[1]), os.path.abspath(os.path.join(os.path.dirname(__file__), "ranks.npz"))
FLOATS = ["float64", "float32", "float16", "bfloat16", "float8_e4m3", "float8_e4m3fn", "float8_e5m2"]
INTEGERS = [sign + "int" + bits for sign in ("", "u") for bits in ("8", "16", "32", "64")]
OPS = dict(add=np.add, avg=np.add, prod=np.multiply, max=np.maximum, min=np.minimum)
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
OPS |= BITWISE
np.seterr(all="ignore")
rng, kept = np.random.default_rng(1), {}


def weft(*args):
    done = subprocess.run([WEFT, *map(str, args)], capture_output=True, text=True)
    assert done.returncode < 2, done.stderr
    return done.stdout


def bits(x):
    return x.view(f"u{x.itemsize}")


def flush(x):
    return np.where(abs(x) < ml_dtypes.finfo(x.dtype).smallest_normal, np.copysign(np.zeros_like(x), x), x)


def fold(op, ranks, out, step=lambda x: x):
    if out in INTEGERS:
        return functools.reduce(OPS[op], [r.astype(out) for r in ranks])
    wide = [step(r).astype("float64" if r.dtype == "float64" else "float32") for r in ranks]
    x = functools.reduce(lambda a, b: step(OPS[op](a, b)), wide)
    if op in ("max", "min"):  # NumPy leaves the order of the two zeros open.
        negative = (np.all if op == "max" else np.any)(np.signbit(wide), axis=0)
        x = np.where(x == 0, np.where(negative, -0.0, 0.0), x).astype(x.dtype)
    return step((x / x.dtype.type(len(ranks)) if op == "avg" else x).astype(out))


def vectors(t, op, ranks, n):
    weft("vectors", "--dtype", t, "--op", op, "--ranks", ranks, "--shape", n, "-o", ranks)
    inputs = [np.load(f"{ranks}/rank{r}.npy").view(t) for r in range(ranks)]
    theirs, ours = fold(op, inputs, t), np.load(f"{ranks}/expected.npy").view(t)
    assert np.all((bits(theirs) == bits(ours)) | (theirs != theirs) & (ours != ours)), (t, op, ranks)
    return inputs, theirs


def closeness(t, n, rtol, atol):
    """Returns pairs about the limit, and where they are not close."""
    want = (rng.standard_normal(n) * 30).astype(t)
    y = want.astype("float64")
    got = (y + rng.choice([-1, 1], n) * (atol + rtol * abs(y))).astype(t)
    got = (bits(got) + rng.integers(-1, 2, n).astype(bits(got).dtype)).view(t)
    far = np.flatnonzero(~np.isclose(got, want, rtol, atol, equal_nan=True))
    np.save("want.npy", want), np.save("got.npy", got)
    r = json.loads(weft("compare", "--expected", "want.npy", "got.npy", "--dtype", t, "--rtol", rtol, "--atol", atol, "--json", "--show", n))
    assert [d["index"][0] for d in r["first"] if r["wrong"]] == list(far), (t, rtol, atol)
    return want, got, far


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for t in FLOATS + INTEGERS:
        for op in OPS:
            if op not in (BITWISE if t in FLOATS else ["avg"]):
                vectors(t, op, 2, 20000), vectors(t, op, 7, 20000)
                kept[f"{t}-{op}"] = bits(vectors(t, op, 3, 48)[1])
    for t in FLOATS + ["int8", "int64"]:
        closeness(t, 5000, 0.3, 0), closeness(t, 5000, 1e-3, 1e-8), closeness(t, 5000, 0, 0.1)
        want, got, kept[f"{t}-far"] = closeness(t, 100, 0.1, 0.01)
        kept[f"{t}-want"], kept[f"{t}-got"] = bits(want), bits(got)
    for t, out in ("bfloat16", "float32"), ("float32", "bfloat16"), ("float16", "float8_e4m3fn"), ("float32", "float64"), ("int8", "int32"), ("int32", "float32"):
        kept[f"{t}-into-{out}"] = bits(fold("add", vectors(t, "add", 3, 48)[0], out))
    for t in "float32", "float16", "bfloat16":
        kept[f"{t}-ftz"] = bits(fold("add", vectors(t, "add", 3, 48)[0], t, flush))
    stack = rng.standard_normal((4, 3, 5)).astype("bfloat16")
    kept.update(axis0=stack, axis1=np.ascontiguousarray(stack.transpose(1, 0, 2)), axis2=np.asfortranarray(stack.transpose(1, 2, 0)), flat=stack.ravel())
    total = fold("add", stack, "bfloat16")
    kept.update(sum=total, kept=total[None], flatsum=total.ravel(), unrounded=fold("add", stack, "float32"), chained=functools.reduce(np.add, stack))
np.savez_compressed(OUT, **kept)
print(f"NumPy {np.__version__} and ml_dtypes {ml_dtypes.__version__} agree")
