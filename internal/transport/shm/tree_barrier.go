package shm

import (
	"cmp"
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

// treeBarrier is the barrier of ranks that have a CPU each. Reports go up the tree and
// the outcome comes down, so every line has one writer. A report stands for a run of ranks: its
// maker has compared their signatures with its own, and equality is transitive.
type treeBarrier struct {
	c *collective
	tree
	role
	own      reporter
	children [][]reporter // the makers of the reports in role.gathers
	tops     []reporter
	area     treeArea
}

// reporter is where a rank's reports are.
type reporter struct {
	rank, covers int
	// Barriers use the two in turn: a top rank may make its next report while others still read its last.
	reports [2]*note
}

func (r *reporter) report(epoch uint64) *note { return r.reports[epoch&1] }

func newTreeBarrier(c *collective) *treeBarrier {
	t := newTree(c.size)
	b := &treeBarrier{c: c, tree: t, role: t.role(c.rank), area: treeArea{unsafe.Add(c.memory, c.layout.tree), t}}
	b.own, b.tops = b.area.reporter(c.rank), b.area.reporters(t.top())
	for _, ranks := range b.gathers {
		b.children = append(b.children, b.area.reporters(ranks))
	}
	return b
}

func (b *treeBarrier) meet(ctx context.Context, first bool, own findings) (all findings, err error) {
	var data inlineData
	if first && b.c.call.Algorithms[0] == plan.GroupInline {
		data = inlineDataOf(b.c.call.Plan)
	}
	if err := b.report(ctx, first, own, &data); err != nil {
		return 0, err
	}
	outcome, err := b.awaitOutcome(ctx)
	if err != nil {
		return 0, err
	}
	if outcome != nil {
		all = outcome.findings()
	} else {
		for i := range b.tops {
			all |= b.check(first, b.tops[i].report(b.c.epoch))
		}
	}
	if all&disagree != 0 { // all have arrived and none will leave, so the entries can say who differs
		return 0, cmp.Or(b.c.disagreement(), fault.ErrCorrupt)
	}
	if len(b.releases) > 0 {
		own := b.area.outcome(b.c.rank)
		b.fillOutcome(&data, own, outcome)
		b.publish(own, all, b.releases)
		outcome = own
	}
	b.deliver(&data, outcome)
	return all, nil
}

// report waits for the ranks below this one, and speaks for them and itself.
func (b *treeBarrier) report(ctx context.Context, first bool, found findings, data *inlineData) error {
	c := b.c
	own := b.own.report(c.epoch)
	for _, run := range b.children {
		for !b.reported(run) {
			if err := c.wait.Pause(ctx, c); err != nil {
				return err
			}
		}
		c.wait.Progressed()
		for i := range run {
			theirs := run[i].report(c.epoch)
			found |= b.check(first, theirs)
			if found&disagree == 0 {
				data.pack(own, c.rank, theirs.data(), run[i].rank, run[i].covers)
			}
		}
	}
	// The line that others poll is written last and back to back, since they take it away at any pause.
	if first {
		// An unchanged label is left alone, and so stays in their caches.
		if c.call.Labelled && own.label != c.call.Label {
			own.label = c.call.Label
		}
		data.pack(own, c.rank, c.call.Src.Ptr, c.rank, 1)
		own.head = c.call.Head
	}
	b.publish(own, found, b.tells)
	return nil
}

func (b *treeBarrier) publish(n *note, found findings, readers []int) {
	n.word.Store(b.c.epoch<<8 | uint64(found))
	for _, rank := range readers {
		b.c.wake(rank)
	}
}

// reported looks at every report even after a missing one, so that their lines travel together.
func (b *treeBarrier) reported(run []reporter) bool {
	var differs uint64
	for i := range run {
		differs |= run[i].report(b.c.epoch).epoch() ^ b.c.epoch
	}
	return differs == 0
}

// check returns a report's findings, and whether its call is not this rank's.
func (b *treeBarrier) check(first bool, theirs *note) findings {
	if call := &b.c.call; first && (theirs.head != call.Head || call.Labelled && theirs.label != call.Label) {
		return disagree
	}
	return theirs.findings()
}

// awaitOutcome returns a note with the outcome, or nil once the top's reports are there to work it out from.
//
// A rank that is about to sleep or give up also looks past its parent. So once one rank has passed a barrier all can,
// as with the counter: none fails because the first has since closed its Comm, or waits for a parent that has frozen.
func (b *treeBarrier) awaitOutcome(ctx context.Context) (*note, error) {
	c := b.c
	var err error
	for {
		if b.parent != plan.NoRank {
			if outcome := b.area.outcome(b.parent); outcome.epoch() == c.epoch {
				c.wait.Progressed()
				return outcome, nil
			}
		}
		if b.parent == plan.NoRank || err != nil || c.me.sleeping.Load() != 0 {
			if b.reported(b.tops) {
				c.wait.Progressed()
				return nil, nil
			}
		}
		if err != nil {
			return nil, err
		}
		err = c.wait.Pause(ctx, c)
	}
}

// stalled lists the ranks that have what their next report needs, and have not made it.
func (b *treeBarrier) stalled() (ranks []int) {
	epoch := b.c.epoch
	missing := func(rank int) bool {
		maker := b.area.reporter(rank)
		return maker.report(epoch).epoch() < epoch
	}
	// A rank's children follow it, so it is held up if the next rank that has not reported is one that it covers.
	for rank := range b.size {
		if !missing(rank) {
			continue
		}
		if last := len(ranks) - 1; last >= 0 && rank < ranks[last]+b.covers(ranks[last]) {
			ranks = ranks[:last]
		}
		ranks = append(ranks, rank)
	}
	return ranks
}

func (b *treeBarrier) Beats() (sum uint64) {
	for rank := range b.c.members {
		e := &b.c.members[rank].entry
		sum += e.epoch.Load() + e.beats.Load()
	}
	return sum
}

func (b *treeBarrier) beat() { b.c.me.entry.beats.Add(1) }
