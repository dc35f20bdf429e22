//go:build linux && amd64

// Package rival runs an MPI inside this process. Its timed loops are in C, so MPI pays nothing for cgo.
package rival

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

static long call(void *f, long steps, long n, float *src, float *dst, uintptr_t pass, long which) {
	return ((long (*)(long, long, float *, float *, uintptr_t, long))f)(steps, n, src, dst, pass, which);
}
*/
import "C"

import (
	_ "embed"
	"fmt"
	"unsafe"

	"github.com/weftfabric/weft/bench/internal/pass"
)

var (
	//go:embed c/loop.c
	loop string
	//go:embed c/bare.c
	bare string
)

// Source is the C to build against an MPI, as a shared library for Start.
var Source = loop + bare

// MPI is a started MPI. All its methods must be called on the thread that started it.
type MPI struct {
	Rank, Size                    int
	stop, handshakes, steps, bare unsafe.Pointer
}

// Start loads the library and initialises its MPI.
func Start(library string) (*MPI, error) {
	path := C.CString(library)
	defer C.free(unsafe.Pointer(path))
	handle := C.dlopen(path, C.RTLD_NOW|C.RTLD_GLOBAL)
	if handle == nil {
		return nil, fmt.Errorf("loading MPI: %s", C.GoString(C.dlerror()))
	}
	find := func(name string) unsafe.Pointer {
		symbol := C.CString("rival_" + name)
		defer C.free(unsafe.Pointer(symbol))
		return C.dlsym(handle, symbol)
	}
	place := int(C.call(find("start"), 0, 0, nil, nil, 0, 0))
	return &MPI{place >> 16, place & 0xFFFF, find("stop"), find("handshakes"), find("steps"), find("bare")}, nil
}

// Stop finalises MPI.
func (m *MPI) Stop() { C.call(m.stop, 0, 0, nil, nil, 0, 0) }

// Handshakes makes bare one-line handshakes between two ranks.
func (m *MPI) Handshakes(steps int) { C.call(m.handshakes, C.long(steps), 0, nil, nil, 0, 0) }

// Call is what a step does before its pass.
type Call int

// The calls. Unfused is MPI_Sendrecv and MPI_Reduce_local, for two ranks. The uneven calls exchange their counts first.
// Bare moves nothing and uses no MPI: the ranks add to one counter, and yield until all have.
const (
	Allreduce Call = iota
	Unfused
	ReduceScatter
	Reduce
	Bcast
	Alltoall
	Allgather
	Sendrecv
	PingPong
	Allgatherv
	Alltoallv
	Bare
)

// Steps runs whole steps on blocks of n elements.
func (m *MPI) Steps(call Call, steps, n int, src, dst []float32) {
	C.call(m.steps, C.long(steps), C.long(n), (*C.float)(&src[0]), (*C.float)(&dst[0]), C.uintptr_t(pass.ScaleForC()), C.long(call))
}

// BareSteps is Steps for an even call of two ranks through a bare ring, which is filled with streaming stores or not.
func (m *MPI) BareSteps(call Call, stream bool, steps, n int, src, dst []float32) {
	how := C.long(call) << 1
	if stream {
		how++
	}
	C.call(m.bare, C.long(steps), C.long(n), (*C.float)(&src[0]), (*C.float)(&dst[0]), C.uintptr_t(pass.ScaleForC()), how)
}
