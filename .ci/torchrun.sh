#!/usr/bin/env bash
# JoinEnv under the real torchrun: jobs that have one --master-port do not meet.
# Needs micromamba, to install PyTorch once, and iproute2 and util-linux.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
isolate=(unshare --net --pid --mount-proc --kill-child)

# torchrun listens on every interface, so the checks run in namespaces, whose end also ends the orphans.
if [[ $$ != 1 ]]; then
	((EUID == 0)) || isolate+=(--map-root-user)
	if ! "${isolate[@]}" true 2>/dev/null; then
		echo "SKIPPED: the jobs under torchrun, which need network namespaces"
		exit 0
	fi
	python=$(bash .ci/python-env.sh)
	if [[ ! $python ]]; then
		echo "SKIPPED: the jobs under torchrun, which need micromamba to install it"
		exit 0
	fi
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	go build -o "$work/sum" ./internal/jobenv/testdata/sum
	TMPDIR=$work timeout --signal=KILL 300 "${isolate[@]}" "$BASH" "$0" "$python"
	exit
fi

cd "$TMPDIR"
ip link set lo up
export OMP_NUM_THREADS=1

# Rank R of the job with the term T makes T.R.ready, waits for T.R.go, and writes its sum to T.R.sum.
worker='touch $0.$RANK.ready; until [ -e $0.$RANK.go ]; do sleep 0.02; done; ./sum $0 >$0.$RANK.out; mv $0.$RANK.out $0.$RANK.sum'
torchrun=("$1/bin/torchrun" --nproc-per-node 2 --master-port 29500 --no-python)

await() {
	local file deadline=$((SECONDS + 90))
	for file; do
		until [[ -e $file ]]; do
			if ((SECONDS > deadline)); then
				cat log
				echo "no rank made $file" >&2
				return 1
			fi
			sleep 0.02
		done
	done
}

# orphans TERM [OPTION...] starts a job and kills its agent.
orphans() {
	"${torchrun[@]}" "${@:2}" sh -c "$worker" "$1" >>log 2>&1 &
	await "$1".{0,1}.ready
	kill -KILL $!
	wait $! 2>/dev/null || true
}

# stay_apart TERM TERM lets one rank of each job join first, so that the two would make a group.
stay_apart() {
	await {"$1","$2"}.{0,1}.ready
	touch "$1.0.go" "$2.1.go"
	sleep 0.5
	touch "$1.1.go" "$2.0.go"
	await {"$1","$2"}.{0,1}.sum
	diff <(cat {"$1","$2"}.{0,1}.sum) <(printf '%s\n' $(($1 * 2)){,} $(($2 * 2)){,})
}

echo "-- a killed agent's workers, and the next job on its port"
orphans 1
"${torchrun[@]}" sh -c "$worker" 100 >>log 2>&1 &
stay_apart 1 100
wait $!

echo "-- two containers that share WEFT_DIR, with no log folders"
# PyTorch's OpenMP names a file in /dev/shm after its pid, which the two have in common.
for term in 2 200; do
	WEFT_DIR=$PWD "${isolate[@]}" sh -c 'mount -t tmpfs tmpfs /dev/shm && ip link set lo up && exec "$@"' sh \
		"${torchrun[@]}" --log-dir /dev/null sh -c "$worker" $term >>log 2>&1 &
done
stay_apart 2 200
wait

echo "-- a killed agent's workers, with no log folder"
orphans 3 --log-dir /dev/null
touch 3.{0,1}.go
await 3.{0,1}.sum
for rank in 0 1; do
	grep "the process that started this rank has exited" 3.$rank.sum
done
