package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weftfabric/weft/fabric/internal/board"
	"github.com/weftfabric/weft/fabric/internal/input"
	"github.com/weftfabric/weft/fabric/internal/textproto"
	"github.com/weftfabric/weft/internal/planner/codes"
)

const (
	maxNameBytes = 255 // of a host, hall or aisle, which findings repeat
	maxTray      = 255 // a card on an unknown motherboard has its bus id for a tray
	maxChannel   = 15
)

// description gathers a cluster from a descriptor, in which a chip is a host, a tray and a location.
// Its methods report errors at the lines that they are given.
type description struct {
	input.Problems
	source   Source
	hosts    []*describedHost
	named    map[string]*describedHost
	chips    int
	links    [][2]lane
	peers    map[laneUse]lane
	warnings []Warning
}

type describedHost struct {
	name        string
	place       Place // zero if the descriptor does not name the host
	motherboard string
	line        int
	boards      map[uint32]*describedBoard // by tray
}

type describedBoard struct {
	board.Type
	host  *describedHost
	tray  int
	chips map[int]*describedChip // by location
}

type describedChip struct {
	board    *describedBoard
	location int
	uniqueID uint64
	index    int // in the finished cluster
}

func (c *describedChip) String() string {
	return fmt.Sprintf("%s tray %d location %d", c.board.host.name, c.board.tray, c.location)
}

// lane is one end of a link.
type lane struct {
	chip    *describedChip
	channel int
}

// laneUse tells links within a host from those between hosts, since real hosts list some channels as both.
type laneUse struct {
	lane
	oneHost bool
}

func newDescription(path string, source Source) *description {
	return &description{Problems: input.Problems{File: path}, source: source, named: map[string]*describedHost{}, peers: map[laneUse]lane{}}
}

func (d *description) notef(line int, format string, args ...any) {
	const maxNotes = 100
	if w := (Warning{codes.CaptureNote, d.File, line, fmt.Sprintf(format, args...)}); len(d.warnings) < maxNotes && !slices.Contains(d.warnings, w) {
		d.warnings = append(d.warnings, w)
	}
}

// decode reads protobuf text. It returns nil after an error.
func (d *description) decode(text []byte, file proto.Message) textproto.Lines {
	decoder := textproto.Decoder{Problems: &d.Problems, MaxValues: maxNodes, Warn: func(line int, code, message string) {
		d.warnings = append(d.warnings, Warning{code, d.File, line, message})
	}}
	return decoder.Decode(text, file)
}

// failure returns the errors with the misspellings, which are often their cause.
func (d *description) failure() error {
	all := []error{d.Err()}
	for _, w := range d.warnings {
		if w.Code == codes.UnknownField {
			all = append(all, errors.New(input.At(w.File, w.Line, "warning: "+w.Message)))
		}
	}
	return errors.Join(all...)
}

// addHost adds a host that the descriptor names.
func (d *description) addHost(line int, place Place, motherboard string) *describedHost {
	host := &describedHost{place.Hostname, place, motherboard, line, map[uint32]*describedBoard{}}
	switch other := d.named[host.name]; {
	case host.name == "":
		d.Addf(line, "this host has no name")
	case max(len(host.name), len(place.Hall), len(place.Aisle)) > maxNameBytes:
		d.Addf(line, "this host's name, hall or aisle is longer than the limit of %d bytes", maxNameBytes)
	case other != nil:
		d.Addf(line, "the host %q is also at line %d", host.name, other.line)
	}
	d.hosts, d.named[host.name] = append(d.hosts, host), host
	return host
}

// addBoard adds a board without chips. It returns nil after an error.
func (d *description) addBoard(line int, host *describedHost, tray uint32, boardType string) *describedBoard {
	kind, known := board.TypeNamed(boardType)
	last := uint32(maxTray)
	if kind.Galaxy {
		last = 4
	}
	switch {
	case !known:
		d.Addf(line, "unknown board_type %.40q; known are %s", boardType, strings.Join(board.TypeNames(), ", "))
	case tray < 1 || tray > last:
		d.Addf(line, "tray_id is %d; for this board it must be from 1 to %d", tray, last)
	case host.boards[tray] != nil:
		d.Addf(line, "%s has two boards with tray_id %d", host.name, tray)
	case d.chips+len(kind.Locations) > maxChips:
		d.Addf(0, "the cluster passes the limit of %d chips", maxChips)
	case len(host.boards) > 0 && host.arch() != kind.Arch:
		d.Addf(line, "this board is %s, but an earlier one of %s is %s; one host has one architecture", kind.Arch, host.name, host.arch())
	default:
		d.chips += len(kind.Locations)
		host.boards[tray] = &describedBoard{kind, host, int(tray), map[int]*describedChip{}}
		return host.boards[tray]
	}
	return nil
}

func (h *describedHost) arch() string {
	for _, b := range h.boards {
		return b.Arch
	}
	return ""
}

// planBoard adds a board with all its chips. Their unique ids follow from the host's
// name and their places, so that they outlast other changes to the plan.
func (d *description) planBoard(line int, host *describedHost, tray uint32, boardType string) *describedBoard {
	b := d.addBoard(line, host, tray, boardType)
	if b == nil {
		return nil
	}
	name := fnv.New64a()
	name.Write([]byte(host.place.Hostname))
	for _, location := range b.Locations {
		b.chips[location] = &describedChip{board: b, location: location, uniqueID: name.Sum64()<<12 | uint64(b.tray<<4|location)}
	}
	return b
}

func (d *description) findBoard(line int, host *describedHost, tray uint32) *describedBoard {
	if host.boards[tray] == nil {
		d.Addf(line, "%s has no board with tray_id %d", host.name, tray)
	}
	return host.boards[tray]
}

// findLane returns the zero lane after an error.
func (d *description) findLane(line int, host *describedHost, tray, location, channel uint32) lane {
	switch b := d.findBoard(line, host, tray); {
	case b == nil:
	case b.chips[int(location)] == nil:
		d.Addf(line, "%s tray %d has no chip with asic_location %d", host.name, tray, location)
	case channel > maxChannel:
		d.Addf(line, "chan_id is %d; it must be from 0 to %d", channel, maxChannel)
	default:
		return lane{b.chips[int(location)], int(channel)}
	}
	return lane{}
}

// addLink adds a link once, unless an end is the zero lane.
func (d *description) addLink(line int, a, b lane) {
	if a.chip == nil || b.chip == nil {
		return
	}
	oneHost := a.chip.board.host == b.chip.board.host
	if a.chip == b.chip {
		d.notef(line, "the link from %v to itself is ignored", a.chip)
		return
	}
	if d.peers[laneUse{a, oneHost}] == b {
		return
	}
	for _, end := range []lane{a, b} {
		if other, taken := d.peers[laneUse{end, oneHost}]; taken {
			d.Addf(line, "%v channel %d is already linked to %v channel %d", end.chip, end.channel, other.chip, other.channel)
		}
	}
	d.peers[laneUse{a, oneHost}], d.peers[laneUse{b, oneHost}] = b, a
	d.links = append(d.links, [2]lane{a, b})
}

// cluster returns what has been gathered, or else the errors.
func (d *description) cluster() (*Cluster, error) {
	if d.Any() {
		return nil, d.failure()
	}
	c := &Cluster{Files: map[string]string{}, Sources: map[string]Source{}, Places: map[string]Place{}, Motherboards: map[string]string{}}
	owners, revisions := map[uint64]*describedChip{}, d.revisions()
	for _, host := range d.hosts {
		first := len(c.Chips)
		for _, chip := range host.chipsInOrder() {
			if other := owners[chip.uniqueID]; other != nil {
				d.Addf(host.line, "%v and %v have the same unique id, %d", other, chip, chip.uniqueID)
			}
			owners[chip.uniqueID], chip.index = chip, len(c.Chips)
			c.Chips = append(c.Chips, chip.finished(chip.index-first, revisions[host]))
		}
		if len(c.Chips) == first {
			d.Addf(host.line, "the host %s has no chips", host.name)
		}
		c.Files[host.name], c.Sources[host.name], c.Motherboards[host.name] = d.File, d.source, host.motherboard
		if host.place != (Place{}) {
			c.Places[host.name] = host.place
		}
	}
	if len(d.hosts) == 0 {
		d.Addf(0, "the descriptor has no hosts")
	}
	if d.Any() {
		return nil, d.failure()
	}
	for _, link := range d.links {
		c.Links = append(c.Links, Link{Port{link[0].chip.index, link[0].channel}, Port{link[1].chip.index, link[1].channel}})
	}
	c.Warnings = d.warnings
	return c, nil
}

func (h *describedHost) chipsInOrder() (chips []*describedChip) {
	for _, b := range h.boards {
		chips = slices.AppendSeq(chips, maps.Values(b.chips))
	}
	slices.SortFunc(chips, func(a, b *describedChip) int { return cmp.Or(a.board.tray-b.board.tray, a.location-b.location) })
	return chips
}

func (c *describedChip) finished(id int, revision string) Chip {
	b := c.board
	chip := Chip{UniqueID: c.uniqueID, Host: b.host.name, ID: id, Arch: b.Arch, Location: c.location, BoardType: b.Name, PCIe: b.OnPCIe(c.location)}
	if b.Galaxy {
		chip.Tray, chip.Revision = b.tray, revision
		chip.PCIAddress = busAddress(trayBuses[b.Arch][b.tray-1] | uint64(c.location)) // inferred: tt-metal gets both from the bus
	} else {
		chip.Slot = b.tray
	}
	return chip
}

// revisions tells the board revision of each Galaxy, which no descriptor gives. Blackhole's differ in
// the trays that their linking boards join: on rev C, boards 1 and 2 join trays 1-2 and 3-4, and board 3 the others.
func (d *description) revisions() map[*describedHost]string {
	forC := map[*describedHost]int{} // links that fit rev C, less those that fit rev A/B
	for _, link := range d.links {
		a, b := link[0].chip.board, link[1].chip.board
		connector := a.Connector(link[0].chip.location, link[0].channel)
		if a.host != b.host || !slices.Contains(linkingBoards, connector) {
			continue
		}
		if pair := [2]int{min(a.tray, b.tray), max(a.tray, b.tray)}; slices.Contains(linkedTrays(connector, revisionC), pair) {
			forC[a.host]++
		} else if slices.Contains(linkedTrays(connector, revisionAB), pair) {
			forC[a.host]--
		}
	}
	revisions := map[*describedHost]string{}
	for _, host := range d.hosts {
		switch {
		case host.arch() == archWormhole:
			revisions[host] = revisionWH
		case forC[host] > 0:
			revisions[host] = revisionC
		default:
			revisions[host] = revisionAB
			if forC[host] == 0 && slices.ContainsFunc(slices.Collect(maps.Values(host.boards)), func(b *describedBoard) bool { return b.Galaxy }) {
				d.notef(host.line, "no linking board tells the board revision of %s, which is taken to be rev A/B", host.name)
			}
		}
	}
	return revisions
}
