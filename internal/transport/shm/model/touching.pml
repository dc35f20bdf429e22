/* Ranks work on the buffers of one that may give up at any time, and then at once uses them for something else (failure.go).
 *
 * None returns nil after reading what the owner has taken back. Goroutines do not even touch it; with PROCESSES they may.
 */

#define PEERS 2
#define CHUNKS 2

bit failed, takenBack
bit touching[PEERS]

active [PEERS] proctype peer() {
	byte chunk
	bool spoiled

	for (chunk : 1 .. CHUNKS) {
#ifdef FAULT_LOOK_BEFORE_TOUCHING
		if
		:: failed -> goto error
		:: else
		fi
		touching[_pid] = 1
#else
		touching[_pid] = 1
		if
		:: failed -> touching[_pid] = 0; goto error
		:: else
		fi
#endif
		spoiled = spoiled || takenBack
#ifndef PROCESSES
		assert(!spoiled)
#endif
		touching[_pid] = 0
#ifndef FAULT_NO_CONFIRMATION
		if
		:: failed -> goto error
		:: else
		fi
#endif
	}
	assert(!spoiled) /* it returns nil */
error:
}

active proctype owner() {
	byte other

	failed = 1
#if !defined(PROCESSES) && !defined(FAULT_NO_OUTWAITING)
	for (other : 0 .. PEERS - 1) {
		!touching[other]
	}
#endif
	takenBack = 1
}
