"""Builds the extension, and beside it the Go library that it loads and the weft command."""

import os
import shutil
import sys
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parents[2]


class BuildWithGo(build_ext):
    def run(self) -> None:
        if sys.platform != "linux":
            sys.exit("weft needs Linux")
        if not (ROOT / "go.mod").exists():
            sys.exit("weft must be built in its repository: use pip wheel or pip install on bindings/python")
        if not shutil.which("go"):
            sys.exit("building weft needs Go 1.26 on the PATH; installing a built wheel does not")
        super().run()
        package = Path(self.get_ext_fullpath("weft._native")).resolve().parent
        os.environ.update(CGO_ENABLED="1", GOWORK="off")
        build = ["go", "-C", str(ROOT), "build", "-buildvcs=false", "-trimpath", "-ldflags=-s", "-tags=libweft_comm"]
        self.spawn([*build, "-buildmode=c-shared", "-o", str(package / "libweft_comm_go.so"), "./bindings/c"])
        self.spawn([*build, "-buildmode=pie", "-o", str(package / "bin/weft"), "./cmd/weft"])
        (package / "libweft_comm_go.h").unlink(missing_ok=True)
        shutil.copy(ROOT / "LICENSE", package)


setup(
    ext_modules=[
        Extension(
            "weft._native",
            sources=["native.c"],
            include_dirs=[str(ROOT / "bindings/c"), str(ROOT / "native"), numpy.get_include()],
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            py_limited_api=True,
            libraries=["dl", "pthread"],
            # The second keeps it from using the symbols of a libweft_comm in the same process.
            extra_link_args=["-Wl,-z,nodelete", "-Wl,-Bsymbolic"],
        )
    ],
    cmdclass={"build_ext": BuildWithGo},
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"force": True}},
)
