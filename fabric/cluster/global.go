package cluster

import (
	"math"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	hostsKey   = "compute_node_specs"
	withinKey  = "local_eth_connections"
	betweenKey = "global_eth_connections"
)

type globalReader struct {
	*description
	yaml *document
}

// readGlobal reads a global system descriptor, which lists every link that validation found.
func readGlobal(doc *document) (*Cluster, error) {
	r := globalReader{newDescription(doc.File, Discovered), doc}
	r.Problems, r.warnings = *doc.Problems, doc.warnings
	doc.Problems = &r.Problems
	for _, key := range []string{hostsKey, withinKey, betweenKey} {
		if doc.keys[key] == nil {
			r.Addf(0, "the file looks cut short: it lacks %s, which run_cluster_validation always writes", key)
		}
	}
	if last := doc.keys[betweenKey]; last != nil && isNull(last) && last.Value == "" {
		r.Addf(last.Line, "the file looks cut short: nothing follows %s; write [] for no links", betweenKey)
	}
	for name, host := range doc.entries(doc.keys[hostsKey], hostsKey) {
		r.readHost(name, host)
	}
	if r.Any() {
		return nil, r.failure()
	}
	for _, key := range []string{withinKey, betweenKey} {
		for _, link := range doc.items(doc.keys[key], key) {
			if link.Kind != yaml.SequenceNode || len(link.Content) != 2 {
				r.Addf(link.Line, "an entry of %s must be a list of two ends", key)
			} else {
				r.addLink(link.Line, r.readEnd(link.Content[0]), r.readEnd(link.Content[1]))
			}
		}
	}
	return r.cluster()
}

// need returns a field that n must have, or else nil.
func (r globalReader) need(n *yaml.Node, name string) *yaml.Node {
	value := r.yaml.field(n, name)
	if value == nil {
		r.Addf(n.Line, "this entry lacks %s", name)
	}
	return value
}

func (r globalReader) number(n *yaml.Node, name string, limit uint64) (uint64, bool) {
	if value := r.need(n, name); value != nil {
		return r.yaml.number(value, name, limit)
	}
	return 0, false
}

func (r globalReader) readHost(name, spec *yaml.Node) {
	host := r.addHost(name.Line, Place{Hostname: name.Value}, "")
	if motherboard := r.yaml.field(spec, "motherboard"); !isNull(motherboard) {
		host.motherboard = motherboard.Value
	}
	for _, entry := range r.yaml.items(r.need(spec, "asic_info"), "asic_info") {
		tray, ok := r.number(entry, "tray_id", maxNumber)
		boardType := r.need(entry, "board_type")
		if !ok || boardType == nil {
			continue
		}
		if b := r.addBoard(entry.Line, host, uint32(tray), boardType.Value); b != nil {
			r.readChips(b, r.need(entry, "asics"))
		}
	}
}

func (r globalReader) readChips(b *describedBoard, all *yaml.Node) {
	for _, entry := range r.yaml.items(all, "asics") {
		number, hasLocation := r.number(entry, "asic_location", maxNumber)
		id, hasID := r.number(entry, "asic_id", math.MaxUint64)
		switch location := int(number); {
		case !hasLocation || !hasID:
		case !slices.Contains(b.Locations, location):
			r.Addf(entry.Line, "asic_location is %d, and this board has %v", location, b.Locations)
		case b.chips[location] != nil:
			r.Addf(entry.Line, "%v is given twice", b.chips[location])
		default:
			b.chips[location] = &describedChip{board: b, location: location, uniqueID: id}
		}
	}
}

// readEnd returns the zero lane after an error.
func (r globalReader) readEnd(end *yaml.Node) lane {
	name := r.need(end, "host_name")
	tray, hasTray := r.number(end, "tray_id", maxNumber)
	location, hasLocation := r.number(end, "asic_location", maxNumber)
	channel, hasChannel := r.number(end, "chan_id", maxNumber)
	if name == nil || !hasTray || !hasLocation || !hasChannel {
		return lane{}
	}
	if len(name.Value) > maxNameBytes || r.named[name.Value] == nil {
		r.Addf(end.Line, "a link names the host %.80q, which %s does not list", name.Value, hostsKey)
		return lane{}
	}
	return r.findLane(end.Line, r.named[name.Value], uint32(tray), uint32(location), uint32(channel))
}
