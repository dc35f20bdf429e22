package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/match"
)

// cable is the live links between two sockets, in the chips and names of the later capture.
// One that leaves the captures has the zero socket for its second end.
type cable struct {
	cabling.Cable
	lanes []lane
}

// lane is a link, from the first end of its cable to the second.
type lane struct {
	ports [2]cluster.Port
	farID uint64 // of a chip outside the captures
}

var outside cabling.Socket

// cables returns those of a side whose chips both sides have.
func (d *differ) cables(s *side) map[cabling.Cable]*cable {
	cables := map[cabling.Cable]*cable{}
	add := func(key cabling.Cable, l lane) {
		if cables[key] == nil {
			cables[key] = &cable{Cable: key}
		}
		cables[key].lanes = append(cables[key].lanes, l)
	}
	later := func(p cluster.Port) cluster.Port {
		if s == d.old {
			p.Chip = s.Twin[p.Chip]
		}
		return p
	}
	for _, link := range s.Links {
		if s.Twin[link.A.Chip] == match.None || s.Twin[link.B.Chip] == match.None {
			continue
		}
		link = cluster.Link{A: later(link.A), B: later(link.B)}
		key := d.now.layout.Cable(link)
		if key != key.Sorted() {
			link.A, link.B = link.B, link.A
		}
		add(key.Sorted(), lane{ports: [2]cluster.Port{link.A, link.B}})
	}
	for _, loose := range s.Loose {
		near, hasNear := s.ByID[loose.Chip]
		if !hasNear || s.Twin[near] == match.None || d.described {
			continue
		}
		// A link that only one of two captured chips lists is down. One to a host that came or went is part of that change.
		_, farWas := d.old.ByID[loose.FarChip]
		_, farIs := d.now.ByID[loose.FarChip]
		if !farWas && !farIs {
			port := later(cluster.Port{Chip: near, Channel: loose.Channel})
			add(cabling.Cable{d.now.layout.Socket(port), outside}, lane{[2]cluster.Port{port, {Chip: match.None, Channel: loose.FarChannel}}, loose.FarChip})
		}
	}
	return cables
}

func (d *differ) compareCables() {
	old, now := d.cables(d.old), d.cables(d.now)
	var lost, added []*cable
	for _, key := range sortedKeys(old) {
		if now[key] == nil {
			lost = append(lost, old[key])
		}
	}
	for _, key := range sortedKeys(now) {
		if old[key] == nil {
			added = append(added, now[key])
		}
	}
	origins := findMoves(lost, added)
	moved := map[*cable]bool{}
	for _, c := range added {
		if was := origins[c]; was != nil {
			moved[was] = true
			d.moved(was, c, origins)
		}
	}
	for _, c := range lost {
		if !moved[c] {
			d.addCable(CableLost, c, "is gone, with "+plural(len(c.lanes), "link"))
		}
	}
	for _, c := range added {
		if origins[c] == nil {
			d.addCable(CableAdded, c, "is new, with "+plural(len(c.lanes), "link"))
		}
	}
	for _, key := range sortedKeys(now) {
		if old[key] != nil {
			d.compareLanes(old[key], now[key])
		}
	}
}

func sortedKeys(cables map[cabling.Cable]*cable) []cabling.Cable {
	return slices.SortedFunc(maps.Keys(cables), func(x, y cabling.Cable) int { return cmp.Or(x[0].Compare(y[0]), x[1].Compare(y[1])) })
}

// compareLanes knows a lane by its first end, since the links of a cable may cross when it is plugged in again.
func (d *differ) compareLanes(was, is *cable) {
	only := func(c, other *cable) *cable {
		return &cable{c.Cable, slices.DeleteFunc(slices.Clone(c.lanes), func(l lane) bool {
			return slices.ContainsFunc(other.lanes, func(k lane) bool { return k.ports[0] == l.ports[0] })
		})}
	}
	lost, added := only(was, is), only(is, was)
	if d.planned { // a plan is sure of ports, and not of channels
		more := len(is.lanes) - len(was.lanes)
		lost.lanes, added.lanes = lost.lanes[:min(len(lost.lanes), max(0, -more))], added.lanes[:min(len(added.lanes), max(0, more))]
	}
	sameFarEnd := slices.ContainsFunc(is.lanes, func(l lane) bool {
		return slices.ContainsFunc(was.lanes, func(k lane) bool { return k.farID == l.farID && (l.farID == 0 || k.ports[1] == l.ports[1]) })
	})
	if !sameFarEnd && len(lost.lanes) < len(was.lanes) {
		d.addCable(CableMoved, is, "ends at another port or board than before")
		return
	}
	if n := len(lost.lanes); n > 0 {
		d.addCable(LanesLost, lost, fmt.Sprintf("lost %d of its %s", n, plural(len(was.lanes), "link")))
	}
	if n := len(added.lanes); n > 0 {
		d.addCable(LanesAdded, added, fmt.Sprintf("gained %s, and has %d", plural(n, "link"), len(is.lanes)))
	}
}

func (d *differ) addCable(kind Kind, c *cable, what string) {
	if c.IsTrace() && (kind == CableLost || kind == LanesLost) {
		what += "; nobody can reseat a trace"
	}
	describe := d.describer()
	d.add(kind, len(c.lanes), c.ends(), "the %s from %s to %s %s", c.Noun(), describe(c, 0), describe(c, 1), what)
}

func (c *cable) end(i int) cluster.CableEnd {
	var channels []int
	for _, l := range c.lanes {
		channels = append(channels, l.ports[i].Channel)
	}
	slices.Sort(channels)
	return c.Cable[i].End(channels...)
}

func (c *cable) ends() []cluster.CableEnd {
	if c.Cable[1] == outside {
		return []cluster.CableEnd{c.end(0)}
	}
	return []cluster.CableEnd{c.end(0), c.end(1)}
}

// describer returns a function that words the ends of one message, and gives each host's place once.
func (d *differ) describer() func(c *cable, end int) string {
	placed := map[string]bool{}
	return func(c *cable, end int) string {
		e := c.end(end)
		switch {
		case c.Cable[end] == outside:
			return "a host outside the captures"
		case placed[e.Host]:
			return d.now.Hostname(e.Host) + " " + cabling.OnHost(e)
		}
		placed[e.Host] = true
		return cabling.Describe(d.now.Cluster, e)
	}
}
