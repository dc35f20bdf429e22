package fabric

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/input"
	"github.com/weftfabric/weft/fabric/mgd"
)

// chipKind is all that a pinning can see of a chip.
type chipKind struct {
	mgd.Position
	revision string
}

func kindOf(chip cluster.Chip) chipKind {
	return chipKind{mgd.Position{Tray: chip.Tray, Location: chip.Location}, chip.Revision}
}

// kindsOf returns the kinds of the chips of one architecture, and each kind's index.
func kindsOf(chips []cluster.Chip, arch string) (kinds []chipKind, index map[chipKind]int) {
	index = map[chipKind]int{}
	for _, chip := range chips {
		if _, known := index[kindOf(chip)]; !known && chip.Arch == arch {
			index[kindOf(chip)] = len(kinds)
			kinds = append(kinds, kindOf(chip))
		}
	}
	return kinds, index
}

// pin is a pinning in terms of the kinds of one cluster.
type pin struct {
	mgd.Pinning
	listed  []bool // it names this kind
	allowed []bool // or it is meant for other boards
}

// meshPins are the pinnings of one mesh that are meant for some board of the cluster.
type meshPins struct {
	binding []pin
	absent  []pin // the cluster has none of their positions
	// allowed holds, by pinned chip, the kinds that all binding pinnings leave it.
	allowed map[int][]bool
	// alternatives means that the pinnings contradict each other, and so offer layouts
	// to choose from: each binds only if the mesh covers one of its positions.
	alternatives bool
}

func resolvePins(pinnings []mgd.Pinning, kinds []chipKind) (pins meshPins) {
	for _, pinning := range pinnings {
		p := pin{pinning, make([]bool, len(kinds)), make([]bool, len(kinds))}
		positions, meant := positionSet(pinning.Positions), false
		for i, kind := range kinds {
			applies := pinning.Revision == "" || pinning.Revision == kind.revision
			p.listed[i] = applies && positions[kind.Position]
			p.allowed[i] = p.listed[i] || !applies
			meant = meant || applies
		}
		if slices.Contains(p.listed, true) {
			pins.bind(p)
		} else if meant {
			pins.absent = append(pins.absent, p)
		}
	}
	return pins
}

func (pins *meshPins) bind(p pin) {
	if pins.allowed == nil {
		pins.allowed = map[int][]bool{}
	}
	pins.binding = append(pins.binding, p)
	for _, chip := range p.Chips {
		both := p.allowed
		if before, pinned := pins.allowed[chip]; pinned {
			both = make([]bool, len(before))
			for i := range both {
				both[i] = before[i] && p.allowed[i]
			}
			pins.alternatives = pins.alternatives || !slices.Contains(both, true)
		}
		pins.allowed[chip] = both
	}
}

// vanished reports whether the mesh is pinned, but only to positions that do not exist.
func (pins *meshPins) vanished() bool { return len(pins.binding) == 0 && len(pins.absent) > 0 }

// absentFindings reports the pinnings that name no position of the cluster.
func (pins *meshPins) absentFindings(g *mgd.Graph) (findings []Finding) {
	for _, p := range pins.absent {
		f := Finding{Severity: SeverityWarning, Code: codePinningIgnored, Message: p.describe(g) + " is ignored: no chip of the cluster is there"}
		if pins.vanished() {
			f = Finding{Severity: SeverityError, Code: codePinning, Message: p.describe(g) + " cannot be met: no chip of the cluster is there"}
		}
		findings = append(findings, f)
	}
	return findings
}

func (p *pin) describe(g *mgd.Graph) string {
	nodes := make([]Node, len(p.Chips))
	for i, chip := range p.Chips {
		nodes[i] = Node{g.Meshes[p.Mesh].ID, chip}
	}
	places := []string{"no position"}
	for i, at := range p.Positions {
		places = append(places[:i], fmt.Sprintf("tray %d location %d", at.Tray, at.Location))
	}
	return input.At(g.File, p.Line, fmt.Sprintf("the pinning of %s to %s", listOf(nodes), listOf(places)))
}

// key is equal for meshes whose pinnings bind alike.
func (pins *meshPins) key() string {
	var key []byte
	if !pins.alternatives {
		for _, chip := range slices.Sorted(maps.Keys(pins.allowed)) {
			key = fmt.Append(key, chip, pins.allowed[chip])
		}
		return string(key)
	}
	for _, p := range pins.binding {
		key = fmt.Append(key, p.Chips, p.listed, p.allowed)
	}
	return string(key)
}
