/* What both barriers share. Each rank's data is the number of the round. */

#include "wait.pml"

#define NOBODY RANKS
#define SIGNATURE(rank) ((rank) == odd && round == ROUNDS)

bit failed, departures
byte entered[RANKS]
byte quitter = NOBODY, odd = NOBODY

/* What follows a look that failed. A verdict stands only after one more look. */
inline pauseOrAbort() {
	if
	:: verdict -> goto abort
	:: !verdict -> pause(failed || departures)
	:: !verdict && quitter == me -> verdict = true
	fi
}
