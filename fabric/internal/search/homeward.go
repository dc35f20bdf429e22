package search

import "slices"

// homeward finds the way by which a ring could close, from host to host.
type homeward struct {
	beside    []bitset // by host: those that an edge or a candidate joins it to
	meshHosts int      // the most that a candidate has

	reached, front, next, goal bitset // scratch
}

const noWay = -1

func (b *beam) prepareHomeward() {
	hosts := func() bitset { return newBitset(len(b.room)) }
	b.homeward = homeward{reached: hosts(), front: hosts(), next: hosts(), goal: hosts()}
	for range b.room {
		b.beside = append(b.beside, hosts())
	}
	for _, spot := range b.spots {
		b.meshHosts = max(b.meshHosts, len(spot.hosts))
		b.spend(len(spot.hosts) * (len(spot.hosts) + 2*len(spot.neighbours)))
		for _, host := range spot.hosts {
			b.beside[host].add(spot.hosts...)
			for _, edge := range spot.neighbours {
				b.beside[host].add(b.spots[edge.To].hosts...)
			}
		}
	}
}

// hostsToHome returns the fewest new hosts that could join the ends of a path, or noWay if that is over most.
func (b *beam) hostsToHome(p *path, most int) int {
	clear(b.reached)
	b.hostsBeside(p, p.last, b.front)
	b.hostsBeside(p, p.first, b.goal)
	for hosts := 0; hosts <= most; hosts++ {
		// A used host is free to cross while it has an open candidate.
		clear(b.next)
		for host := b.front.take(); host >= 0; host = b.front.take() {
			b.spend(4 + len(b.front))
			switch {
			case b.reached.has(host):
			case !p.used.has(host):
				b.next.add(host)
			case !b.onHost[host].meets(p.open):
			case b.goal.has(host):
				return hosts
			default:
				b.front.unite(b.beside[host])
			}
			b.reached.add(host)
		}
		if hosts < most && b.next.meets(b.goal) {
			return hosts + 1
		}
		if b.next.empty() {
			break
		}
		for host := range b.next.all() {
			b.front.unite(b.beside[host])
		}
	}
	return noWay
}

// hostsBeside sets hosts to those of a candidate's open neighbours.
func (b *beam) hostsBeside(p *path, id int, hosts bitset) {
	clear(hosts)
	b.spend(2 * len(b.spots[id].neighbours))
	for _, edge := range b.spots[id].neighbours {
		if p.open.has(edge.To) {
			hosts.add(b.spots[edge.To].hosts...)
		}
	}
}

// hostsOwed returns a number of new hosts that a path must still take. An end of the path, or an atom
// on a used host, that has too few neighbours on used hosts needs one of the hosts beside it.
func (b *beam) hostsOwed(p *path) (owed int) {
	claimed, hosts := b.reached, b.front
	clear(claimed)
	// inside counts a candidate's open neighbours on used hosts, and adds the hosts of the others.
	inside := func(id int) (neighbours int) {
		b.spend(2 + len(b.spots[id].neighbours))
		for _, edge := range b.spots[id].neighbours {
			if p.open.has(edge.To) && !p.near.has(edge.To) {
				hosts.add(b.spots[edge.To].hosts...)
			} else if p.open.has(edge.To) || edge.To == p.last && id != p.first || edge.To == p.first && id != p.last {
				neighbours++
			}
		}
		return neighbours
	}
	claim := func() int {
		if hosts.meets(claimed) {
			return 0
		}
		claimed.unite(hosts)
		return 1
	}
	for _, end := range [2]int{p.first, p.last} {
		clear(hosts)
		if inside(end) == 0 {
			owed += claim()
		}
	}
	b.seenAtoms.reset()
	slack, least, stranded := (b.maxHosts-p.hosts)*b.largest-b.chipsLeft, b.meshChips, 0
	for id := range b.inner.all() {
		for _, at := range b.spots[id].atoms {
			if !p.used.has(b.atoms[at].host) || !b.seenAtoms.add(at) {
				continue
			}
			slack += b.atoms[at].chips
			clear(hosts)
			if !slices.ContainsFunc(b.atoms[at].candidates, func(id int) bool { return p.open.has(id) && inside(id) >= 2 }) {
				stranded, least = stranded+claim(), min(least, b.atoms[at].chips)
			}
		}
	}
	return owed + max(0, stranded-slack/least)
}
