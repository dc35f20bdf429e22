"""Runs PyTorch's own distributed_test.py on three ranks, and prints each test's outcome.

    python pytorch_suite.py gloo|weft|weft-as-gloo [REGEXP]

With weft-as-gloo, the tests that ask for Gloo by name run on Weft too.
Gloo and PyTorch's stores listen on every interface, so run it in a network namespace.
"""

import multiprocessing
import os
import re
import sys
import types
import unittest


class WeftAsGloo(str):
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return other in ("weft", "gloo")


def load(backend: str) -> type[unittest.TestCase]:
    os.environ.update(BACKEND=backend.removeprefix("weft-as-"), WORLD_SIZE="3", OMP_NUM_THREADS="1")
    stand_in = types.ModuleType("expecttest")  # which these tests import, but do not use
    stand_in.__dict__["TestCase"] = unittest.TestCase
    sys.modules.setdefault("expecttest", stand_in)

    from torch.testing._internal.common_distributed import DistTestCases

    import weft.torch  # noqa: F401

    for feature in "plugin", "ddp", "subgroup":
        DistTestCases.backend_feature[feature].add("weft")

    from torch.testing._internal.distributed import distributed_test

    if backend == "weft-as-gloo":
        distributed_test.BACKEND = WeftAsGloo("weft")

    class Suite(distributed_test.TestDistBackend, distributed_test.DistributedTest._DistTestBase):
        def setUp(self) -> None:
            super().setUp()
            self._start_processes(multiprocessing.get_context("fork").Process)  # to spawn is to import it all again

    return Suite


def outcome(test: unittest.TestCase) -> str:
    result = unittest.TestResult()
    test.run(result)
    for _, report in result.errors + result.failures:
        print(report, file=sys.stderr)
    if not result.wasSuccessful():
        return "failed"
    return f"skipped\t{' '.join(result.skipped[0][1].split())}" if result.skipped else "passed"


def main(backend: str, pattern: str = "") -> None:
    suite = load(backend)
    failed = False
    for name in unittest.defaultTestLoader.getTestCaseNames(suite):
        if re.search(pattern, name):
            print(name, got := outcome(suite(name)), sep="\t", flush=True)
            failed |= got == "failed"
    sys.exit(failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
