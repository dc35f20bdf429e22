package shm

import (
	"sync"
	"testing"
	"time"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/wait"
)

// openEndpoints opens those of a group of goroutines.
func openEndpoints(t *testing.T, size int, options Options) []*endpoint {
	t.Helper()
	blocks := &heapBlocks{live: map[uint64]*heapBlock{}}
	shared := world{machine: thisMachine(size, 1, options), sameHeap: true, timeout: time.Minute}
	handle, err := blocks.newBlock(shared.groupBytes(size), size)
	expect.NoError(t, err)
	ranks := make([]*endpoint, size)
	for rank := range ranks {
		w := shared
		w.backend = &heapBackend{heapBlocks: blocks}
		ranks[rank], err = open(&w, handle, firstRanks(size), rank)
		expect.NoError(t, err)
		engine.New(ranks[rank], rank, size) // a transport runs only under a Comm
	}
	return ranks
}

// preempted runs its next step in each wait, between a test of the condition and the first check of the peers.
type preempted struct {
	*engine.Comm
	steps []func()
}

func (p *preempted) CallTimeout(initial time.Duration) time.Duration {
	if len(p.steps) > 0 {
		p.steps[0]()
		p.steps = p.steps[1:]
	}
	return initial
}

func preempt(e *endpoint, steps ...func()) {
	e.wait.Init(wait.Config{
		Comm: &preempted{e.comm, steps}, Member: &e.board.member, Transport: &e.sleeper, Timeout: e.timeout, Sleeping: &e.me.sleeping,
	})
}

func TestAPartnerThatHasFinishedMayCloseWhileTheOtherIsAwaited(t *testing.T) {
	ranks := openEndpoints(t, 4, Options{})
	sendRecv := func(rank, to, from int) {
		call := plan.Call{Kind: plan.SendRecv, Type: kernel.Int64, To: to, From: from}
		if to != plan.NoRank {
			call.Src = plan.Slice([]int64{1})
		}
		if from != plan.NoRank {
			call.Dst = plan.Slice([]int64{0})
		}
		if err := ranks[rank].comm.Do(t.Context(), &call); err != nil {
			t.Errorf("rank %d: %v", rank, err)
		}
	}
	var posted, running sync.WaitGroup
	receiverGoes, receiverClosed, senderGoes := make(chan struct{}), make(chan struct{}), make(chan struct{})
	releaseSender := sync.OnceFunc(func() { close(senderGoes) })
	posted.Add(2)
	preempt(ranks[1], func() { posted.Done(); <-receiverGoes })
	preempt(ranks[2], func() { posted.Done(); <-senderGoes })
	preempt(ranks[0], func() { close(receiverGoes); <-receiverClosed }, releaseSender)
	running.Go(func() {
		defer close(receiverClosed)
		sendRecv(1, plan.NoRank, 0)
		if err := ranks[1].comm.Close(); err != nil {
			t.Error(err)
		}
	})
	running.Go(func() { sendRecv(2, 0, plan.NoRank) })
	running.Go(func() { sendRecv(3, plan.NoRank, 0) })
	posted.Wait()
	sendRecv(0, 1, 2)
	sendRecv(0, 3, plan.NoRank) // waits until ranks 1 and 2 are done with the post
	releaseSender()
	running.Wait()
}

func TestAnOlderQuestionDoesNotHideANewer(t *testing.T) {
	ranks, newer := openEndpoints(t, 3, Options{}), fault.Now()
	ranks[0].board.Ask(newer)
	ranks[1].board.Ask(newer - 1)
	if asked := ranks[2].board.Asked(); asked != newer {
		t.Errorf("rank 2 sees the question of %d, want that of %d", asked, newer)
	}
}
