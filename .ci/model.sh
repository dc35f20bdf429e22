#!/usr/bin/env bash
# Checks every interleaving of the models of shared memory's handshakes, and that each fault planted in them is caught.
# Needs spin and a C compiler. With the argument "long" it checks larger cases instead, in a few minutes.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
list=${1:-short} optimise=-O0 # compiling takes longer than a short search
[[ $list == short ]] || optimise=-O2
export work optimise models=$PWD/internal/transport/shm/model

# check holds|hangs|asserts MODEL MACRO...
check() {
	local want=$1 model=$2 got=unknown
	shift 2
	cd "$(mktemp -d -p "$work")"
	cp "$models"/*.pml .
	if { spin "${@/#/-D}" -a "$model.pml" && cc "$optimise" -w -DSAFETY -DNOFAIR -DMEMLIM=4000 -o pan pan.c && ./pan -n -m1000000 -w22; } >log 2>&1; then
		if grep -q '^pan:1: invalid end state' log; then
			got=hangs
		elif grep -q '^pan:1: assertion violated' log && ! grep -q 'invalid array index' log; then
			got=asserts
		elif grep -q 'errors: 0$' log && ! grep -Eq 'too small|not completed|MEMLIM|out of memory' log; then
			got=holds
		fi
	fi
	printf '%-8s%10s states  %s\n' "$got" "$(awk '/states, stored/ { print $1 }' log)" "$model $*"
	[[ $got == "$want" ]] || { echo "want: $want" && cat log && return 1; }
}
export -f check

short() {
	cat <<-END
		holds exchange
		holds exchange DOORBELL
		holds lend
		holds touching
		holds touching PROCESSES
		holds counter RANKS=3 ROUNDS=2
		holds counter RANKS=3 ROUNDS=1 TROUBLE DOORBELL
		holds tree RANKS=3 SPAN=1 ROUNDS=2
		holds tree RANKS=2 SPAN=1 ROUNDS=3 TROUBLE DOORBELL
		holds tree RANKS=3 SPAN=2 ROUNDS=2 DOORBELL
		holds tree RANKS=3 SPAN=2 ROUNDS=1 TROUBLE
		holds listen REQUESTS=2 TROUBLE
		holds listen REQUESTS=2 TROUBLE DOORBELL
		holds message MESSAGES=2
		holds message MESSAGES=2 KILL
		holds pool
		hangs listen REQUESTS=2 FAULT_WAKE_BEFORE_PUT
		hangs listen REQUESTS=2 FAULT_NO_LOOK_BEFORE_SLEEP
		hangs listen REQUESTS=2 FAULT_NO_LOOK_AFTER_MUTE
		hangs listen REQUESTS=2 FAULT_NO_SUCCESSOR
		hangs message MESSAGES=2 FAULT_NO_ANNOUNCEMENT
		asserts message MESSAGES=2 KILL FAULT_PUBLISH_FIRST
		asserts message MESSAGES=2 KILL FAULT_NO_LAST_LOOK
		asserts pool FAULT_ONE_HOLDER
		asserts pool FAULT_LEAVE_BY_STORE
		asserts pool FAULT_HOLDERS_BEFORE_LOSSES
		hangs exchange FAULT_NO_FENCE
		hangs exchange FAULT_NO_SECOND_LOOK DOORBELL
		hangs exchange FAULT_FUTEX_IGNORES_WORD
		hangs exchange FAULT_NO_SECOND_ANNOUNCEMENT DOORBELL
		asserts exchange FAULT_SEQUENCE_FIRST
		asserts lend FAULT_POST_BEFORE_SERVING
		asserts lend FAULT_NO_OUTWAITING
		asserts touching FAULT_LOOK_BEFORE_TOUCHING
		asserts touching FAULT_LOOK_BEFORE_TOUCHING PROCESSES
		asserts touching FAULT_NO_OUTWAITING
		asserts touching FAULT_NO_CONFIRMATION PROCESSES
		hangs counter RANKS=3 ROUNDS=2 FAULT_WAKE_BEFORE_RELEASE
		asserts counter RANKS=3 ROUNDS=1 FAULT_NO_LAST_LOOK
		hangs tree RANKS=3 SPAN=2 ROUNDS=1 TROUBLE FAULT_ABORT_WAKES_NOBODY
		hangs tree RANKS=3 SPAN=2 ROUNDS=2 FAULT_RELEASE_WAKES_NOBODY
		hangs tree RANKS=2 SPAN=1 ROUNDS=3 FAULT_ONE_REPORT
		asserts tree RANKS=3 SPAN=2 ROUNDS=1 FAULT_NO_LOOK_PAST_PARENT
		asserts tree RANKS=3 SPAN=2 ROUNDS=1 TROUBLE FAULT_DISAGREEMENT_NOT_RELAYED
	END
}

long() {
	cat <<-END
		holds counter RANKS=3 ROUNDS=2 TROUBLE DOORBELL
		holds tree RANKS=3 SPAN=1 ROUNDS=2 DOORBELL
		holds tree RANKS=3 SPAN=2 ROUNDS=3 TROUBLE
		holds tree RANKS=3 SPAN=2 ROUNDS=2 TROUBLE DOORBELL
		holds tree RANKS=4 SPAN=2 ROUNDS=1
		holds listen REQUESTS=3
		holds message MESSAGES=3
	END
}

[[ $list == short || $list == long ]] || { echo "usage: $0 [long]" >&2 && exit 2; }
"$list" | xargs -L 1 -P "$(nproc)" bash -c 'check "$@"' check
