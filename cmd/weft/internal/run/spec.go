package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/names"
)

// Flags are a [Spec] as the command line spells it.
type Flags struct{ Collective, Bytes, Type, Op, Axis string }

// Spec is the call that every core makes. Its root is rank 0, and an exchange sends to the next rank round.
type Spec struct {
	Kind  engine.Kind
	Type  kernel.Type
	Op    kernel.Op
	Bytes int64 // of the longer of a core's src and dst
	Axis  int   // 0, 1 or AllCores
}

// AllCores is the Axis of one call among all cores.
const AllCores = -1

var collectiveNames = []string{
	engine.Barrier: "barrier", engine.SendRecv: "send-recv", engine.SendRecvReduce: "send-recv-reduce",
	engine.AllReduce: "all-reduce", engine.ReduceScatter: "reduce-scatter", engine.AllGather: "all-gather",
	engine.AllToAll: "all-to-all", engine.Reduce: "reduce", engine.Broadcast: "broadcast",
}

// Collectives lists the names that Flags.Collective takes.
func Collectives() string { return strings.Join(slices.Sorted(slices.Values(collectiveNames)), ", ") }

// Spec checks the flags.
func (f Flags) Spec() (s Spec, err error) {
	bare := strings.NewReplacer("-", "", "_", "").Replace
	kind := slices.IndexFunc(collectiveNames, func(name string) bool { return strings.EqualFold(bare(name), bare(f.Collective)) })
	if kind < 0 {
		return s, fmt.Errorf("--collective: unknown collective %q: want one of %s", f.Collective, Collectives())
	}
	s.Kind = engine.Kind(kind)
	if s.Type, err = names.Type(f.Type); err != nil {
		return s, fmt.Errorf("--dtype: %w", err)
	}
	if s.Op, err = names.Op(f.Op); err != nil {
		return s, fmt.Errorf("--op: %w", err)
	}
	if s.Bytes, err = names.Bytes(f.Bytes); err != nil {
		return s, fmt.Errorf("--bytes: %w", err)
	}
	if width := int64(s.Type.Size()); s.Bytes == 0 || s.Bytes%width != 0 {
		return s, fmt.Errorf("--bytes %s: want one or more whole elements, and a %v takes %d", f.Bytes, s.Type, width)
	}
	switch strings.ToLower(f.Axis) {
	case "all":
		s.Axis = AllCores
	case "0", "y":
		s.Axis = 0
	case "1", "x":
		s.Axis = 1
	default:
		return s, fmt.Errorf("--axis %q: want 0 (down each column), 1 (along each row) or all", f.Axis)
	}
	if !s.Kind.Reduces() {
		s.Op = kernel.Add
	}
	return s, nil
}

// lengths returns the elements of src and dst in a group of some size. Where a buffer is
// one block for each rank, Bytes is rounded down to that, but to no less than an element a block.
func (s Spec) lengths(ranks int) (src, dst int64) {
	n := s.Bytes / int64(s.Type.Size())
	block := max(n/int64(ranks), 1)
	whole := block * int64(ranks)
	switch s.Kind {
	case engine.Barrier:
		return 0, 0
	case engine.ReduceScatter:
		return whole, block
	case engine.AllGather:
		return block, whole
	case engine.AllToAll:
		return whole, whole
	}
	return n, n
}
