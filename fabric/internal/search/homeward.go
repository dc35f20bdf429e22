package search

import (
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// homeward finds the way by which a ring could close, from host to host.
type homeward struct {
	beside    []*bitset.BitSet // by host: those that an edge or a candidate joins it to
	meshHosts int              // the most that a candidate has

	reached, front, next, goal *bitset.BitSet // scratch
}

const noWay = -1

func (b *beam) prepareHomeward() {
	hosts := func() *bitset.BitSet { return bitset.New(uint(len(b.room))) }
	b.homeward = homeward{reached: hosts(), front: hosts(), next: hosts(), goal: hosts()}
	for range b.room {
		b.beside = append(b.beside, hosts())
	}
	for _, spot := range b.spots {
		b.meshHosts = max(b.meshHosts, len(spot.hosts))
		b.spend(len(spot.hosts) * (len(spot.hosts) + 2*len(spot.neighbours)))
		for _, host := range spot.hosts {
			setAll(b.beside[host], spot.hosts)
			for _, edge := range spot.neighbours {
				setAll(b.beside[host], b.spots[edge.To].hosts)
			}
		}
	}
}

// hostsToHome returns the fewest new hosts that could join the ends of a path, or noWay if that is over most.
func (b *beam) hostsToHome(p *path, most int) int {
	b.reached.ClearAll()
	b.hostsBeside(p, p.last, b.front)
	b.hostsBeside(p, p.first, b.goal)
	for hosts := 0; hosts <= most; hosts++ {
		// A used host is free to cross while it has an open candidate.
		b.next.ClearAll()
		for host, ok := b.front.NextSet(0); ok; host, ok = b.front.NextSet(0) {
			b.front.Clear(host)
			b.spend(4 + len(b.front.Words()))
			switch {
			case b.reached.Test(host):
			case !p.used.Test(host):
				b.next.Set(host)
			case b.onHost[host].IntersectionCardinality(p.open) == 0:
			case b.goal.Test(host):
				return hosts
			default:
				b.front.InPlaceUnion(b.beside[host])
			}
			b.reached.Set(host)
		}
		if hosts < most && b.next.IntersectionCardinality(b.goal) > 0 {
			return hosts + 1
		}
		if b.next.None() {
			break
		}
		for host := range b.next.EachSet() {
			b.front.InPlaceUnion(b.beside[host])
		}
	}
	return noWay
}

// hostsBeside sets hosts to those of a candidate's open neighbours.
func (b *beam) hostsBeside(p *path, id int, hosts *bitset.BitSet) {
	hosts.ClearAll()
	b.spend(2 * len(b.spots[id].neighbours))
	for _, edge := range b.spots[id].neighbours {
		if p.open.Test(uint(edge.To)) {
			setAll(hosts, b.spots[edge.To].hosts)
		}
	}
}

// hostsOwed returns a number of new hosts that a path must still take. An end of the path, or an atom
// on a used host, that has too few neighbours on used hosts needs one of the hosts beside it.
func (b *beam) hostsOwed(p *path) (owed int) {
	claimed, hosts := b.reached, b.front
	claimed.ClearAll()
	// inside counts a candidate's open neighbours on used hosts, and adds the hosts of the others.
	inside := func(id int) (neighbours int) {
		b.spend(2 + len(b.spots[id].neighbours))
		for _, edge := range b.spots[id].neighbours {
			if p.open.Test(uint(edge.To)) && !p.near.Test(uint(edge.To)) {
				setAll(hosts, b.spots[edge.To].hosts)
			} else if p.open.Test(uint(edge.To)) || edge.To == p.last && id != p.first || edge.To == p.first && id != p.last {
				neighbours++
			}
		}
		return neighbours
	}
	claim := func() int {
		if hosts.IntersectionCardinality(claimed) > 0 {
			return 0
		}
		claimed.InPlaceUnion(hosts)
		return 1
	}
	for _, end := range [2]int{p.first, p.last} {
		hosts.ClearAll()
		if inside(end) == 0 {
			owed += claim()
		}
	}
	b.seenAtoms.reset()
	slack, least, stranded := (b.maxHosts-p.hosts)*b.largest-b.chipsLeft, b.meshChips, 0
	for id := range b.inner.EachSet() {
		for _, at := range b.spots[id].atoms {
			if !p.used.Test(uint(b.atoms[at].host)) || !b.seenAtoms.add(at) {
				continue
			}
			slack += b.atoms[at].chips
			hosts.ClearAll()
			if !slices.ContainsFunc(b.atoms[at].candidates, func(id int) bool { return p.open.Test(uint(id)) && inside(id) >= 2 }) {
				stranded, least = stranded+claim(), min(least, b.atoms[at].chips)
			}
		}
	}
	return owed + max(0, stranded-slack/least)
}
