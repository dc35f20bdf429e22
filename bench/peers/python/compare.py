"""Times the in-place all-reduce step from Go, C, NumPy and torch.distributed, beside mpi4py and Gloo.

Run it with a Python that has weft, PyTorch and mpi4py on Open MPI. It needs Linux, AVX2, Go and CMake, and prints
Markdown. The step and the rounds are those of ../exchange.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]

Times = dict[str, float]


class Sample(TypedDict):
    size: int
    handshakes: list[float]
    ns: Times


NANOSECONDS: dict[str, Callable[[Times], float]] = {
    "A step from Go, ns": lambda t: t["go"],
    "From C to a bare cgo export, ns more": lambda t: t["bare"] - t["go"],
    "From C, ns more": lambda t: t["c"] - t["go"],
    "On a NumPy array, ns more": lambda t: t["numpy"] - t["go"],
    "On a tensor, ns more": lambda t: t["tensor"] - t["go"],
    "Through torch.distributed, ns more": lambda t: t["backend"] - t["go"],
}
RATIOS: dict[str, Callable[[Times], float]] = {
    "NumPy, times mpi4py's `Allreduce`": lambda t: t["allreduce"] / t["numpy"],
    "The same, or its `Sendrecv` + `Reduce_local` if faster": lambda t: min(t["allreduce"], t["sendrecv"]) / t["numpy"],
    "torch.distributed, times Gloo": lambda t: t["gloo"] / t["backend"],
}


def build(folder: Path) -> None:
    def run(*command: str | Path) -> None:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    cmake, library = folder / "cmake", folder / "cmake/bindings/c"
    run("cmake", "-S", ROOT, "-B", cmake, "-DWEFT_BUILD_TESTS=OFF")
    run("cmake", "--build", cmake, "--target", "weft_comm")
    run("go", "-C", HERE, "build", "-trimpath", "-buildmode=c-shared", "-o", folder / "gorank.so", "./gorank")
    flags = [f"-I{sysconfig.get_path('include')}", f"-I{cmake}/include", f"-L{library}", f"-Wl,-rpath,{library}"]
    run("cc", "-O2", "-Wall", "-shared", "-fPIC", HERE / "steps.c", *flags, "-lweft_comm", "-o", folder / "steps.so")


def job(folder: Path, rounds: int, sizes: list[int]) -> list[Sample]:
    """Runs in a network namespace, since mpirun and Gloo listen on every interface."""
    (folder / "handshake").write_bytes(bytes(4096))
    (folder / "store").unlink(missing_ok=True)
    isolate = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    mpirun = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "--oversubscribe", "-n", "2"]
    path = os.pathsep.join([f"{sys.prefix}/bin", f"{sys.base_prefix}/bin", os.environ["PATH"], "/usr/sbin", "/sbin"])
    subprocess.run(
        [*isolate, *mpirun, sys.executable, "-m", "mpi4py", HERE / "rank.py", str(rounds), *map(str, sizes)],
        cwd=folder,
        env=os.environ | {"PATH": path, "GLOO_SOCKET_IFNAME": "lo", "OMPI_MCA_mpi_yield_when_idle": "0"},
        check=True,
    )
    samples: list[Sample] = json.loads((folder / "samples.json").read_text())
    return samples


def size_name(size: int) -> str:
    return next(
        f"{size // unit} {name}" for unit, name in [(1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")] if size % unit == 0
    )


def print_table(title: str, samples: list[Sample], sizes: list[int]) -> None:
    def row(*cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|")

    def medians(figure: Callable[[Times], float]) -> list[float]:
        return [statistics.median(map(figure, times)) if times else math.nan for times in rounds]

    rounds = [[sample["ns"] for sample in samples if sample["size"] == size] for size in sizes]
    handshake = statistics.median(sample["handshakes"][0] for sample in samples)
    row(f"{title}, with handshakes of {handshake:.0f} ns", *map(size_name, sizes), "Geometric mean")
    row("---", *["--:"] * (len(sizes) + 1))
    row("Rounds", *map(len, rounds), "")
    for name, figure in NANOSECONDS.items():
        row(name, *(f"{ns:,.0f}" for ns in medians(figure)), "")
    for name, figure in RATIOS.items():
        ratios = medians(figure)
        row(name, *(f"{ratio:.3g}" for ratio in [*ratios, math.prod(ratios) ** (1 / len(ratios))]))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[32, 512, 4 << 10, 64 << 10, 1 << 20, 16 << 20])
    parser.add_argument("--rounds", type=int, default=7, help="of each size in each job")
    parser.add_argument("--jobs", type=int, default=3)
    parser.add_argument("--far", type=float, default=200, help="handshake ns from which cores count as far")
    args = parser.parse_args()
    if any(size <= 0 or size % 32 for size in args.sizes) or min(args.rounds, args.jobs) < 1:
        parser.error("sizes are multiples of 32 bytes, and rounds and jobs at least 1")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("the comparison needs two CPUs")
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))
        samples = [sample for _ in range(args.jobs) for sample in job(Path(folder), args.rounds, args.sizes)]
    near = [sample for sample in samples if max(sample["handshakes"]) < args.far]
    far = [sample for sample in samples if min(sample["handshakes"]) >= args.far]
    for title, kept in ("Near", near), ("Far", far):
        if kept:
            print_table(title, kept, args.sizes)
    print(f"Left out: {len(samples) - len(near) - len(far)} rounds in which the cores were moved.")


if __name__ == "__main__":
    main()
