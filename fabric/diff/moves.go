package diff

import (
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/cabling"
)

// anchor is where a cable is plugged in: a port or, on a board whose ports are not known, a channel.
type anchor struct {
	cabling.Socket
	channel int
}

func (c *cable) anchors(end int) (anchors []anchor) {
	socket := c.Cable[end]
	switch {
	case socket == outside || c.Fixed():
	case socket.Port != 0:
		anchors = append(anchors, anchor{Socket: socket})
	default:
		for _, l := range c.lanes {
			anchors = append(anchors, anchor{socket, l.ports[end].Channel})
		}
	}
	return anchors
}

// sharedEnd returns which end of each of two cables is in the same place.
func sharedEnd(was, is *cable) (old, now int, ok bool) {
	for old := range 2 {
		for now := range 2 {
			if slices.ContainsFunc(was.anchors(old), func(a anchor) bool { return slices.Contains(is.anchors(now), a) }) {
				return old, now, true
			}
		}
	}
	return 0, 0, false
}

// distance says how far the loose end of a cable would have moved.
func distance(was, is *cable) int {
	old, now, _ := sharedEnd(was, is)
	switch from, to := was.Cable[1-old], is.Cable[1-now]; {
	case from.Board == to.Board:
		return 0
	case from.Host == to.Host:
		return 1
	}
	return 2
}

// findMoves pairs as many added cables as it can with lost ones that share an end, preferring short moves.
func findMoves(lost, added []*cable) (origins map[*cable]*cable) {
	at := map[anchor][]*cable{}
	for _, c := range added {
		for _, a := range slices.Concat(c.anchors(0), c.anchors(1)) {
			at[a] = append(at[a], c)
		}
	}
	origins = map[*cable]*cable{}
	var assign func(was *cable, tried map[*cable]bool) bool
	assign = func(was *cable, tried map[*cable]bool) bool {
		var choices []*cable
		for _, a := range slices.Concat(was.anchors(0), was.anchors(1)) {
			choices = append(choices, at[a]...)
		}
		slices.SortStableFunc(choices, func(x, y *cable) int { return distance(was, x) - distance(was, y) })
		for _, displace := range []bool{false, true} {
			for _, c := range choices {
				if tried[c] || (origins[c] != nil) != displace {
					continue
				}
				tried[c] = true
				if !displace || assign(origins[c], tried) {
					origins[c] = was
					return true
				}
			}
		}
		return false
	}
	for _, was := range lost {
		assign(was, map[*cable]bool{})
	}
	return origins
}

func (d *differ) moved(was, is *cable, origins map[*cable]*cable) {
	old, now, _ := sharedEnd(was, is)
	describe := d.describer()
	message := fmt.Sprintf("the %s from %s moved from %s to %s", is.Noun(), describe(is, now), describe(was, 1-old), describe(is, 1-now))
	if len(is.lanes) != len(was.lanes) {
		message += fmt.Sprintf(", and has %s where it had %d", plural(len(is.lanes), "link"), len(was.lanes))
	}
	for other, origin := range origins {
		if from, to := was.Cable[1-old], is.Cable[1-now]; other != is && from.Port != 0 && to.Port != 0 &&
			slices.Contains(other.Cable[:], from) && slices.Contains(origin.Cable[:], to) {
			message += "; two cables are swapped"
			break
		}
	}
	d.changes = append(d.changes, Change{CableMoved, len(is.lanes), message, is.ends(), was.ends()})
}
