/* Two goroutines exchange by lending their buffers (exchange_direct.go), and either may give up while it waits.
 *
 * No wake-up is lost. A rank that returns nil has had its work done once: by the partner, or not yet if the posts crossed.
 * Nobody works on buffers that their owner has taken back.
 */

#define RANKS 2
#define ROUNDS 3
#define DOORBELL
#include "wait.pml"

#define POST(rank) (2 * (rank) + round % 2)
#define peer (1 - me)
#define arrived (sequence[POST(peer)] == round)

byte sequence[2 * RANKS], work[ROUNDS + 1]
bit served[2 * RANKS], touching[RANKS], takenBack[RANKS], failed

inline post(serving) {
	served[POST(me)] = serving
	sequence[POST(me)] = round
	wake(peer)
}

active [RANKS] proctype rank() {
	byte me = _pid, round
	bool announced, verdict

	for (round : 1 .. ROUNDS) {
		if
		:: arrived ->
#ifdef FAULT_POST_BEFORE_SERVING
			post(1)
#endif
			touching[me] = 1
			if
			:: failed -> goto giveUp
			:: else
			fi
			assert(!takenBack[peer])
			work[round]++
			touching[me] = 0
			if
			:: failed -> goto giveUp
			:: else
			fi
			post(1)
		:: else ->
			post(0)
			do
			:: arrived -> break
			:: else ->
				if
				:: verdict -> goto giveUp
				:: !verdict -> pause(failed)
				:: goto giveUp /* its context has ended */
				fi
			od
			progressed()
			assert(work[round] == served[POST(peer)])
		fi
	}
	goto done
giveUp:
	failed = 1
	wake(peer)
	touching[me] = 0
#ifndef FAULT_NO_OUTWAITING
	!touching[peer]
#endif
	takenBack[me] = 1
done:
}
