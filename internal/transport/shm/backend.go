package shm

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/transport/arena"
	"github.com/weftfabric/weft/internal/wait"
)

// backend is what differs between goroutine ranks and process ranks. Each rank has one,
// which all its groups share, so its methods may run concurrently.
type backend interface {
	Alloc(bytes int) (unsafe.Pointer, error)
	Free(p unsafe.Pointer) error

	// address names memory for peers to read, or is zero if they cannot reach it.
	address(p unsafe.Pointer, bytes int) uint64
	// resolve is the inverse of a peer's address. The pointer is good only while touching is set.
	resolve(address uint64, bytes int) (unsafe.Pointer, error)

	// newBlock makes zeroed memory that lasts until each of its holders has dropped it.
	newBlock(bytes, holders int) (handle uint64, err error)
	openBlock(handle uint64, bytes int) (block, error)
	dropBlock(handle uint64, bytes int)
	// expose says that the user now has a pointer into a block.
	expose(handle uint64)

	// dead has a bit for each rank of the world whose process has ended.
	dead() uint64

	// A group retains its backend while it is open.
	retain()
	release() error
}

// granter lets processes write a rank's memory, until it revokes that or detaches the memory: see package arena.
type granter interface {
	Grant(p unsafe.Pointer, bytes int) (address uint64)
	Revoke(address uint64)
	Detach(address uint64, bytes int, parts []arena.Part, group uint64) error
}

type block struct {
	memory   unsafe.Pointer
	bells    []wait.Bell         // one for each holder to sleep on, then one for its messages once it has any; nil where they use futexes
	grown    []unsafe.Pointer    // each holder's full ring, once it has made it; nil where the block has them
	outboxes *lazyMemory         // likewise
	table    func() *commonTable // likewise made when first needed
}
