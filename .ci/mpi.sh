#!/usr/bin/env bash
# Package mpi and JoinEnv under Open MPI and MPICH, on one host and on two that are network namespaces.
# Needs libopenmpi-dev, openmpi-bin, libmpich-dev, mpich, pkg-config and iproute2.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

job() { timeout --kill-after=5 180 .ci/mpirun-isolated "$@"; }

# shows COUNT PATTERN: so many lines of the last job's output match.
shows() {
	if [[ $(grep -c -- "$2" "$work/output") != "$1" ]]; then
		cat "$work/output"
		echo "want $1 lines with: $2" >&2
		return 1
	fi
}

# fails ARGUMENT...: the job ends, by itself, with a failure.
fails() {
	local code=0 started=$SECONDS
	job "$@" >"$work/output" 2>&1 || code=$?
	if ((code == 0 || SECONDS - started > 60)); then
		cat "$work/output"
		echo "want a prompt failure, got exit code $code after $((SECONDS - started)) s: $*" >&2
		return 1
	fi
}

clang-format --dry-run --Werror mpi/internal/libmpi/*.[ch] mpi/testdata/*.c
go test -tags mpi ./mpi/...
go build -o "$work/train" ./examples/train
for library in openmpi mpich; do
	go test -c -tags "mpi,$library" -o "$work/$library.test" ./mpi
	go build -tags "mpi,$library" -o "$work/$library/" ./examples/train ./mpi/internal/versus
done

code=0
job openmpi 1 true || code=$?
if ((code == 77)); then
	echo "SKIPPED: the jobs under mpirun, which need network namespaces"
	exit 0
fi
((code == 0))

huge=(-huge)
if (($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) < 6 << 20)); then
	echo "SKIPPED: calls of more than 2 GiB, which need 6 GiB of memory"
	huge=()
fi

trained="4 ranks, 100 steps: .* of one rank's"
for library in openmpi mpich; do
	echo "-- $library, one host"
	job $library 1 "$work/$library.test" -test.skip Stalls # package multihost runs those for one host
	job $library 1 "$work/train" -on env >"$work/output"
	shows 1 "$trained"

	echo "-- $library, two hosts"
	job $library 2 "$work/$library.test" -link wire "${huge[@]}"
	job $library 2 "$work/$library/train" -on mpi >"$work/output"
	shows 1 "$trained"
	fails $library 2 "$work/$library.test" -test.run TheJobEnds -last-rank dies
	fails $library 2 "$work/$library.test" -test.run TheJobEnds -last-rank freezes
	shows 3 "stopped waiting"

	echo "-- $library, a message that arrives long after its send is done"
	"mpicc.$library" -shared -fPIC -o "$work/late.so" mpi/testdata/late_send.c
	job $library 2 env LD_PRELOAD="$work/late.so" "$work/$library.test" -test.run NobodyReceives -late >"$work/output" 2>&1 || true
	shows 4 "^PASS"
	shows 1 "held back a message"
	shows 4 "finalizing with 0 messages held back"
done

echo "-- MPICH's -pmi-port"
job mpich 1 -pmi-port "$work/train" -on env >"$work/output"
shows 1 "$trained"
for hosts in 1 2; do
	job mpich $hosts -pmi-port "$work/mpich.test" -test.run JoinEnv
done

echo "-- under a model of an RDMA registration cache"
mpicc.openmpi -shared -fPIC -w -o "$work/cache.so" ../shared/cases/registration-cache.c
for library in openmpi openmpi-ucx; do
	job $library 2 env LD_PRELOAD="$work/cache.so" "$work/openmpi.test" -test.run Pinned -pinning >"$work/output" 2>&1 || true
	shows 4 "^PASS"
	shows 4 "STALE" # each rank's proof that the cache can go stale
done

echo "-- the wrong MPI's mpirun"
fails openmpi 1 "$work/mpich/train" -on mpi
grep -m 1 "MPI sees only this one" "$work/output"
fails mpich 1 -pmi-port "$work/openmpi/train" -on mpi
grep -m 1 "MPI sees only this one" "$work/output"

echo "-- beside MPI_Allreduce: the results are checked, and the times mean nothing here"
job openmpi 2 "$work/openmpi/versus" -rounds 1
