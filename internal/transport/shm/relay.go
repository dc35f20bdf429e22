package shm

import (
	"context"

	"github.com/weftfabric/weft/internal/engine"
)

// relay is a rank's part in the barriers of a group whose ranks have a CPU each. Reports go up the tree and
// the outcome comes down, so every line has one writer. A report stands for a run of ranks: its
// maker has compared their signatures with its own, and equality is transitive.
type relay struct {
	tree
	role
	own      reporter
	children [][]reporter // the makers of the reports in role.gathers
	tops     []reporter
	area     meetingArea
}

// reporter is where a rank's reports are.
type reporter struct {
	rank, covers int
	// Barriers use the two in turn: a top rank may make its next report while others still read its last.
	reports [2]*note
}

func (r *reporter) report(epoch uint64) *note { return r.reports[epoch&1] }

func newRelay(g *group) *relay {
	t := newTree(g.size, g.machine.MixedKernels)
	r := &relay{tree: t, role: t.role(g.rank), area: g.meetingArea(t)}
	r.own, r.tops = r.area.reporter(g.rank), r.area.reporters(t.top())
	for _, ranks := range r.gathers {
		r.children = append(r.children, r.area.reporters(ranks))
	}
	return r
}

// findings are what a note says of the ranks that it stands for.
type findings uint8

const (
	someOffer findings = 1 << iota // their buffers
	someStage                      // their first round
	disagree
)

var pathFor = [...]path{0: pathDone, someOffer: pathDirect, someStage: pathStaged, someOffer | someStage: pathRestage}

// relayBarrier is barrier on the tree. A small call's data goes along with it.
func (c *collective) relayBarrier(ctx context.Context, call *engine.Call) (path, error) {
	load := c.cargo(call)
	if err := c.report(ctx, call, &load); err != nil {
		return 0, err
	}
	outcome, err := c.awaitOutcome(ctx)
	if err != nil {
		return 0, err
	}
	r, found := c.relay, findings(0)
	if outcome != nil {
		found = outcome.findings()
	} else {
		for i := range r.tops {
			found |= c.check(call, r.tops[i].report(c.epoch))
		}
	}
	if found&disagree != 0 {
		// All have arrived and none will leave, so the entries can say who differs.
		if err := c.disagreement(); err != nil {
			return 0, err
		}
		return 0, engine.ErrCorrupt
	}
	if len(r.releases) > 0 {
		own := r.area.outcome(c.rank)
		c.fillOutcome(&load, own, outcome)
		c.publish(own, found, r.releases)
		outcome = own
	}
	c.unload(&load, outcome)
	return pathFor[found&(someOffer|someStage)], nil
}

// report waits for the ranks below this one, and speaks for them and itself.
func (c *collective) report(ctx context.Context, call *engine.Call, load *cargo) error {
	r, e := c.relay, &c.me.entry
	own, found := r.own.report(c.epoch), findings(0)
	if call != nil && load.share == 0 && c.blockBytes(call) > 0 {
		found = someStage
		if e.direct != 0 {
			found = someOffer
		}
	}
	for _, run := range r.children {
		for !c.reported(run) {
			if err := c.wait.pause(ctx, c); err != nil {
				return err
			}
		}
		c.wait.progressed()
		for i := range run {
			theirs := run[i].report(c.epoch)
			found |= c.check(call, theirs)
			if found&disagree == 0 {
				load.pack(own, c.rank, theirs.data(), run[i].rank, run[i].covers)
			}
		}
	}
	// The line that others poll is written last and back to back, since they take it away at any pause.
	if call != nil {
		// An unchanged label is left alone, and so stays in their caches.
		if e.signature.Labelled && own.label != e.signature.Label {
			own.label = e.signature.Label
		}
		load.pack(own, c.rank, call.Src.Ptr, c.rank, 1)
		own.head = e.signature.Head
	}
	c.publish(own, found, r.tells)
	return nil
}

func (c *collective) publish(n *note, found findings, readers []int) {
	n.word.Store(c.epoch<<8 | uint64(found))
	for _, rank := range readers {
		c.wake(rank)
	}
}

// reported looks at every report even after a missing one, so that their lines travel together.
func (c *collective) reported(run []reporter) bool {
	var differs uint64
	for i := range run {
		differs |= run[i].report(c.epoch).epoch() ^ c.epoch
	}
	return differs == 0
}

// check returns a report's findings, and whether its call is not this rank's.
func (c *collective) check(call *engine.Call, theirs *note) findings {
	own := &c.me.entry.signature
	if call != nil && (theirs.head != own.Head || own.Labelled && theirs.label != own.Label) {
		return disagree
	}
	return theirs.findings()
}

// awaitOutcome returns a note with the outcome, or nil once the top's reports are there to work it out from.
//
// A rank that is about to sleep or give up also looks past its parent. So once one rank has passed a barrier all can,
// as with the counter: none fails because the first has since closed its Comm, or waits for a parent that has frozen.
func (c *collective) awaitOutcome(ctx context.Context) (*note, error) {
	r := c.relay
	var err error
	for {
		if r.parent != engine.NoRank {
			if outcome := r.area.outcome(r.parent); outcome.epoch() == c.epoch {
				c.wait.progressed()
				return outcome, nil
			}
		}
		if r.parent == engine.NoRank || err != nil || c.me.sleeping.Load() != 0 {
			if outcome, complete := c.lookAtTop(); complete {
				c.wait.progressed()
				return outcome, nil
			}
		}
		if err != nil {
			return nil, err
		}
		err = c.wait.pause(ctx, c)
	}
}

func (c *collective) lookAtTop() (outcome *note, complete bool) {
	r := c.relay
	if r.rooted && c.rank != 0 {
		outcome = r.area.outcome(0)
		return outcome, outcome.epoch() == c.epoch
	}
	return nil, c.reported(r.tops)
}

// stalled lists the ranks that hold up a barrier at which all have arrived: those that have what their next note needs.
func (r *relay) stalled(epoch uint64) (ranks []int) {
	missing := func(rank int) bool {
		maker := r.area.reporter(rank)
		return maker.report(epoch).epoch() < epoch
	}
	// A rank's children follow it, so it is held up if the next rank that has not reported is one that it covers.
	for rank := range r.size {
		if !missing(rank) {
			continue
		}
		if last := len(ranks) - 1; last >= 0 && rank < ranks[last]+r.covers(ranks[last]) {
			ranks = ranks[:last]
		}
		ranks = append(ranks, rank)
	}
	if ranks == nil && r.rooted {
		return []int{0}
	}
	return ranks
}
