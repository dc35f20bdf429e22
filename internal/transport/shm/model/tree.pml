/* The barrier of ranks with a CPU each (tree_barrier.go), with a smaller radix, so that few ranks make two levels.
 *
 * Each run of SPAN ranks reports to its first, and those are the top.
 * A note's data here is the sum of what it holds. Looks at several notes are one step: a word that has come stays until it is read.
 */

#include "group.pml"

typedef Note { byte epoch, data; bit head, disagree }
Note reports[2 * RANKS]
Note outcomes[RANKS]

#ifdef FAULT_ONE_REPORT
#define REPORT(rank) reports[2 * (rank)]
#else
#define REPORT(rank) reports[2 * (rank) + round % 2]
#endif
#define TOP(rank) ((rank) % SPAN == 0)
#define CHILD(rank) ((rank) != me && (rank) / SPAN * SPAN == me)
#define PARENT(rank) ((rank) / SPAN * SPAN)
#define TELLS(rank) (TOP(me) -> (rank) != me && TOP(rank) : (rank) == PARENT(me))
#define RELEASES(rank) (!TOP(rank) && PARENT(rank) == me)

/* These cover up to four ranks. */
#define IN(set, rank) ((rank) < RANKS && set(rank))
#define MISSING(set, rank) (IN(set, rank) && REPORT((rank) % RANKS).epoch != round)
#define REPORTED(set) !(MISSING(set, 0) || MISSING(set, 1) || MISSING(set, 2) || MISSING(set, 3))
#define ANY(set) (IN(set, 0) || IN(set, 1) || IN(set, 2) || IN(set, 3))

#ifdef FAULT_DISAGREEMENT_NOT_RELAYED
#define DIFFERS(rank) (REPORT(rank).head != SIGNATURE(me))
#else
#define DIFFERS(rank) (REPORT(rank).head != SIGNATURE(me) || REPORT(rank).disagree)
#endif

#define READ(set) atomic { \
	for (other : 0 .. RANKS - 1) { \
		if \
		:: set(other) -> differs = differs || DIFFERS(other); sum = sum + REPORT(other).data \
		:: else \
		fi \
	}; \
	other = 0 }

#define WAKE(set) \
	do \
	:: atomic { other < RANKS && !set(other) -> other++ } \
	:: other < RANKS && set(other) -> wake(other); other++ \
	:: atomic { other == RANKS -> other = 0 }; break \
	od

#ifdef FAULT_NO_LOOK_PAST_PARENT
#define LOOKS_AT_TOP TOP(me)
#else
#define LOOKS_AT_TOP (TOP(me) || verdict || sleeping[me])
#endif

#define LOCALS skip

inline barrier() {
	if
	:: ANY(CHILD) ->
		do
		:: REPORTED(CHILD) -> break
		:: else -> pauseOrAbort()
		od
		progressed()
		READ(CHILD)
	:: else
	fi
	atomic {
		REPORT(me).data = sum + round; REPORT(me).head = SIGNATURE(me); REPORT(me).disagree = differs
		sum = 0; differs = false
	}
	REPORT(me).epoch = round
	WAKE(TELLS)

	do
	:: !TOP(me) && outcomes[PARENT(me)].epoch == round -> sum = outcomes[PARENT(me)].data; break
	:: else ->
		if
		:: LOOKS_AT_TOP && REPORTED(TOP) -> READ(TOP); break
		:: else -> pauseOrAbort()
		fi
	od
	progressed()
	if
	:: differs -> goto abort
	:: !differs && ANY(RELEASES) ->
		outcomes[me].data = sum
		outcomes[me].epoch = round
#ifndef FAULT_RELEASE_WAKES_NOBODY
		WAKE(RELEASES)
#endif
	:: else
	fi
}

#include "collective.pml"
