//go:build libweft_comm && linux

// Package environ keeps Go's copy of the environment in step with C's. A library that is loaded late
// starts with the one that the process was given, and misses setenv and Python's os.environ.
package environ

// extern char **environ;
import "C"

import (
	"os"
	"strings"
	"unsafe"
)

// This precedes the choice of kernels by WEFT_KERNEL, since packages are initialized in the order of their paths.
func init() { Update() }

// Update makes Go see what C sees. Go repeats each change in C, which has that value already.
func Update() {
	wanted := map[string]string{}
	for p := C.environ; p != nil && *p != nil; p = (**C.char)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))) {
		name, value, _ := strings.Cut(C.GoString(*p), "=")
		if _, earlier := wanted[name]; !earlier {
			wanted[name] = value
		}
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if _, ok := wanted[name]; !ok {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range wanted {
		if old, ok := os.LookupEnv(name); !ok || old != value {
			_ = os.Setenv(name, value) // it refuses only a name that nothing reads
		}
	}
}
