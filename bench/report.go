package bench

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/weftfabric/weft/internal/kernel"
)

// Report is the outcome of a sweep. Later releases may add JSON keys, but keep these and their meanings.
type Report struct {
	// Version is that of the JSON format: 1.
	Version int       `json:"version"`
	Started time.Time `json:"started"`
	Machine Machine   `json:"machine"`
	// Notes say what was asked for and left out, and how the rest was run.
	Notes   []string `json:"notes,omitempty"`
	Results []Result `json:"results"`
}

// Machine is where rank 0 ran, and with what.
type Machine struct {
	CPU string `json:"cpu"`
	// CPUs is how many rank 0 could use.
	CPUs      int    `json:"cpus"`
	OS        string `json:"os"`
	OSRelease string `json:"os_release"`
	Arch      string `json:"arch"`
	// Kernel is the family of reduction kernels, such as "asm/avx2".
	Kernel string `json:"kernel"`
	Go     string `json:"go"`
	Weft   string `json:"weft"`
	// ClockNs is the cost of one reading of the clock, which the percentiles include.
	ClockNs float64 `json:"clock_ns"`
}

// Result is one call, type, operation and size.
type Result struct {
	Call string `json:"call"`
	// Type is empty for a barrier, and Op for any call that does not reduce.
	Type string `json:"dtype,omitempty"`
	Op   string `json:"op,omitempty"`
	// Root is nil for a call without one.
	Root *int `json:"root,omitempty"`
	// Size is the bytes in a rank's longer buffer. Count is its elements, or, where it is cut into a block for each rank, a block's.
	Size  int64 `json:"size"`
	Count int   `json:"count"`

	Ranks int `json:"ranks"`
	// RanksAre is "goroutines" or "processes".
	RanksAre string `json:"ranks_are"`
	// Memory is "slices", "alloc" or "tiles".
	Memory string `json:"memory"`
	// Workload is "step" or "call": see [Config.BareCall].
	Workload string `json:"workload"`
	// Algorithm names the one by which rank 0 ran the last timed call of each round. If the rounds differed, it has them all,
	// the commonest first, as in "ring+direct-pull". It is empty for the call "kernel".
	Algorithm string `json:"algorithm,omitempty"`

	Iterations int `json:"iterations"`
	// RoundsNs is each round's mean time for a step, on its slowest rank, and TimeNs their median.
	RoundsNs []float64 `json:"rounds_ns"`
	TimeNs   float64   `json:"time_ns"`
	// P50Ns and P99Ns are percentiles of single steps, each the largest of any rank.
	P50Ns float64 `json:"p50_ns"`
	P99Ns float64 `json:"p99_ns"`
	// AlgBW is Size over time, and BusBW that times the factor nccl-tests has for the call, in 10^9 bytes a second.
	AlgBW float64 `json:"algbw"`
	BusBW float64 `json:"busbw"`
	// FusedSpeedup is, for a fused call timed beside its unfused form, how many times as fast it was: the median over the rounds.
	FusedSpeedup float64 `json:"fused_speedup,omitempty"`
	// Wrong counts the elements that differed from the reference, over all ranks and checks.
	Wrong int64 `json:"wrong"`
}

func thisMachine() Machine {
	return Machine{
		CPU: cmp.Or(cpuid.CPU.BrandName, "unknown "+runtime.GOARCH+" CPU"), CPUs: min(runtime.NumCPU(), runtime.GOMAXPROCS(0)),
		OS: runtime.GOOS, OSRelease: osRelease(), Arch: runtime.GOARCH,
		Kernel: kernel.Name(kernel.Float32, 1<<20), Go: runtime.Version(), Weft: weftVersion(), ClockNs: clockCost(),
	}
}

func weftVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if module.Path == "github.com/weftfabric/weft" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}

func clockCost() float64 {
	const readings = 200
	costs := make([]float64, 9)
	for i := range costs {
		start := time.Now()
		for range readings {
			costs[i] = float64(time.Since(start)) / readings
		}
	}
	return rounded(percentile(costs, 50))
}
