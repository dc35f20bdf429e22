package engine

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/sysmem"
)

// memory is a Comm's part in Alloc and Free.
type memory struct {
	sync.RWMutex      // keeps Close from overtaking Alloc and Free
	closed       bool // the transport has closed, some time after stateClosed was set
}

func (c *Comm) closeTransport() error {
	c.memory.Lock()
	defer c.memory.Unlock()
	c.unwatch()
	c.memory.closed = true
	return c.transport.Close()
}

// Alloc returns n zeroed elements of width bytes that peers can reach, or nil for none.
// A refusal does not break the Comm.
func (c *Comm) Alloc(n, width int) (unsafe.Pointer, error) {
	if err := c.unusable(); err != nil {
		return nil, err
	}
	if n < 0 || n > math.MaxInt/2/width {
		return nil, fmt.Errorf("weft: Alloc: cannot hold %d elements of %d bytes", n, width)
	}
	if n == 0 {
		return nil, nil
	}
	var p unsafe.Pointer
	err := c.withMemory("Alloc", func() (err error) {
		p, err = c.transport.Alloc(n * width)
		return err
	})
	return p, err
}

// AllocLasting is [LastingTransport.AllocLasting].
func (c *Comm) AllocLasting(bytes int) (p unsafe.Pointer, free func(), err error) {
	if err := c.unusable(); err != nil {
		return nil, nil, err
	}
	err = c.withMemory("Alloc", func() (err error) {
		p, free, err = c.transport.(LastingTransport).AllocLasting(bytes)
		return err
	})
	return p, free, err
}

// Free takes back what Alloc returned. It works on a broken Comm. On a closed one it is an error,
// but still gives the memory back: a Close from another goroutine may come first.
func (c *Comm) Free(p unsafe.Pointer) error {
	err := c.giveBack(func() error { return c.transport.Free(p) })
	if r := unfreedAt(p); r != nil && r.Start == uintptr(p) && errors.Is(err, errClosed) {
		r.free()
	}
	return err
}

// ErrNoCommon is what AllocCommon says where it can never work.
var ErrNoCommon = errors.New("these ranks have no memory in common: they must be the two ranks of a group on one host")

// AllocCommon is [CommonTransport.AllocCommon]. A mismatch breaks the Comm.
func (c *Comm) AllocCommon(bytes int, what plan.Signature, prepare func(unsafe.Pointer)) (unsafe.Pointer, error) {
	if err := c.unusable(); err != nil {
		return nil, err
	}
	var p unsafe.Pointer
	err := c.withMemory("shared allocation", func() (err error) {
		common, ok := c.transport.(CommonTransport)
		if !ok || c.size != 2 {
			return ErrNoCommon
		}
		p, err = common.AllocCommon(bytes, what, prepare)
		return err
	})
	if errors.Is(err, fault.ErrMismatch) {
		return nil, c.Reject(err)
	}
	return p, err
}

// FreeCommon is [CommonTransport.FreeCommon], and like Free on a closed Comm.
func (c *Comm) FreeCommon(p unsafe.Pointer) error {
	err := c.giveBack(func() error {
		common, ok := c.transport.(CommonTransport)
		if !ok {
			return ErrNoCommon
		}
		return common.FreeCommon(p)
	})
	if r := unfreedAt(p); r != nil && errors.Is(err, errClosed) {
		r.free()
	}
	return err
}

// giveBack is withMemory for freeing. A closed Comm's memory is still there while any of its family holds on to it.
func (c *Comm) giveBack(free func() error) error {
	err := c.withMemory("Free", free)
	if errors.Is(err, errClosed) {
		for _, relative := range c.family.open() {
			if ran := relative.memory.unlessClosed(func() { _ = free() }); ran {
				break
			}
		}
	}
	return err
}

func (m *memory) unlessClosed(use func()) (ran bool) {
	m.RLock()
	defer m.RUnlock()
	if !m.closed {
		use()
	}
	return !m.closed
}

func (c *Comm) withMemory(name string, use func() error) error {
	if c == nil || c.transport == nil {
		return c.Err()
	}
	c.memory.RLock()
	defer c.memory.RUnlock()
	err := errClosed
	if c.state.Load()&stateClosed == 0 {
		err = use()
	}
	if err != nil {
		return fmt.Errorf("weft: %s: %w", name, err)
	}
	return nil
}

// ErrNotAllocated is what a transport's Free says of memory that its Alloc did not return.
var ErrNotAllocated = errors.New("the slice does not start an allocation of this rank: it is not from Alloc, or was freed already")

// Heap is Alloc and Free for a transport whose ranks reach the Go heap, or gain nothing from other memory.
// The zero value is ready.
type Heap struct {
	mu   sync.Mutex
	live map[unsafe.Pointer]struct{}
}

// Alloc is [Transport.Alloc].
func (h *Heap) Alloc(bytes int) (unsafe.Pointer, error) {
	p, err := sysmem.Pages(bytes)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.live == nil {
		h.live = map[unsafe.Pointer]struct{}{}
	}
	h.live[p] = struct{}{}
	return p, nil
}

// Free is [Transport.Free]. The garbage collector does the rest.
func (h *Heap) Free(p unsafe.Pointer) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, ok := h.live[p]; !ok {
		return ErrNotAllocated
	}
	delete(h.live, p)
	return nil
}
