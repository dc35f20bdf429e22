package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/weftfabric/weft/asm"
	"github.com/weftfabric/weft/bindings"
	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/internal/kernel/portable"
)

// Variable is the environment variable that forces a family.
const Variable = "WEFT_KERNEL"

// Family is one implementation of every kernel.
type Family struct {
	Name string
	// Unavailable says why this process cannot run the family, or is nil.
	Unavailable error

	table *abi.Table
}

// Families returns every family, the fastest first.
func Families() []Family { return slices.Clone(families) }

// cpuid reports the AVX features only if the operating system saves their registers (XGETBV).
var (
	needAVX2   = []cpuid.FeatureID{cpuid.AVX, cpuid.AVX2, cpuid.F16C}
	needAVX512 = append(slices.Clone(needAVX2), cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ, cpuid.AVX512VL)

	families = []Family{
		newFamily("asm/avx512", "amd64", portable.Complete(asm.Lookup("avx512")), needAVX512),
		newFamily("asm/avx2", "amd64", portable.Complete(asm.Lookup("avx2")), needAVX2),
		newFamily("c/avx512", "amd64", bindings.Lookup("avx512"), needAVX512),
		newFamily("c/avx2", "amd64", bindings.Lookup("avx2"), needAVX2),
		newFamily("c/neon", "arm64", bindings.Lookup("neon"), nil),
		newFamily("go", runtime.GOARCH, portable.Table(), nil),
	}

	active, activeErr = choose(families, os.Getenv(Variable))
)

// Features lists the vector extensions that kernels use and this machine has.
func Features() []string {
	features := []string{}
	for _, feature := range append([]cpuid.FeatureID{cpuid.ASIMD}, needAVX512...) {
		if cpuid.CPU.Supports(feature) {
			features = append(features, feature.String())
		}
	}
	return features
}

func newFamily(name, arch string, table *abi.Table, needs []cpuid.FeatureID) Family {
	var missing []string
	for _, feature := range needs {
		if !cpuid.CPU.Supports(feature) {
			missing = append(missing, feature.String())
		}
	}
	f := Family{Name: name, table: table}
	switch {
	case arch != runtime.GOARCH:
		f.Unavailable = fmt.Errorf("it is for %s, and this is %s", arch, runtime.GOARCH)
	case missing != nil:
		f.Unavailable = fmt.Errorf("the CPU or the operating system lacks %s", strings.Join(missing, ", "))
	case table == nil && strings.HasPrefix(name, "c/"):
		f.Unavailable = errors.New("this program was built without cgo, with the tag purego, or for Windows")
	case table == nil:
		f.Unavailable = errors.New("this program was built with the tag purego")
	}
	return f
}

// choose returns the named family, or for no name the fastest. Beside an error it also returns the fastest.
func choose(families []Family, name string) (dispatcher, error) {
	var usable []string
	for _, f := range families {
		if f.Unavailable == nil {
			usable = append(usable, f.Name)
		}
	}
	find := func(name string) int {
		return slices.IndexFunc(families, func(f Family) bool { return f.Name == name })
	}
	var err error
	switch i := find(name); {
	case name == "":
	case i < 0:
		err = fmt.Errorf("%s=%q names no kernel family; available here: %s", Variable, name, strings.Join(usable, ", "))
	case families[i].Unavailable != nil:
		err = fmt.Errorf("%s=%s is unavailable: %w; available here: %s", Variable, name, families[i].Unavailable, strings.Join(usable, ", "))
	default:
		return newDispatcher(families[i], families[i]), nil
	}
	fastest := families[find(usable[0])]
	if strings.HasPrefix(fastest.Name, "c/") {
		return newDispatcher(families[find("go")], fastest), err
	}
	return newDispatcher(fastest, fastest), err
}

// cgoBreakEven is how many elements Go reduces in the 30 ns that a call into C costs.
func cgoBreakEven(t Type) int {
	return cmp.Or([abi.NumTypes]int{Float16: 8, BFloat16: 16}[t], 32)
}

// Err reports an unknown or unavailable WEFT_KERNEL. The functions then run the default family.
func Err() error { return activeErr }

// Name returns the family that runs calls of this type and size.
func Name(t Type, bytes int) string { return active.name(t, bytes) }
