package shm

import (
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/transport/arena"
	"github.com/weftfabric/weft/internal/transport/rendezvous"
	"github.com/weftfabric/weft/internal/wait"
)

// processBackend is the backend of a process rank.
type processBackend struct {
	arena  *arena.Arena
	member *rendezvous.Member
	groups atomic.Int32
}

func (b *processBackend) Alloc(bytes int) (unsafe.Pointer, error) { return b.arena.Alloc(bytes) }
func (b *processBackend) Free(p unsafe.Pointer) error             { return b.arena.Free(p) }
func (b *processBackend) dropBlock(handle uint64, bytes int)      { b.arena.DropBlock(handle, bytes) }
func (b *processBackend) expose(handle uint64)                    { b.arena.Expose(handle) }
func (b *processBackend) dead() uint64                            { return b.member.Dead() }
func (b *processBackend) retain()                                 { b.groups.Add(1) }

// AllocLasting is [engine.LastingTransport]'s, for a process rank.
func (e *endpoint) AllocLasting(bytes int) (unsafe.Pointer, func(), error) {
	return e.backend.(*processBackend).arena.AllocLasting(bytes)
}

func (b *processBackend) address(p unsafe.Pointer, bytes int) uint64 {
	return b.arena.Address(p, bytes)
}

func (b *processBackend) resolve(address uint64, bytes int) (unsafe.Pointer, error) {
	return b.arena.Resolve(address, bytes)
}

func (b *processBackend) newBlock(bytes, holders int) (uint64, error) {
	return b.arena.NewBlock(bytes, holders)
}

func (b *processBackend) openBlock(handle uint64, bytes int) (block, error) {
	memory, err := b.arena.OpenBlock(handle, bytes)
	return block{memory: memory}, err
}

func (b *processBackend) release() error {
	if left := b.groups.Add(-1); left > 0 {
		return nil
	}
	wait.Joined.Add(-1)
	if b.member != nil {
		b.member.Close()
	}
	if b.arena == nil {
		return nil
	}
	return b.arena.Close()
}
