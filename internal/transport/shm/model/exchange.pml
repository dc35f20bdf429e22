/* Two ranks exchange again and again (exchange.go, post.go).
 * A one-way exchange has the same two posts, one of them empty.
 *
 * Plain stores, and the release of a post's sequence, wait in a first-in first-out store buffer while later loads go ahead,
 * as on x86. An atomic operation drains the buffer first. No wake-up is lost, and each rank reads its own round's data.
 */

#define RANKS 2
#define ROUNDS 3
#include "wait.pml"

#define POST(rank) (2 * (rank) + round % 2)
#define SEQUENCE(rank) (2 * POST(rank))
#define PAYLOAD(rank) (2 * POST(rank) + 1)
#define peer (1 - me)
#define arrived (memory[SEQUENCE(peer)] == round)
#define drain() empty(buffer[me])

byte memory[4 * RANKS]
chan buffer[RANKS] = [2] of { byte, byte }

active [RANKS] proctype cache() {
	byte at, value
end:
	do
	:: d_step { buffer[_pid] ? at, value; memory[at] = value; at = 0; value = 0 }
	od
}

active [RANKS] proctype rank() {
	byte me = _pid - RANKS, round
	bool announced, verdict

	for (round : 1 .. ROUNDS) {
#ifdef FAULT_SEQUENCE_FIRST
		buffer[me] ! SEQUENCE(me), round
		buffer[me] ! PAYLOAD(me), round
#else
		buffer[me] ! PAYLOAD(me), round
		buffer[me] ! SEQUENCE(me), round
#endif
		if
		:: arrived -> goto consume /* a rank that finds its partner's post, and so has not yet looked at sleeping */
		:: skip                    /* one that does not, or that has more to send */
		fi
		drain()
		wake(peer)
		do
		:: arrived -> break
		:: else -> pause(false)
		od
		progressed()
consume:
		assert(memory[PAYLOAD(peer)] == round)
#ifndef FAULT_NO_FENCE
		drain() /* by adding to acks */
#endif
		wake(peer)
	}
}
