#!/usr/bin/env bash
# The Python package: its linters, both ways to install it, its tests on the installed wheel, and its comparison.
# Needs micromamba, to install PyTorch once, and git.
set -Eeuo pipefail

python=$(bash .ci/python-env.sh)
if [[ ! $python ]]; then
	echo "SKIPPED: the Python package, which needs micromamba to install its tools"
	exit 0
fi
checkout=$PWD
work=$(mktemp -d)
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
trap 'rm -rf "$work"' EXIT
export PYTHONDONTWRITEBYTECODE=1 PIP_NO_INDEX=1 PIP_QUIET=1 PIP_NO_CACHE_DIR=1

"$python/bin/ruff" check --no-cache .
"$python/bin/ruff" format --no-cache --check .
"$python/bin/mypy" --cache-dir "$python/mypy-cache" >"$work/mypy" 2>&1 &
mypy=$!

bash .ci/snapshot.sh "$work/origin"
cd "$work"

# installed NAME REQUIREMENT makes an environment, and checks that it runs two ranks with no Go on the PATH.
installed() {
	"$python/bin/python" -m venv --system-site-packages --without-pip "$1"
	"$1/bin/python" -m pip install --no-build-isolation "$2"
	PATH=$work/$1/bin weft launch -n 2 -- python -c '
import numpy, weft
with weft.join() as comm:
    weft.testing.assert_reduced(comm.all_reduce(numpy.ones(3)), numpy.ones((2, 3)))'
}

echo "-- pip install from a git URL"
installed from-git "git+file://$work/origin#subdirectory=bindings/python"

echo "-- pip install from a wheel"
CFLAGS="-Wall -Wextra -Werror" "$python/bin/python" -m pip wheel --no-build-isolation --no-deps origin/bindings/python
PATH=$work/nothing installed from-wheel weft-*-cp311-abi3-*.whl

wait $mypy || { cat mypy && false; }
from-wheel/bin/python -m pytest -q -rs -p no:cacheprovider "$checkout/bindings/python"

# The comparison checks its results; its times mean nothing here.
if unshare --map-root-user --net true 2>/dev/null; then
	from-wheel/bin/python "$checkout/bench/peers/python/compare.py" --jobs 1 --rounds 1 --sizes 32 65536 >/dev/null
else
	echo "SKIPPED: the comparison with mpi4py and Gloo, which needs a network namespace"
fi
