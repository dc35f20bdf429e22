package shm

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/internal/wait"
)

func (w *wire) Listen(on bool) { w.me.listening.Store(bit(on)) }
func (w *wire) Mute(on bool)   { w.me.muted.Store(bit(on)) }
func (w *wire) Wake()          { w.wakeListener(w.rank) }

func bit(on bool) uint32 {
	if on {
		return 1
	}
	return 0
}

func (w *wire) Sleep(ctx context.Context, slept, most time.Duration) {
	switch {
	case w.sameHeap:
		w.alarm.Sleep(ctx, w.bells[w.size+w.rank], most)
		return
	case (slept == 0 || most <= message.LongestPoll) && !w.relay.running.Load(): // Go's timers are too coarse to poll by
		if deadline, ok := ctx.Deadline(); ok { // a futex does not hear it
			most = min(most, max(time.Until(deadline), shortestFutexSleep/8))
		}
		w.sleepOn(&w.me.listening, slept, most)
	default:
		w.relay.start()
		w.alarm.Sleep(ctx, w.relay.bell, min(most, deadLasts))
	}
	if w.me.listening.Load() != 0 {
		w.dead.Or(w.backend.dead())
	}
}

// relay is a goroutine that sleeps on a futex until it is woken, and then rings a bell. A long wait sleeps on that bell.
// That way it hears its context, and makes few system calls that block, each of which keeps Go's monitor thread busy for milliseconds.
// While a relay runs, nobody else may sleep on its word, since a wake-up reaches only one.
type relay struct {
	word    *atomic.Uint32
	bell    wait.Bell
	run     func() // made once, so that starting allocates nothing
	running atomic.Bool
	ended   sync.WaitGroup
}

// relayLasts bounds how long a relay keeps its thread after the last wait.
const relayLasts = time.Second

func (r *relay) init(word *atomic.Uint32) {
	r.word, r.bell = word, wait.NewBell()
	r.run = func() {
		defer r.ended.Done()
		futexWait(word, relayLasts, false)
		r.running.Store(false)
		r.bell.Ring()
	}
}

func (r *relay) start() {
	if !r.running.Swap(true) {
		r.ended.Add(1)
		go r.run()
	}
}

// stop precedes the unmapping of the word.
func (r *relay) stop() {
	r.word.Store(0)
	futexWake(r.word)
	r.ended.Wait()
}
