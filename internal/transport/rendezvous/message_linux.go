package rendezvous

import (
	"errors"
	"math/bits"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/quota"
)

// Hello is what a rank tells rank 0. It has Version, Rank and Size in every version of the protocol.
type Hello struct {
	Version    int
	Rank, Size int
	WordBytes  int
	CPUs       []int         `json:",omitempty"` // the affinity mask, if it is small enough to matter
	Quotas     []quota.Limit `json:",omitempty"`

	GaveUp *fault.Fault `json:",omitempty"` // in a second message, from a rank that stops waiting
}

// maxQuotas keeps a hello within a message, however deep cgroups nest.
const maxQuotas = 8

// NewHello describes this process.
func NewHello(version, rank, size int) Hello {
	h := Hello{Version: version, Rank: rank, Size: size, WordBytes: bits.UintSize / 8}
	quotas := quota.Limits()
	h.Quotas = quotas[:min(len(quotas), maxQuotas)]
	var mask unix.CPUSet
	known := unix.SchedGetaffinity(0, &mask) == nil
	count := runtime.NumCPU()
	if known {
		count = mask.Count()
	}
	for cpu := 0; len(h.CPUs) < min(count, MaxRanks); cpu++ {
		if !known || mask.IsSet(cpu) {
			h.CPUs = append(h.CPUs, cpu)
		}
	}
	return h
}

// reply has one of its fields set.
type reply struct {
	Missing []int        `json:",omitempty"`
	Refusal *refusal     `json:",omitempty"`
	GaveUp  *fault.Fault `json:",omitempty"`
	Again   bool         `json:",omitempty"` // the client must try again, for the next group
	Setup   []byte       `json:",omitempty"`
}

// refusal is why rank 0 does not admit a client.
type refusal struct {
	Mismatch bool
	Text     string
}

func newRefusal(err error) *refusal { return &refusal{errors.Is(err, fault.ErrMismatch), err.Error()} }

func (r *refusal) err(rank int) error {
	if r.Mismatch {
		return fault.Disagree(0, rank, r.Text)
	}
	return errors.New(r.Text)
}
