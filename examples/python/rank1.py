"""The Python rank of main.go, which starts it."""

import sys

import numpy as np

import weft

SAMPLE = np.dtype([("x", np.float32), ("y", np.float64)], align=True)

with weft.join(sys.argv[1], 1, 2) as comm:
    samples, _ = comm.recv(SAMPLE, source=0)
    x, y = samples["x"], samples["y"]
    line = np.zeros(2)
    for _step in range(200):
        miss = line[0] * x + line[1] - y
        gradient = np.array([np.mean(miss * x), np.mean(miss)])
        line -= comm.all_reduce(gradient, op="avg") / 2
    comm.barrier()
    print(f"Python: y = {line[0]:.3f} x + {line[1]:.3f}")
