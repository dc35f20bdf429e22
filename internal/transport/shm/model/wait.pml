/* How a rank waits and is woken (package wait, and wait.go), for the other models to include. They define RANKS.
 *
 * Each statement is one sequentially consistent access. Spinning is left out, since a look that fails changes nothing.
 * A sleep may end for no reason but never has to, so a lost wake-up is a deadlock: spin's "invalid end state".
 * With DOORBELL a rank sleeps on a channel of one place, and otherwise on a futex.
 */

bit sleeping[RANKS]
bit bell[RANKS] /* the channel is full; or the kernel has the rank queued on its futex */

#ifdef DOORBELL
#define ring(rank) bell[rank] = 1
#define block() atomic { bell[me] -> bell[me] = 0 }
#else
#define ring(rank) bell[rank] = 0
#ifdef FAULT_FUTEX_IGNORES_WORD
#define block() bell[me] = 1; !bell[me]
#else
#define block() bell[me] = sleeping[me]; !bell[me]
#endif
#endif

inline wake(rank) {
	if
	:: sleeping[rank] ->
		if
		:: atomic { sleeping[rank] -> sleeping[rank] = 0 }; ring(rank)
		:: else
		fi
	:: else
	fi
}

inline sleep() {
	if
	:: skip
	:: skip; block()
	fi
#ifndef FAULT_NO_SECOND_ANNOUNCEMENT
	announced = sleeping[me]
#endif
}

/* A wait is a loop that looks, and then pauses. It has the locals me, announced and verdict. */
inline pause(hopeless) {
	if
	:: atomic { !announced -> sleeping[me] = 1; announced = true }
#ifdef FAULT_NO_SECOND_LOOK
		sleep()
#endif
	:: atomic { announced && (hopeless) -> verdict = true }
	:: announced && !(hopeless) -> sleep()
	fi
}

inline progressed() {
	atomic {
		sleeping[me] = sleeping[me] && !announced
		announced = false
		verdict = false
	}
}
