package emulator_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/testutil/conformance"
)

const switched = `
	switch_descriptors { name: "S" arch: BLACKHOLE device_topology { dims: [1, 2] } channels { count: 2 } }
	graph_descriptors {
		name: "G" type: "FABRIC"
		instances { mesh { mesh_descriptor: "M" mesh_id: 0 } }
		instances { mesh { mesh_descriptor: "M" mesh_id: 1 } }
		instances { switch { switch_descriptor: "S" switch_id: 2 } }
		connections { nodes { mesh { mesh_descriptor: "M" mesh_id: 0 } } nodes { switch { switch_descriptor: "S" switch_id: 2 } } channels { count: 2 } }
		connections { nodes { mesh { mesh_descriptor: "M" mesh_id: 1 } } nodes { switch { switch_descriptor: "S" switch_id: 2 } } channels { count: 1 } }
	}
	top_level_instance { graph { graph_descriptor: "G" graph_id: 0 } }`

var fabrics = []struct {
	name, descriptor string
	down             []string
}{
	{"one-chip", grid(1, 1, false, false), nil},
	{"mesh", grid(2, 3, false, false), nil},
	{"torus", grid(3, 3, true, true), nil},
	{"ring-of-meshes", meshes(mesh(1, 2, false, false), 3, [2]int{0, 2}, [2]int{2, 1}, [2]int{1, 0}), nil},
	{"switch", mesh(1, 2, false, false) + switched, nil},
	{"dead-pairs", grid(2, 3, false, false), []string{"M0D0-M0D1", "M0D1-M0D2", "M0D3-M0D4:1"}},
	{"dead-chip", grid(3, 3, false, false), []string{"M0D1"}},
	{"torus-with-dead-chip", grid(3, 3, true, true), []string{"M0D0"}},
}

var comms = []struct {
	name string
	of   func(context.Context, *emulator.Core) (*weft.Comm, error)
}{
	{"all", func(_ context.Context, c *emulator.Core) (*weft.Comm, error) { return c.All, nil }},
	{"axis-0", func(_ context.Context, c *emulator.Core) (*weft.Comm, error) { return c.Axis[0], nil }},
	{"axis-1", func(_ context.Context, c *emulator.Core) (*weft.Comm, error) { return c.Axis[1], nil }},
	// These children are scattered, have one core of some chips and both of others, and run backwards.
	{"split", func(ctx context.Context, c *emulator.Core) (*weft.Comm, error) {
		return c.All.Split(ctx, c.All.Rank()/3%2, -c.All.Rank())
	}},
}

func TestConformance(t *testing.T) {
	config := conformance.Config{Seed: *seed, Rounds: 36, MaxLen: 100}
	if testing.Short() {
		config.Rounds = 12
	}
	for i, on := range fabrics {
		f := configured(t, on.descriptor, on.down...)
		for j, comm := range comms {
			if testing.Short() && j != i%len(comms) {
				continue
			}
			config.Seed++
			for _, test := range conformance.Cases(config) {
				t.Run(on.name+"/"+comm.name+"/"+test.Name, func(t *testing.T) {
					run(t, f, emulator.Tiny(watchdog), func(ctx context.Context, core *emulator.Core) error {
						c, err := comm.of(ctx, core)
						if err != nil || test.Breaks && c.Size() == 1 {
							return err
						}
						return test.Run(ctx, c)
					})
				})
			}
		}
	}
}

func TestConformanceWithFullPackets(t *testing.T) {
	f := configured(t, grid(2, 2, false, false), "M0D1")
	for _, test := range conformance.Cases(conformance.Config{Seed: *seed, Rounds: 12, MaxLen: 100_000}) {
		t.Run(test.Name, func(t *testing.T) {
			run(t, f, watchdog, func(ctx context.Context, core *emulator.Core) error { return test.Run(ctx, core.All) })
		})
	}
}

func TestCommsRunAtOnce(t *testing.T) {
	collectives := conformance.Cases(conformance.Config{Seed: *seed, Rounds: 24, MaxLen: 100})[0]
	run(t, configured(t, grid(2, 3, false, true)), emulator.Tiny(watchdog), func(ctx context.Context, core *emulator.Core) error {
		var calls sync.WaitGroup
		errs := make([]error, 4)
		for i, c := range []*weft.Comm{core.All, core.Axis[0], core.Axis[1]} {
			calls.Go(func() { errs[i] = collectives.Run(ctx, c) })
		}
		for i := 0; i < 100 && errs[3] == nil; i++ {
			errs[3] = meetOnChip(ctx, core)
		}
		calls.Wait()
		return errors.Join(errs...)
	})
}

// randomFaults takes down pairs, links and chips for as long as the fabric still configures.
func randomFaults(t *testing.T, random *rand.Rand, descriptor string) (down []string) {
	f := configured(t, descriptor)
	for range 1 + random.IntN(6) {
		links := f.Links()
		if len(links) == 0 {
			break
		}
		l := links[random.IntN(len(links))]
		fault := []string{fmt.Sprint(l.From, "-", l.To), fmt.Sprint(l.From, "-", l.To, ":1"), l.To.String()}[random.IntN(3)]
		if poorer := planned(t, descriptor, append(down, fault)...).Fabric; poorer != nil {
			f, down = poorer, append(down, fault)
		}
	}
	return down
}

func TestRandomFaults(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	for attempt := range uint64(40) {
		shape := mesh(1+random.IntN(4), 2+random.IntN(3), random.IntN(2) == 0, random.IntN(2) == 0)
		descriptor := meshes(shape, 1)
		if attempt%4 == 0 {
			descriptor = meshes(mesh(2, 2, false, false), 3, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 0})
		}
		down := randomFaults(t, random, descriptor)
		t.Run(fmt.Sprint(attempt, down), func(t *testing.T) {
			p := planned(t, descriptor, down...)
			suite := conformance.Cases(conformance.Config{Seed: *seed + attempt, Rounds: 6, MaxLen: 30})
			traffic := run(t, p.Fabric, emulator.Tiny(watchdog), func(ctx context.Context, core *emulator.Core) error {
				c, err := comms[attempt/4%4].of(ctx, core)
				if err != nil {
					return err
				}
				return errors.Join(suite[0].Run(ctx, c), suite[1].Run(ctx, c))
			})
			checkLinksAreLive(t, p, traffic)
		})
	}
}

func TestRanksSkipDeadChips(t *testing.T) {
	type place struct {
		node                       fabric.Node
		id                         int
		rank0, size0, rank1, size1 int
	}
	got := make([]place, 10)
	run(t, configured(t, grid(2, 3, false, false), "M0D0"), watchdog, func(_ context.Context, c *emulator.Core) error {
		got[c.All.Rank()] = place{c.Node, c.LNC.ProgramID(), c.Axis[0].Rank(), c.Axis[0].Size(), c.Axis[1].Rank(), c.Axis[1].Size()}
		return nil
	})
	for rank, want := range map[int]place{
		0: {fabric.Node{Chip: 1}, 0, 0, 4, 0, 4},
		3: {fabric.Node{Chip: 2}, 1, 1, 4, 3, 4},
		5: {fabric.Node{Chip: 3}, 1, 1, 2, 1, 6},
		8: {fabric.Node{Chip: 5}, 0, 2, 4, 4, 6},
	} {
		if got[rank] != want {
			t.Errorf("rank %d is %+v, want %+v", rank, got[rank], want)
		}
	}
}
