/* Ranks make ROUNDS small collectives and close (collective.go, failure.go). The model that includes this defines barrier().
 *
 * With TROUBLE, one rank either gives up, before a call or in any wait, or makes another last call than the rest.
 * Nobody sleeps for ever. A call returns nil only if all ranks made the same one, and with all their data of that round.
 * Without trouble all return nil, although the first to finish close while others still wait.
 */

inline wakeAll() {
	for (other : 0 .. RANKS - 1) {
		wake(other)
	}
	other = 0
}

active [RANKS] proctype rank() {
	byte me = _pid, round, other, sum
	bool announced, verdict, differs
	LOCALS

#ifdef TROUBLE
	atomic {
		if
		:: quitter == NOBODY && odd == NOBODY -> quitter = me
		:: quitter == NOBODY && odd == NOBODY -> odd = me
		:: skip
		fi
	}
#endif
	for (round : 1 .. ROUNDS) {
		if
		:: failed || quitter == me -> goto abort
		:: !failed -> entered[me] = round
		fi
		barrier()
		atomic {
			for (other : 0 .. RANKS - 1) {
				assert(entered[other] >= round && SIGNATURE(other) == SIGNATURE(me))
			}
			assert(sum == RANKS * round)
			other = 0
			sum = 0
		}
	}
	departures = 1
	wakeAll()
	goto done
abort:
	atomic {
		assert(quitter != NOBODY || odd != NOBODY)
		failed = 1
		round = 0; sum = 0; announced = false; verdict = false; differs = false
	}
#ifndef FAULT_ABORT_WAKES_NOBODY
	wakeAll()
#endif
done:
}
