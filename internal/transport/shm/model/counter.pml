/* The barrier of ranks that share CPUs (counter.go). */

#include "group.pml"

byte arrived, released, result
byte staged[RANKS]
bit signature[RANKS]

#define LOCALS bool last

inline barrier() {
	atomic { signature[me] = SIGNATURE(me); staged[me] = round }
	atomic { arrived++; last = arrived == round * RANKS }
	if
	:: last ->
		atomic {
			for (other : 0 .. RANKS - 1) {
				differs = differs || signature[other] != signature[0]
				sum = sum + staged[other]
			}
			other = 0
			last = false
		}
		if
		:: differs -> goto abort
		:: else
		fi
#ifdef FAULT_WAKE_BEFORE_RELEASE
		result = sum; wakeAll(); released = round
#else
		result = sum; released = round; wakeAll()
#endif
	:: else ->
		do
		:: released == round -> break
#ifdef FAULT_NO_LAST_LOOK
		:: released != round -> pauseOrAbort(); if :: verdict -> goto abort :: else fi
#else
		:: else -> pauseOrAbort()
#endif
		od
		progressed()
	fi
	sum = result
}

#include "collective.pml"
