/* One page of rank 0's goes from rank to rank, and any other rank may die between any two steps (pool.go and pool_holders.go).
 *
 * Rank 0 never takes it back while a live rank may read or write it, nor frees it twice. A payload's buffer is a page whose sender
 * has done writing before it names the receiver.
 */

#define RANKS 3
#define NOBODY RANKS

byte reader = NOBODY, writer = NOBODY /* one word */
bit returned = true, sent[RANKS], uses[RANKS], dead[RANKS + 1]

inline giveBack() {
	atomic { reader = NOBODY; writer = NOBODY; uses[me] = false }
	atomic { assert(!returned); returned = true }
}

inline send() {
	if :: to = (me + 1) % RANKS :: to = (me + 2) % RANKS fi
#ifdef FAULT_ONE_HOLDER
	atomic { reader = to; writer = NOBODY }
#else
	atomic { reader = to; writer = me }
#endif
	atomic { sent[to] = true; uses[to] = true; uses[me] = false } /* the last frame */
#ifdef FAULT_LEAVE_BY_STORE
	atomic { reader = to; writer = NOBODY; to = 0 }
#else
	atomic { writer = (reader == to && writer == me -> NOBODY : writer); to = 0 }
#endif
}

inline reclaim() {
#ifdef FAULT_HOLDERS_BEFORE_LOSSES
	atomic { r = reader; w = writer }
	gone = dead[1] << 1 | dead[2] << 2
#else
	gone = dead[1] << 1 | dead[2] << 2
	atomic { r = reader; w = writer }
#endif
	if
	:: gone >> r & 1 && (w == NOBODY || gone >> w & 1) ->
		assert(!uses[0] && (!uses[1] || dead[1]) && (!uses[2] || dead[2]))
		giveBack()
	:: else
	fi
	atomic { gone = 0; r = 0; w = 0 }
}

active [RANKS] proctype rank() {
	byte me = _pid, to, gone, r, w
end:
	do
	:: atomic { me == 0 && returned -> returned = false; uses[me] = true }
		send()
	:: atomic { sent[me] -> sent[me] = false }
		if :: send() :: giveBack() fi
	:: me == 0 -> reclaim()
	od unless { dead[me] }
}

active proctype kill() {
end:
	do
	:: dead[1] = true
	:: dead[2] = true
	od
}
