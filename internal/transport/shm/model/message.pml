/* Messages between two ranks (package message's send.go, recv.go and lost.go, and wire.go's Put and Get).
 *
 * MESSAGES goroutines, two or three, each send one. The first is longer than the budget, and the others have one chunk. The receiver
 * takes them in any order. With KILL the sender's process may die between any two steps. A wait is a guard here: listen.pml has the waking.
 */

#define BUDGET 1
#define WINDOW 1
#define chunks(m) (m == 0 -> 2 : 1)
#define SLOTS 7 /* an announcement for each message, and the chunks */

/* The channel. A frame says which message it is of, plus one, and which chunk it holds, from one; an announcement holds none. */
byte first[SLOTS], rest[SLOTS]
byte written, taken
bit dead

/* The sender. Credit and Grant frames reach these words directly. */
byte used, limit[MESSAGES]
bit locked, returnedNil[MESSAGES]

/* The receiver. */
byte arrived[MESSAGES]
bit known[MESSAGES], received[MESSAGES], lost

inline put(chunk) {
	atomic { !locked -> locked = true }
#ifdef FAULT_PUBLISH_FIRST
	first[written] = m + 1
	rest[written] = chunk
#else
	rest[written] = chunk
	first[written] = m + 1
#endif
	atomic { written++; locked = false; begun = true }
}

active [MESSAGES] proctype send() {
	byte m = _pid, sent
	bit paid, begun
	do
	:: atomic { !paid && limit[m] <= sent && sent < chunks(m) && used + chunks(m) - sent <= BUDGET -> used = used + chunks(m) - sent; paid = true }
	:: atomic { sent < chunks(m) && (paid || limit[m] > sent) -> used = used + !paid; sent++ }
		put(sent)
#ifndef FAULT_NO_ANNOUNCEMENT
	:: !begun && !paid && used + chunks(m) > BUDGET -> put(0)
#endif
	:: sent == chunks(m) -> returnedNil[m] = true; break
	od unless { dead }
}

#ifdef KILL
#define MAY_DIE true
active proctype kill() { dead = true }
#else
#define MAY_DIE false
#endif

inline takeIn() {
	d_step {
		i = first[taken] - 1
		known[i] = true
		if
		:: rest[taken] > 0 -> arrived[i]++; assert(rest[taken] == arrived[i])
		:: else -> assert(arrived[i] == 0)
		fi
		taken++
		i = 0
		assert(used <= BUDGET + WINDOW)
	}
}

#define frameWaits (taken < SLOTS && first[taken] != 0)

active proctype recv() {
	byte m, copied, i, count
	do
	:: count == MESSAGES -> break
	:: else ->
		atomic { if :: !received[0] -> m = 0 :: !received[1] -> m = 1 :: !received[MESSAGES - 1] -> m = MESSAGES - 1 fi; copied = 0 }
		do
		:: atomic { known[m] && copied < chunks(m) && limit[m] < copied + WINDOW -> limit[m] = copied + WINDOW }
		:: atomic { copied < arrived[m] -> copied++; used-- }
		:: copied == chunks(m) -> break
		:: copied == arrived[m] && copied < chunks(m) && !lost && frameWaits -> takeIn()
		:: copied == arrived[m] && copied < chunks(m) && !lost && !frameWaits && MAY_DIE ->
			if
			:: dead ->
#ifndef FAULT_NO_LAST_LOOK
				do
				:: frameWaits -> takeIn()
				:: else -> break
				od
#endif
				lost = true
			:: else
			fi
		:: copied == arrived[m] && copied < chunks(m) && lost -> assert(!returnedNil[m]); break
		od
		atomic { received[m] = true; count++ }
	od
}
