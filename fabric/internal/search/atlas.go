package search

import (
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// atlas is a complete catalog as a graph: candidates that share no chip are neighbours if links join them.
type atlas struct {
	*catalog
	spots   []spot // by candidate
	atoms   []atom
	levels  []level          // by ascending links
	onHost  []*bitset.BitSet // the candidates that have a chip on each host
	room    []int            // by host: the chips that the meshes could fill
	largest int              // of room

	alwaysOff int   // ranks that are off their seats whichever candidates their meshes take
	rates     []int // ascending: each share of a spot's off that falls on one chip, in parts of offScale
}

type spot struct {
	neighbours []Edge         // with the most links that a connection could get; the most first
	wide       *bitset.BitSet // the neighbours to which some bundle is wider than a port
	overlaps   *bitset.BitSet // itself too
	atoms      []int
	off        int // its ranks that are off their seats, beyond the least of its class
	rate       int // an index into rates
	hosts      []int
	key        uint64 // a hash of its chips, such that disjoint sets combine by exclusive or
}

// atom is the chips of a host that lie in just the same candidates, such as half a tray.
type atom struct {
	chips, host int
	candidates  []int
}

// level is the atlas without its thin edges. An island is a part that is then connected, or overlaps.
type level struct {
	links, thin int   // the least that an edge has, and the most that one left out has
	island      []int // by candidate
	islands     int
	shares      [][]share // by host
}

type share struct{ island, chips int }

// newAtlas has a level for each number of links that tells edges apart, for connections that want up to most.
func (s *solver) newAtlas(c *catalog, most int) *atlas {
	a := &atlas{catalog: c, spots: make([]spot, len(c.candidates)), room: s.hostRoom()}
	a.largest = slices.Max(a.room)
	for range a.room {
		a.onHost = append(a.onHost, bitset.New(uint(len(a.spots))))
	}
	for id := range a.spots {
		a.spots[id].overlaps, a.spots[id].wide = bitset.New(uint(len(a.spots))), bitset.New(uint(len(a.spots)))
	}
	a.findAtoms(s)
	a.findRates()
	var counts []int
	with := make([]contact, len(a.spots))
	for id := range a.spots {
		a.findNeighbours(s, id, with)
		for _, edge := range a.spots[id].neighbours {
			if i, known := slices.BinarySearch(counts, edge.Links); !known {
				counts = slices.Insert(counts, i, edge.Links)
			}
		}
	}
	for i, thin := 0, 0; i < len(counts) && thin < most; i, thin = i+1, counts[i] {
		a.levels = append(a.levels, a.newLevel(s, counts[i], thin))
	}
	return a
}

func (a *atlas) findRates() {
	for _, class := range a.classes {
		least := class.pattern.Ranks
		for _, id := range class.candidates {
			least = min(least, a.candidates[id].off)
		}
		for _, id := range class.candidates {
			a.spots[id].off = a.candidates[id].off - least
		}
		a.alwaysOff += least * class.meshes
	}
	rates := make([]int, len(a.spots))
	for id, c := range a.candidates {
		rates[id] = a.spots[id].off * offScale / len(c.image)
	}
	a.rates = slices.Compact(slices.Sorted(slices.Values(rates)))
	for id, rate := range rates {
		a.spots[id].rate = slices.Index(a.rates, rate)
	}
}

func (a *atlas) findAtoms(s *solver) {
	ids := map[string]int{}
	for chip, candidates := range a.onChip {
		if len(candidates) == 0 {
			continue
		}
		s.spend(20 + 4*len(candidates))
		host, random := s.Host[chip], s.random.Uint64()
		for _, id := range candidates {
			a.spots[id].key ^= random
		}
		key := string(appendInts(appendInts(nil, candidates), []int{host}))
		if _, known := ids[key]; !known {
			ids[key] = len(a.atoms)
			a.addAtom(s, atom{host: host, candidates: candidates})
		}
		a.atoms[ids[key]].chips++
	}
}

func (a *atlas) addAtom(s *solver, at atom) {
	s.spend(len(at.candidates) * len(at.candidates))
	for _, id := range at.candidates {
		spot := &a.spots[id]
		spot.atoms = append(spot.atoms, len(a.atoms))
		if !a.onHost[at.host].Test(uint(id)) {
			a.onHost[at.host].Set(uint(id))
			spot.hosts = append(spot.hosts, at.host)
		}
		setAll(spot.overlaps, at.candidates)
	}
	a.atoms = append(a.atoms, at)
}

// findNeighbours counts in with, which is all zero before and after.
func (a *atlas) findNeighbours(s *solver, id int, with []contact) {
	spot := &a.spots[id]
	on := func(id int) placedShape {
		return placedShape{a.classes[a.candidates[id].class].pattern.Shape, a.candidates[id].image}
	}
	s.contacts.near.reset()
	for _, chip := range a.candidates[id].image {
		for _, edge := range s.Edges[chip] {
			s.spend(2 + len(a.onChip[edge.To]))
			again := !slices.Contains(a.onChip[edge.To], id) && s.contacts.facedAgain(on(id), chip, edge.To)
			for _, other := range a.onChip[edge.To] {
				if spot.overlaps.Test(uint(other)) {
					continue
				}
				if with[other] == (contact{}) {
					spot.neighbours = append(spot.neighbours, Edge{To: other})
				}
				s.contacts.add(&with[other], chip, edge, on(other), again)
			}
		}
	}
	for i, edge := range spot.neighbours {
		if with[edge.To].wide {
			spot.wide.Set(uint(edge.To))
		}
		spot.neighbours[i].Links, with[edge.To] = s.contacts.most(with[edge.To]), contact{}
	}
	spot.neighbours = slices.DeleteFunc(spot.neighbours, func(edge Edge) bool { return edge.Links == 0 })
	s.spend(20 * len(spot.neighbours))
	slices.SortStableFunc(spot.neighbours, func(a, b Edge) int { return b.Links - a.Links })
}

func (a *atlas) newLevel(s *solver, links, thin int) level {
	l := level{links: links, thin: thin, island: make([]int, len(a.spots)), shares: make([][]share, len(a.room))}
	seen := bitset.New(uint(len(a.spots)))
	var queue []int
	reach := func(id int) {
		s.spend(2)
		if !seen.Test(uint(id)) {
			seen.Set(uint(id))
			l.island[id], queue = l.islands, append(queue, id)
		}
	}
	for seed := range a.spots {
		if seen.Test(uint(seed)) {
			continue
		}
		for reach(seed); len(queue) > 0; queue = queue[1:] {
			for _, edge := range a.spots[queue[0]].neighbours {
				if edge.Links >= links {
					reach(edge.To)
				}
			}
			for other := range a.spots[queue[0]].overlaps.EachSet() {
				reach(int(other))
			}
		}
		l.islands++
	}
	for _, at := range a.atoms {
		island, shares := l.island[at.candidates[0]], l.shares[at.host]
		if i := slices.IndexFunc(shares, func(sh share) bool { return sh.island == island }); i >= 0 {
			shares[i].chips += at.chips
		} else {
			l.shares[at.host] = append(shares, share{island, at.chips})
		}
	}
	return l
}

func setAll(set *bitset.BitSet, members []int) {
	for _, i := range members {
		set.Set(uint(i))
	}
}
