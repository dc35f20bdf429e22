//go:build linux && amd64

package rival

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "steps.h"

static void call(void *f, const struct turn *t) { ((void (*)(const struct turn *))f)(t); }
*/
import "C"

import (
	_ "embed"
	"fmt"
	"unsafe"
)

var (
	//go:embed steps.h
	stepsSource string
	//go:embed c/mpi.c
	mpiSource string
)

// Source is the C to build against an MPI, as a shared library for StartMPI.
var Source = stepsSource + mpiSource

// MPI is a started MPI. All its methods must be called on the thread that started it.
type MPI struct {
	at          Place
	stop, steps unsafe.Pointer
}

// StartMPI loads the library and initialises its MPI.
func StartMPI(library string, at Place) (*MPI, error) {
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
	C.call(find("start"), nil)
	return &MPI{at, find("stop"), find("steps")}, nil
}

// Stop finalises MPI.
func (m *MPI) Stop() { C.call(m.stop, nil) }

// Form is how MPI makes an Allreduce.
type Form int

// The forms.
const (
	Own     Form = C.OWN     // MPI_Allreduce
	Unfused Form = C.UNFUSED // MPI_Sendrecv and MPI_Reduce_local, for two ranks
)

// Steps runs whole steps.
func (m *MPI) Steps(form Form, steps int, parts []Part) {
	m.at.take(int(form), steps, parts, func(t *C.struct_turn) { C.call(m.steps, t) })
}
