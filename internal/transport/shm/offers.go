package shm

import "github.com/weftfabric/weft/internal/plan"

// Offers is engine.Transport's. It is the one place that says when which algorithm is the best.
func (e *endpoint) Offers() []plan.Offer {
	if e.size == 1 {
		return nil
	}
	t := &e.tuning
	offers := append(make([]plan.Offer, 0, 20), plan.Offer{Algorithm: plan.Inline, Fits: short, Runner: (*inlineRunner)(e)})
	if e.sameHeap {
		// Goroutines do better without the ring if they take turns on one CPU, whose cache holds the buffers already,
		// or if they have yet to move as much as making the ring would cost.
		either, least := plan.When(plan.SameCPU, plan.NoRing), t.SmallRingBytes/4+1
		offers = append(offers,
			plan.Offer{Algorithm: plan.DirectLend, Fits: e.fitsLend, When: either, Least: least},
			plan.Offer{Algorithm: plan.DirectHalves, Fits: long, When: either, Least: least},
			plan.Offer{Algorithm: plan.DirectPull, Fits: long, When: plan.When(plan.NoRing), Least: least},
			// With two partners, waiting for the reader would cost one more turn.
			plan.Offer{Algorithm: plan.DirectPull, Fits: longWithOnePartner, When: plan.When(plan.SameCPU), Least: least},
		)
	}
	// Between far cores, the ring's streaming stores beat touching the partner's cached lines.
	far, notFar := plan.When(plan.Far), plan.When(plan.Near, plan.SameCPU, plan.NoRing)
	offers = append(offers,
		plan.Offer{Algorithm: plan.DirectHalves, Fits: long, When: notFar, Least: t.Halves},
		plan.Offer{Algorithm: plan.DirectHalves, Fits: long, When: far, Least: max(t.Halves, t.Stream/2+1)},
		plan.Offer{Algorithm: plan.DirectPull, Fits: long, When: notFar, Least: t.Pull},
		plan.Offer{Algorithm: plan.DirectPull, Fits: long, When: far, Least: max(t.Pull, t.Stream/2+1)},
		// They also beat a bounce buffer for a long message that goes one way, in chunks.
		plan.Offer{Algorithm: plan.Ring, Fits: oneWay, When: far, Least: 2*t.FineBytes + 1},
		plan.Offer{Algorithm: plan.BounceChunks, Fits: e.fitsBounceChunks, When: plan.When(plan.Near, plan.Unreachable), Least: t.Chunked, Most: t.Stream / 2},
		plan.Offer{Algorithm: plan.Bounce, Fits: func(p *plan.Plan) bool { return long(p) && p.SendBytes <= t.BounceBytes }},
		plan.Offer{Algorithm: plan.Ring, Fits: long},
	)
	if e.size == 2 {
		offers = append(offers, plan.Offer{Algorithm: plan.Eager, Most: t.ChunkBytes})
		if e.sameHeap && t.OwnCPUs { // as in an exchange, a copy beats touching lines that are in the partner's cache
			offers = append(offers, plan.Offer{Algorithm: plan.GroupStaged, Fits: e.fitsStaged, Least: t.FineBytes + 1, Most: t.Halves})
		}
	} else {
		offers = append(offers, plan.Offer{Algorithm: plan.Outbox})
	}

	c, direct := &e.collective, t.GroupDirect
	inline := plan.Offer{Algorithm: plan.GroupInline, Fits: func(p *plan.Plan) bool { return p.BlockLen == 0 || !p.Kind.Ordered() && c.carries(p) }}
	if !meetsOnTree(e.size, t) {
		inline.Most = max(min(t.Alone/e.size, direct-1), 1)
		offers = append(offers, plan.Offer{Algorithm: plan.GroupLend, Fits: e.fitsDirect, Least: direct, Most: max(t.Alone/e.size, 1)})
	}
	return append(offers, inline,
		plan.Offer{Algorithm: plan.GroupDirect, Fits: e.fitsDirect, Least: direct},
		plan.Offer{Algorithm: plan.GroupStaged, Fits: e.fitsStaged},
	)
}

// short reports whether both messages fit in a post.
func short(p *plan.Plan) bool {
	return max(p.SendBytes, p.RecvBytes) <= inlineBytes && !p.Strided()
}

func long(p *plan.Plan) bool               { return !short(p) }
func longWithOnePartner(p *plan.Plan) bool { return long(p) && p.Partner != plan.TwoPartners }
func oneWay(p *plan.Plan) bool             { return min(p.SendLen, p.RecvLen) == 0 }

func (e *endpoint) fitsStaged(p *plan.Plan) bool { return p.BlockLen > 0 && p.Grain <= e.cellBytes() }

// fitsDirect leaves out an element that is too long for one touch, or for the staging that processes fall back on.
func (e *endpoint) fitsDirect(p *plan.Plan) bool {
	return p.BlockLen > 0 && p.Grain <= e.tuning.DirectChunk && (e.sameHeap || e.fitsStaged(p))
}

func (e *endpoint) fitsBounceChunks(p *plan.Plan) bool {
	return long(p) && e.tuning.ChunkBytes <= e.tuning.BounceBytes
}

// fitsLend leaves out data in a post, which has no room for addresses too, and work that is too long for one touch.
func (e *endpoint) fitsLend(p *plan.Plan) bool {
	least, most := min(p.SendBytes, p.RecvBytes), max(p.SendBytes, p.RecvBytes)
	return (least == 0 || least > inlineBytes) && most > inlineBytes && most <= e.tuning.LendUpTo
}
