// Package emulator runs ranks on a configured Tenstorrent fabric, with no hardware. Each live chip is two cores,
// each core is a goroutine, and data between chips moves only along the fabric's routes, where it is counted.
//
// The Comms of a [Core] keep the promises of package weft, so a function written against [weft.Comm] runs here
// unchanged. Only the order of a reduction differs: it follows the routes, not the ranks. It is the same
// on every run, narrow floats are summed in float32 and round once, and all ranks of an all-reduce get the same bits.
//
// The emulator counts bytes. It does not simulate time: see [Traffic.LeastTime] for its one model.
package emulator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/internal/transport/shm"
	"github.com/weftfabric/weft/internal/wait"
	"github.com/weftfabric/weft/lnc"
)

const (
	coresPerChip = 2

	// coreBytes is about what a core needs of its own on a large fabric: its stack, channels, tile and packets.
	coreBytes = 512 << 10
)

// Options tune a run. The zero value is the best default.
type Options struct {
	// Timeout is [weft.Options.Timeout] for every Comm and for Core.LNC. Zero is 10 minutes; negative is none.
	Timeout time.Duration
	// Target is [lnc.Options.Target] for Core.LNC. The default is Trn3.
	Target lnc.Target
	// Unchecked is [lnc.Options.Unchecked] for Core.LNC, which is attached: see [lnc.Attach].
	Unchecked bool

	packetBytes int // tests shrink it, so that short inputs take many packets
}

// Core is what one core of the fabric is given. Its three Comms and LNC may all be in use at once.
type Core struct {
	// Node is the chip that the core is on.
	Node fabric.Node
	// LNC pairs the core with the other one of its chip.
	LNC *lnc.Core
	// All has every core. Those of the i-th chip of [fabric.Fabric.Nodes] are ranks 2i and 2i+1,
	// so a dead chip leaves no gap.
	All *weft.Comm
	// Axis is indexed as ttnn's cluster_axis. Axis[0] has both cores of each live chip in this chip's
	// column of its mesh, and Axis[1] of each in its row. Ranks are in the order of All.
	Axis [2]*weft.Comm
}

// Run calls body once for each core of each live chip, each in its own goroutine, and waits for all.
// A body that returns an error or panics cancels the context of the others, and Run returns that first error.
// When a body ends, its Comms and all that were split from them are closed. Streams are as under [weft.Run].
//
// A call among chips that no route joins fails with [fabric.ErrNoRoute]. The exception is [weft.Comm.Split],
// so that a program can part such chips.
//
// The Traffic is what crossed each link. It is nil only if no body was started.
func Run(ctx context.Context, f *fabric.Fabric, opts Options, body func(ctx context.Context, core *Core) error) (*Traffic, error) {
	switch {
	case ctx == nil:
		return nil, errors.New("emulator: Run: the context is nil")
	case f == nil || f.Graph() == nil:
		return nil, errors.New("emulator: Run: the fabric is nil or was not made by Configure")
	case body == nil:
		return nil, errors.New("emulator: Run: the body is nil")
	}
	m, err := newMachine(f, opts)
	if err != nil {
		return nil, fmt.Errorf("emulator: Run: %w", err)
	}
	comms := make([]*engine.Comm, len(m.cores))
	for rank := range comms {
		comms[rank] = m.cores[rank].onChip
	}
	err = engine.RunRanks(ctx, comms, func(ctx context.Context, rank int) error { return body(ctx, &m.cores[rank].Core) })
	return m.traffic(), err
}

// machine is one run's chips, cores and links.
type machine struct {
	*network
	cores       []core
	timeout     time.Duration
	packetBytes int
}

type core struct {
	Core
	chip   int          // an index into network.nodes
	id     int          // 0 or 1 within the chip
	heap   engine.Heap  // one for all its Comms, so that each frees what another allocated
	onChip *engine.Comm // under LNC; the core's other Comms are its relatives
	waits  fault.Waits  // on all but that one
}

// rank is the core's rank in All, which is its world.
func (c *core) rank() int { return coresPerChip*c.chip + c.id }

func newMachine(f *fabric.Fabric, opts Options) (*machine, error) {
	m := &machine{network: newNetwork(f), timeout: wait.Timeout(opts.Timeout), packetBytes: maxPacketBytes}
	if opts.packetBytes > 0 {
		m.packetBytes = opts.packetBytes
	}
	count := coresPerChip * len(m.nodes)
	if err := sysmem.CheckHeap(int64(count) * coreBytes); err != nil {
		return nil, fmt.Errorf("%d cores: %w", count, err)
	}
	m.cores = make([]core, count)
	for chip := range m.nodes {
		if err := m.addChip(chip, opts); err != nil {
			return nil, err
		}
	}
	m.connect(func(*core) [2]int { return [2]int{} }, func(c *core, comm *weft.Comm) { c.All = comm })
	for axis := range 2 {
		m.connect(func(c *core) [2]int {
			row, col := m.position(c.chip)
			return [2]int{c.Node.Mesh, [2]int{col, row}[axis]}
		}, func(c *core, comm *weft.Comm) { c.Axis[axis] = comm })
	}
	return m, nil
}

func (m *machine) addChip(chip int, opts Options) error {
	pair, err := shm.LocalAmong(coresPerChip, len(m.cores), shm.Options{Timeout: opts.Timeout})
	if err != nil {
		return err
	}
	for id, comm := range pair {
		c := &m.cores[coresPerChip*chip+id]
		c.Node, c.chip, c.id, c.onChip = m.nodes[chip], chip, id, comm
		comm.Among([]int{coresPerChip * chip, coresPerChip*chip + 1}, len(m.cores))
		if c.LNC, err = lnc.Attach((*weft.Comm)(comm), lnc.Options{Target: opts.Target, Unchecked: opts.Unchecked}); err != nil {
			return err
		}
	}
	return nil
}

// connect makes one group of the cores that have the same key, and gives each its Comm.
func (m *machine) connect(key func(*core) [2]int, give func(*core, *weft.Comm)) {
	groups := map[[2]int][]*core{}
	for i := range m.cores {
		c := &m.cores[i]
		groups[key(c)] = append(groups[key(c)], c)
	}
	for _, cores := range groups {
		g := newGroup(m, cores)
		for rank, c := range cores {
			comm := c.onChip.Beside(&g.members[rank], rank, len(cores))
			if len(cores) < len(m.cores) {
				comm.Among(g.world, len(m.cores))
			}
			give(c, (*weft.Comm)(comm))
		}
	}
}
