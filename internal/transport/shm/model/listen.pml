/* How the requests of one mailbox wait for frames (package message's wait.go, and wire.go).
 *
 * Each of REQUESTS goroutines receives one message, which a sender puts in any order. With TROUBLE the sender may
 * close instead of going on. A request may poll or not, and may stop polling at any time. As in wait.pml a sleep may end
 * for no reason but never has to, so a lost wake-up is a deadlock.
 */

#define RANKS 1 /* wait.pml's sleeping[0] is port.listening */
#include "wait.pml"

#define NOBODY REQUESTS

bit put[REQUESTS], gone, alerts, muted

/* The mailbox, under its lock. */
bit locked, alertSeen, matched[REQUESTS], running[REQUESTS], signalled[REQUESTS], asleep[REQUESTS]
byte poller = NOBODY, listener = NOBODY

bit ownBell[REQUESTS]

#define lock() atomic { !locked -> locked = true }

inline signal(r) {
	if
	:: atomic { asleep[r] && r == listener -> signalled[r] = true; asleep[r] = false }; wake(0)
	:: atomic { asleep[r] && r != listener -> signalled[r] = true; asleep[r] = false; ownBell[r] = 1 }
	:: atomic { !asleep[r] -> signalled[r] = running[r] }
	fi
}

inline takeInAll() {
	for (i : 0 .. REQUESTS - 1) {
		if
		:: atomic { put[i] && !matched[i] -> matched[i] = true }; signal(i)
		:: else
		fi
	}
	if
	:: atomic { alerts != alertSeen -> alertSeen = true }; for (i : 0 .. REQUESTS - 1) { signal(i) }
	:: else
	fi
	i = 0
}

#define updateMute() muted = (poller != NOBODY && listener != NOBODY)

active proctype sender() {
	byte r, sent
	do
	:: sent < REQUESTS ->
		atomic { select (r : 0 .. REQUESTS - 1) }
		if
		:: put[r]
		:: else ->
#ifndef FAULT_WAKE_BEFORE_PUT
			put[r] = true
#endif
			if
			:: sleeping[0] -> if :: !muted -> wake(0) :: else fi
			:: else
			fi
#ifdef FAULT_WAKE_BEFORE_PUT
			put[r] = true
#endif
			sent++
		fi
#ifdef TROUBLE
	:: gone = true; alerts = 1; wake(0); break
#endif
	:: sent == REQUESTS -> break
	od
}

active [REQUESTS] proctype request() {
	byte r = _pid - 1, i
	bit me, waiting
	lock()
	running[r] = true
	do
	:: signalled[r] = false
		if
		:: put[r] -> matched[r] = true; break
		:: else
		fi
		if
		:: gone -> break
		:: else
		fi
		if /* pause */
		:: atomic { !waiting && poller == NOBODY -> waiting = true; poller = r }; updateMute()
		:: waiting = true
		fi
		locked = false
		lock()
		if
		:: poller == r -> takeInAll() /* and poll again */
		:: true -> /* Sleep */
			atomic { poller = (poller == r -> NOBODY : poller) }
			if
			:: listener == NOBODY -> listener = r; sleeping[0] = 1
			:: else
			fi
			updateMute()
#ifndef FAULT_NO_LOOK_BEFORE_SLEEP
			takeInAll()
#endif
			if
			:: signalled[r]
			:: else ->
				atomic { asleep[r] = true; locked = false }
				if
				:: skip
				:: listener == r -> block()
				:: listener != r -> atomic { ownBell[r] -> ownBell[r] = 0 }
				fi
				lock()
				asleep[r] = false
			fi
			if
			:: listener == r -> listener = NOBODY; sleeping[0] = 0; updateMute()
			:: else
			fi
		fi
	od
	running[r] = false
	if /* resign */
	:: poller == r ->
		poller = NOBODY
		if
		:: muted ->
			muted = false
#ifndef FAULT_NO_LOOK_AFTER_MUTE
			takeInAll()
#endif
		:: else
		fi
	:: else
	fi
#ifndef FAULT_NO_SUCCESSOR
	for (i : 0 .. REQUESTS - 1) {
		if
		:: waiting && asleep[i] && poller == NOBODY && listener == NOBODY -> signal(i); break
		:: else
		fi
	}
#endif
	locked = false
}
