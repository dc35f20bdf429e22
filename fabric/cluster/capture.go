package cluster

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weftfabric/weft/internal/planner/codes"
)

const (
	archWormhole  = "wormhole_b0"
	archBlackhole = "blackhole"
)

var archNames = map[string]string{
	"wormhole": archWormhole, archWormhole: archWormhole, archBlackhole: archBlackhole, "quasar": "quasar",
}

// capture is one host's file. Its ports index its own chips.
type capture struct {
	file      string
	chips     []Chip // by ascending ID
	anonymous bool   // the file gives no unique ids
	local     []Link
	remote    []remoteLink
	warnings  []Warning
}

// remoteLink is this host's word on a link to another.
type remoteLink struct {
	near       Port
	farID      uint64
	farChannel int
	line       int
}

type captureReader struct {
	*document
	*capture
	index   map[int]int // from a chip's ID to its place in chips
	onBoard []bool      // by chip: boards lists it
}

func readCapture(d *document) (*capture, error) {
	r := captureReader{document: d, capture: &capture{file: d.File}, index: map[int]int{}}
	r.readChips()
	if len(r.chips) == 0 {
		return nil, d.Err()
	}
	r.readUniqueIDs()
	r.readLocalLinks()
	r.readRemoteLinks()
	r.readBoards()
	r.readPCIe()
	r.readPositions()
	r.readAddresses()
	r.checkWhole()
	r.capture.warnings = d.warnings
	return r.capture, d.Err()
}

func (r *captureReader) readChips() {
	all := r.keys["arch"]
	switch {
	case all == nil:
		r.Addf(0, "not a cluster file: it has no key by which a capture (arch), a mapping file or a system descriptor is known")
		return
	case len(all.Content) == 0:
		r.Addf(all.Line, "arch lists no chips; it must map each chip id to an architecture")
		return
	case len(all.Content)/2 > maxChips:
		r.Addf(all.Line, "arch lists more than the limit of %d chips", maxChips)
		return
	}
	first := ""
	for key, value := range r.entries(all, "arch") {
		id, ok := r.smallNumber(key, "a chip id in arch")
		if !ok {
			continue
		}
		arch := archNames[strings.ToLower(value.Value)]
		first = cmp.Or(first, arch)
		if arch == "" {
			r.Addf(value.Line, "chip %d has the unknown architecture %.40q; known are wormhole_b0, blackhole and quasar", id, value.Value)
		} else if arch != first {
			r.Addf(value.Line, "chip %d is %s, but an earlier chip is %s; one host has one architecture", id, arch, first)
		}
		if _, repeated := r.index[id]; repeated {
			r.Addf(key.Line, "arch lists chip %d twice", id)
			continue
		}
		r.index[id] = 0
		r.chips = append(r.chips, Chip{ID: id, Arch: arch})
	}
	slices.SortFunc(r.chips, func(a, b Chip) int { return cmp.Compare(a.ID, b.ID) })
	for i, chip := range r.chips {
		r.index[chip.ID] = i
	}
}

// perChip yields the values of a map from chip ids, each with its index into chips.
// Entries for chips that arch does not list describe nothing, and are passed over.
func (r *captureReader) perChip(key string) iter.Seq2[int, *yaml.Node] {
	return func(yield func(int, *yaml.Node) bool) {
		seen := make([]bool, len(r.chips))
		what := "a chip id in " + key
		for chip, value := range r.entries(r.keys[key], key) {
			i, ok := r.listedChip(chip, what)
			if !ok {
				continue
			}
			if seen[i] {
				r.Addf(chip.Line, "%s lists chip %d twice", key, r.chips[i].ID)
			}
			seen[i] = true
			if !yield(i, value) {
				return
			}
		}
	}
}

func (r *captureReader) listedChip(n *yaml.Node, what string) (int, bool) {
	id, ok := r.smallNumber(n, what)
	i, listed := r.index[id]
	return i, ok && listed
}

func (r *captureReader) readUniqueIDs() {
	all := r.keys["chip_unique_ids"]
	r.anonymous = isNull(all) || all.Kind != yaml.ScalarNode && len(all.Content) == 0
	if r.anonymous {
		for i := range r.chips {
			r.chips[i].UniqueID = uint64(r.chips[i].ID) << 32 // as tt-umd makes them up
		}
		return
	}
	owner := map[uint64]int{}
	given := make([]bool, len(r.chips))
	for i, value := range r.perChip("chip_unique_ids") {
		given[i] = true
		id, ok := r.number(value, "a unique id", math.MaxUint64)
		if !ok {
			continue
		}
		if other, taken := owner[id]; taken && other != i {
			r.Addf(value.Line, "chips %d and %d have the same unique id, %d", r.chips[other].ID, r.chips[i].ID, id)
		}
		owner[id], r.chips[i].UniqueID = i, id
	}
	if i := slices.Index(given, false); i >= 0 {
		r.Addf(all.Line, "chip_unique_ids lacks chip %d", r.chips[i].ID)
	}
}

// linkEnds yields the two ends of each entry of a list of links.
func (r *captureReader) linkEnds(key string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(a, b *yaml.Node) bool) {
		for _, link := range r.items(r.keys[key], key) {
			// A third item, routing_enabled, is one that tt-umd never reads.
			if link.Kind != yaml.SequenceNode || len(link.Content) < 2 || len(link.Content) > 3 {
				r.Addf(link.Line, "an entry of %s must be a list of two ends", key)
			} else if len(link.Content) == 3 && r.field(link.Content[2], "chan") != nil {
				r.Addf(link.Line, "an entry of %s has three ends", key)
			} else if !yield(link.Content[0], link.Content[1]) {
				return
			}
		}
	}
}

func (r *captureReader) readEnd(end *yaml.Node, chipKey string, limit uint64) (chip uint64, channel int, ok bool) {
	chipNode, channelNode := r.field(end, chipKey), r.field(end, "chan")
	if chipNode == nil || channelNode == nil {
		r.Addf(end.Line, "this end of a link needs %s and chan", chipKey)
		return 0, 0, false
	}
	chip, chipOK := r.number(chipNode, chipKey, limit)
	channel, channelOK := r.smallNumber(channelNode, "chan")
	return chip, channel, chipOK && channelOK
}

func (r *captureReader) readPort(end *yaml.Node) (Port, bool) {
	id, channel, ok := r.readEnd(end, "chip", maxNumber)
	i, listed := r.index[int(id)]
	if ok && !listed {
		r.Addf(end.Line, "a link names chip %d, which arch does not list", id)
	}
	return Port{i, channel}, ok && listed
}

func (r *captureReader) readLocalLinks() {
	peer := map[Port]Port{}
	for first, second := range r.linkEnds(localKey) {
		a, okA := r.readPort(first)
		b, okB := r.readPort(second)
		if !okA || !okB {
			continue
		}
		if a.Chip == b.Chip {
			r.warnf(first.Line, codes.CaptureNote, "the link from chip %d to itself is ignored", r.chips[a.Chip].ID)
			continue
		}
		if known, ok := peer[a]; ok && known == b {
			continue
		}
		for _, port := range []Port{a, b} {
			if other, taken := peer[port]; taken {
				r.Addf(first.Line, "chip %d channel %d is already linked to chip %d channel %d",
					r.chips[port.Chip].ID, port.Channel, r.chips[other.Chip].ID, other.Channel)
			}
		}
		peer[a], peer[b] = b, a
		r.local = append(r.local, Link{a, b})
	}
}

func (r *captureReader) readRemoteLinks() {
	index := map[Port]int{}
	for first, second := range r.linkEnds(remoteKey) {
		near, nearOK := r.readPort(first)
		farID, farChannel, farOK := r.readEnd(second, "remote_chip_id", math.MaxUint64)
		if !nearOK || !farOK {
			continue
		}
		link := remoteLink{near, farID, farChannel, first.Line}
		if i, repeated := index[near]; repeated { // tt-umd keeps the last
			r.remote[i] = link
			continue
		}
		index[near] = len(r.remote)
		r.remote = append(r.remote, link)
	}
}
