package shm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/quota"
	"github.com/weftfabric/weft/internal/transport/arena"
	"github.com/weftfabric/weft/internal/transport/rendezvous"
	"github.com/weftfabric/weft/internal/wait"
)

// setup is what rank 0 decides for all.
type setup struct {
	Machine machine
	Block   uint64
}

// Join returns one rank's Comm when all size ranks have joined under the same name.
func Join(ctx context.Context, name string, rank, size int, opts Options) (*engine.Comm, error) {
	if err := checkJoin(ctx, name, rank, size); err != nil {
		return nil, engine.ArgumentError{Err: err}
	}
	if err := kernel.Err(); err != nil {
		return nil, err
	}
	b := &processBackend{}
	b.retain()
	wait.Joined.Add(1)
	defer b.release() //nolint:errcheck // either the group holds on, or there is a better error

	timeout := wait.Timeout(opts.Timeout)
	meeting := rendezvous.Meeting{Name: name, Dir: opts.Dir, Timeout: timeout}
	member, shared, err := rendezvous.Join(ctx, meeting, rendezvous.NewHello(protocolVersion, rank, size),
		func(hellos []rendezvous.Hello) (rendezvous.Shared, error) { return b.create(hellos, opts) })
	b.member = member
	if err == nil && rank != 0 {
		b.arena, err = arena.Open(shared.File, rank, size)
	}
	if err != nil {
		return nil, err
	}
	var s setup
	if err := json.Unmarshal(shared.Setup, &s); err != nil || s.Machine.Ranks != size || s.Machine.CPUs <= 0 {
		return nil, errors.New("rank 0 described another group")
	}
	s.Machine.adjust = opts.Tune
	e, err := open(&world{backend: b, granter: b.arena, machine: s.Machine, timeout: timeout}, s.Block, firstRanks(size), rank)
	if err != nil {
		return nil, err
	}
	member.YieldNameWhen(func() bool { return !e.intact() || member.Dead() != 0 })
	e.freeName = member.FreeName
	member.OnClose = opts.Closed
	c := engine.New(e, rank, size)
	c.ClaimGoroutine()
	return c, nil
}

func checkJoin(ctx context.Context, name string, rank, size int) error {
	switch {
	case ctx == nil:
		return errors.New("the context is nil")
	case name == "":
		return errors.New("the name is empty")
	case size < 1 || size > MaxProcesses:
		return fmt.Errorf("a group has 1 to %d process ranks, not %d", MaxProcesses, size)
	case rank < 0 || rank >= size:
		return fmt.Errorf("rank %d is not one of the %d ranks", rank, size)
	}
	return nil
}

// create makes the arena and the first group's block, on rank 0.
func (b *processBackend) create(hellos []rendezvous.Hello, opts Options) (_ rendezvous.Shared, err error) {
	size, cpus := len(hellos), map[int]bool{}
	for _, h := range hellos {
		for _, cpu := range h.CPUs {
			cpus[cpu] = true
		}
	}
	if b.arena, err = arena.Create(size); err != nil {
		return rendezvous.Shared{}, err
	}
	w := world{machine: thisMachine(size, len(cpus), opts)}
	w.machine.Quota = jointQuota(hellos)
	handle, err := b.newBlock(w.groupBytes(size), size)
	if err != nil {
		return rendezvous.Shared{}, err
	}
	encoded, err := json.Marshal(setup{w.machine, handle})
	return rendezvous.Shared{File: b.arena.File(), Setup: encoded}, err
}

// jointQuota is the CPUs' worth of time that the ranks have together, at most one each, or 0 if none has a quota.
func jointQuota(hellos []rendezvous.Hello) float64 {
	limits := make([][]quota.Limit, len(hellos))
	for i, h := range hellos {
		limits[i] = h.Quotas
	}
	return quota.Together(limits)
}
