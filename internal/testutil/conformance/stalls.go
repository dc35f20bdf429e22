package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weftfabric/weft"
)

// stallFor leaves the ranks of a loaded machine time to begin their waits.
const stallFor = 500 * time.Millisecond

// Stalls returns the cases that spend most of their time asleep, in batches. The cases of a batch are best run once
// and in parallel. Those of different batches must not be: one that fills much memory can hold up a process for
// longer than another's timeout, and so can too many at once. They need at least four ranks, numbered as in their world.
func Stalls() [][]Case {
	light := []Case{
		{Name: "opposed-sends", Run: opposed(func(peer int) (to, from int) { return peer, weft.NoRank })},
		{Name: "opposed-receives", Run: opposed(func(peer int) (to, from int) { return weft.NoRank, peer })},
		{Name: "done-names-the-first-to-leave", Run: firstToLeave},
		{Name: "done-spares-other-exchanges", Run: exchangeAfterDone},
		{Name: "leaving-after-a-timeout", Run: leaveAfterATimeout},
		{Name: "an-old-stall-is-forgotten", Run: stallTwice},
		{Name: "blame-passes-through-closes", Run: pipeline(byClosing)},
		{Name: "blame-passes-through-cancellations", Run: pipeline(byCancelling)},
		{Name: "blame-passes-through-deadlines", Run: pipeline(byExpiring)},
		{Name: "a-finished-queue-is-no-progress", Run: timeoutAfterAQueue},
		{Name: "a-stuck-fold-is-blamed", Run: StuckFold},
	}
	var limited []Case
	for _, by := range []limit{{"timeout", firstRankTimesOut}, {"context", allHaveADeadline}} {
		limited = append(limited,
			Case{Name: "line-by-" + by.name, Run: by.line},
			Case{Name: "collective-by-" + by.name, Run: by.collective},
			Case{Name: "circle-by-" + by.name, Run: by.circle},
			Case{Name: "relative-by-" + by.name, Run: by.relative})
	}
	lightMessages, heavyMessages := messageStalls()
	batches := [][]Case{light, limited, append(lightMessages, asideStalls()...), heavyMessages, {
		{Name: "others-traffic-is-no-progress", Run: timeoutAmidTraffic},
		{Name: "no-late-write-in-a-pair", Run: lateWrite(2)},
		{Name: "no-late-write-in-a-group", Run: lateWrite(3)},
	}, {
		{Name: "a-queue-is-progress", Run: queueThatMoves},
		{Name: "a-slow-fold-is-progress", Run: slowFold},
		{Name: "no-limit-then-a-watchdog", Run: noLimitThenAWatchdog}, // its Split has a short timeout
	}}
	for _, batch := range batches {
		for i := range batch {
			batch[i].Breaks = true
		}
	}
	return batches
}

// limit is a way to end a wait.
type limit struct {
	name string
	run  func(ctx context.Context, c *weft.Comm, wait call) error
}

func firstRankTimesOut(ctx context.Context, c *weft.Comm, wait call) error {
	if c.Rank() == 0 {
		c.SetTimeout(stallFor)
	}
	return wait(ctx, c)
}

// allHaveADeadline counts short sleeps, so that a busy machine does not end the context before the call has begun.
func allHaveADeadline(ctx context.Context, c *weft.Comm, wait call) error {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for range 25 {
			time.Sleep(stallFor / 25)
		}
		cancel(context.DeadlineExceeded)
	}()
	return wait(ctx, c)
}

func receiveFrom(rank int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return weft.SendRecv(ctx, c, nil, []int32{0}, weft.NoRank, rank)
	}
}

// idle makes no call until the Comm is done.
func idle(ctx context.Context, c *weft.Comm) error {
	select {
	case <-c.Done():
		return c.Err()
	case <-ctx.Done():
		return errors.New("the context ended before Done")
	}
}

// stall has each rank wait in its own way, or with a nil call be idle, and checks that all blame the same ranks.
func (by limit) stall(ctx context.Context, c *weft.Comm, wait call, atFault []int, shown string) error {
	err := c.Barrier(ctx)
	switch {
	case err != nil:
		return err
	case wait == nil:
		err = idle(ctx, c)
	default:
		err = by.run(ctx, c, wait)
	}
	return errors.Join(failsWith(c, err, context.DeadlineExceeded, shown), blames(err, context.DeadlineExceeded, atFault, atFault))
}

func (by limit) line(ctx context.Context, c *weft.Comm) error {
	last, wait := c.Size()-1, receiveFrom(c.Rank()+1)
	if c.Rank() == last {
		wait = nil
	}
	return by.stall(ctx, c, wait, []int{last}, fmt.Sprint("waiting for rank ", last))
}

// collective lacks two ranks, one of which is waiting for the other.
func (by limit) collective(ctx context.Context, c *weft.Comm) error {
	last, wait := c.Size()-1, call(barrier)
	switch c.Rank() {
	case 1:
		wait = receiveFrom(last)
	case last:
		wait = nil
	}
	return by.stall(ctx, c, wait, []int{last}, fmt.Sprint("waiting for rank ", last))
}

// circle is of ranks 1, 3 and 2. The others wait for it without being in it.
func (by limit) circle(ctx context.Context, c *weft.Comm) error {
	from := map[int]int{1: 3, 3: 2, 2: 1}[c.Rank()]
	if from == 0 {
		from = 2
	}
	return by.stall(ctx, c, receiveFrom(from), []int{1, 3, 2}, "rank 1, rank 3, rank 2, which wait in a circle")
}

// relative has rank 0 wait for 1 in a child, 1 for 2 in the parent, and 2 for the idle last rank in another child.
func (by limit) relative(ctx context.Context, c *weft.Comm) error {
	child, err := c.Split(ctx, min(c.Rank()/2, 1), 0)
	if err != nil {
		return err
	}
	defer child.Close()
	if err := c.Barrier(ctx); err != nil {
		return err
	}
	last := c.Size() - 1
	switch c.Rank() {
	case 0:
		defer c.Close()
		err := by.run(ctx, child, barrier)
		return errors.Join(failsWith(child, err, context.DeadlineExceeded, fmt.Sprint("waiting for world rank ", last)),
			blames(err, context.DeadlineExceeded, []int{weft.NoRank}, []int{last}))
	case 1:
		defer c.Close()
		return failsWith(c, receiveFrom(2)(ctx, c), weft.ErrPeerLost)
	case 2:
		defer c.Close()
		err := receiveFrom(last-2)(ctx, child)
		return errors.Join(failsWith(child, err, weft.ErrPeerLost, fmt.Sprintf("rank %d is world rank %d", last-2, last)),
			blames(err, weft.ErrPeerLost, []int{last - 2}, []int{last}))
	}
	return failsWith(c, idle(ctx, c), weft.ErrPeerLost)
}

// leaveAfterATimeout has rank 0 give up on the last rank in a child, and then close the parent, where the rest wait for it.
func leaveAfterATimeout(ctx context.Context, c *weft.Comm) error {
	child, err := c.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	defer child.Close()
	last, wait := []int{c.Size() - 1}, receiveFrom(0)
	switch c.Rank() {
	case 0:
		defer c.Close()
		return blames(firstRankTimesOut(ctx, child, receiveFrom(last[0])), context.DeadlineExceeded, last, last)
	case last[0]:
		wait = idle
	}
	err = wait(ctx, c)
	return errors.Join(failsWith(c, err, weft.ErrPeerLost, "rank 0 has returned"), blames(err, weft.ErrPeerLost, last, last))
}

// stallTwice has a circle time out in one child, and at once a line in another.
func stallTwice(ctx context.Context, c *weft.Comm) error {
	by := limit{run: firstRankTimesOut}
	for _, stall := range []call{by.circle, by.line} {
		child, err := c.Split(ctx, 0, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(stall(ctx, child), child.Close()); err != nil {
			return err
		}
	}
	return nil
}

// opposed has the first and last ranks take the same side of an exchange.
func opposed(sides func(peer int) (to, from int)) call {
	return func(ctx context.Context, c *weft.Comm) error {
		both := []int{0, c.Size() - 1}
		if !slices.Contains(both, c.Rank()) {
			return blames(idle(ctx, c), weft.ErrMismatch, both, both)
		}
		to, from := sides(c.Size() - 1 - c.Rank())
		err := weft.SendRecv(ctx, c, []int32{1}, []int32{0}, to, from)
		return errors.Join(failsWith(c, err, weft.ErrMismatch), blames(err, weft.ErrMismatch, both, both))
	}
}

// firstToLeave has the last rank leave, and the rest follow as they hear of it. Rank 0 waits for one of those.
func firstToLeave(ctx context.Context, c *weft.Comm) error {
	defer c.Close()
	last, wait := []int{c.Size() - 1}, idle
	switch c.Rank() {
	case 0:
		wait = receiveFrom(c.Size() - 2)
	case last[0]:
		return nil
	}
	return blames(wait(ctx, c), weft.ErrPeerLost, last, last)
}

func exchangeAfterDone(ctx context.Context, c *weft.Comm) error {
	defer c.Close()
	if c.Rank() != 0 && c.Rank() != c.Size()-1 {
		return nil
	}
	if err := idle(ctx, c); !errors.Is(err, weft.ErrPeerLost) {
		return fmt.Errorf("after Done, Err is %s", fmt.Sprint(err))
	}
	return swapReduce(4, weft.Add)(ctx, c)
}

// noLimitThenAWatchdog is a server. Its workers outwait their timeout for a request, and then find that one of them is stuck.
func noLimitThenAWatchdog(ctx context.Context, c *weft.Comm) error {
	if err := c.Barrier(ctx); err != nil {
		return err
	}
	c.SetTimeout(stallFor)
	work, err := c.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	defer work.Close()
	c.SetTimeout(-1)
	if c.Rank() == 0 {
		time.Sleep(stallFor * 3 / 2)
	} else {
		defer time.AfterFunc(stallFor, func() { c.SetTimeout(time.Millisecond) }).Stop() // too late for the running call
	}
	if err := broadcast(1, 0)(ctx, c); err != nil {
		return err
	}
	wait := barrier
	if c.Rank() == 2 {
		wait = idle
	}
	err = wait(ctx, work)
	return errors.Join(failsWith(work, err, context.DeadlineExceeded, "timed out"), blames(err, context.DeadlineExceeded, []int{2}, []int{2}))
}

// blames checks an error's RankError. With nil for worldRanks, any will do.
func blames(err, sentinel error, ranks, worldRanks []int) error {
	blame, ok := errors.AsType[*weft.RankError](err)
	if !ok || !errors.Is(blame.Err, sentinel) || !errors.Is(err, sentinel) || !slices.Equal(blame.Ranks, ranks) ||
		len(blame.WorldRanks) != len(ranks) || worldRanks != nil && !slices.Equal(blame.WorldRanks, worldRanks) {
		return fmt.Errorf("want %q of ranks %v, in the world %v; got %s in: %s",
			sentinel.Error(), ranks, worldRanks, fmt.Sprintf("%#v", blame), fmt.Sprint(err))
	}
	return nil
}
