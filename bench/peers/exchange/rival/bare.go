//go:build linux && amd64

package rival

/*
#cgo CFLAGS: -O3
#include "steps.h"

long bare_bytes(void);
void bare_attach(void *memory, long rank);
void bare_handshakes(long steps);
void bare_steps(const struct turn *t);
*/
import "C"

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Bare is a rank's end of the bare protocols. A process has at most one.
type Bare struct{ at Place }

// OpenBare maps a file that all ranks name, and that was empty before the first did.
func OpenBare(name string, at Place) (*Bare, error) {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(int64(C.bare_bytes())); err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, int(C.bare_bytes()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err != nil {
		return nil, err
	}
	C.bare_attach(unsafe.Pointer(&memory[0]), C.long(at.Rank))
	return &Bare{at}, nil
}

// Handshakes has each of two ranks write its own cache line and wait for the other's: the least an exchange can cost.
func (*Bare) Handshakes(steps int) { C.bare_handshakes(C.long(steps)) }

// Scheme is a bare protocol. All but Barrier are for two ranks.
type Scheme int

// The schemes.
const (
	CachedRing   Scheme = C.CACHED_RING   // a ring filled with ordinary stores
	StreamedRing Scheme = C.STREAMED_RING // and with streaming stores
	TwoBuffers   Scheme = C.TWO_BUFFERS   // Allreduce in place: stream 1 MiB into one of two buffers, stamp it, wait for the peer's stamp, add
	Barrier      Scheme = C.BARRIER       // moves nothing: the ranks add to one counter, and yield until all have
)

// Steps runs whole steps.
func (b *Bare) Steps(scheme Scheme, steps int, parts []Part) {
	b.at.take(int(scheme), steps, parts, func(t *C.struct_turn) { C.bare_steps(t) })
}
