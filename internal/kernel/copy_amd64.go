//go:build !purego

package kernel

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

// Go copies with REP MOVS only on Intel's processors. On AMD's Zen 5 it too beats vectors, most of all
// on lines that another core has used. Earlier ones have not been timed.
const zen5Family = 0x1a

var prefersRepMovs = cpuid.CPU.VendorID == cpuid.AMD && cpuid.CPU.Family >= zen5Family && cpuid.CPU.Has(cpuid.ERMS)

func moveLong(dst, src unsafe.Pointer, bytes int) {
	if prefersRepMovs {
		repMovs(dst, src, bytes)
	} else {
		move(dst, src, bytes)
	}
}

//go:noescape
func repMovs(dst, src unsafe.Pointer, bytes int)
