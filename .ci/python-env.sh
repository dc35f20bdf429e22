#!/usr/bin/env bash
# Prints the folder of a Python with PyTorch, mpi4py and the linters, which it installs once. Without micromamba it prints nothing.
set -euo pipefail
packages=(python=3.12 pytorch-cpu=2.13 numpy ml_dtypes mpi4py openmpi pytest pip setuptools ruff=0.16 mypy=1.20)
folder=${XDG_CACHE_HOME:-$HOME/.cache}/weft-ci-python

if [[ $(cat "$folder/packages" 2>/dev/null) != "${packages[*]}" ]]; then
	command -v micromamba >/dev/null || exit 0
	rm -rf "$folder"
	micromamba create -q -y -p "$folder" -c conda-forge "${packages[@]}" >&2
	echo "${packages[*]}" >"$folder/packages"
fi
echo "$folder"
