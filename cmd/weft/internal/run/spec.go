package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/names"
)

// Flags are a [Spec] as the command line gives it.
type Flags struct {
	Collective, Bytes, Type, Op, Axis string
	DefaultBytes                      bool // the user did not give Bytes, so it may be rounded down to whole elements
}

// Spec is the call that every core makes. Its root is rank 0, and an exchange sends to the next rank round.
type Spec struct {
	Call    *calls.Call
	Element *calls.Element
	Op      kernel.Op
	Bytes   int64 // of the longer of a core's src and dst
	Axis    int   // 0, 1 or AllCores
}

// AllCores is the Axis of one call among all cores.
const AllCores = -1

func nameOf(c *calls.Call) string { return cmp.Or(c.RunName, c.Name) }

// Collectives lists the calls that Flags.Collective can name.
func Collectives() string {
	var list []string
	for _, c := range calls.All {
		if !c.BenchOnly {
			list = append(list, nameOf(c))
		}
	}
	slices.Sort(list)
	return strings.Join(list, ", ")
}

// Spec checks the flags.
func (f Flags) Spec() (s Spec, err error) {
	s.Call = calls.Find(f.Collective)
	switch {
	case s.Call == nil:
		return s, fmt.Errorf("--collective: unknown collective %q: want one of %s", f.Collective, Collectives())
	case s.Call.BenchOnly:
		return s, fmt.Errorf("--collective: only weft bench has %s: want one of %s", s.Call.Name, Collectives())
	}
	s.Element, err = calls.FindElement(f.Type)
	if err != nil {
		return s, fmt.Errorf("--dtype: %w", err)
	}
	s.Op, err = names.Op(f.Op)
	if err := cmp.Or(err, s.Call.CheckOp(s.Op)); err != nil {
		return s, fmt.Errorf("--op: %w", err)
	}
	if err := s.Call.Check(s.Element, kernel.Add); err != nil {
		return s, fmt.Errorf("--dtype: %w, not %v", err, s.Element)
	}
	if err := s.Call.Check(s.Element, s.Op); err != nil {
		return s, fmt.Errorf("--op: %w, not %v", err, s.Element)
	}
	s.Bytes, err = names.Bytes(f.Bytes)
	if err != nil {
		return s, fmt.Errorf("--bytes: %w", err)
	}
	width := int64(s.Element.Size)
	if f.DefaultBytes {
		s.Bytes -= s.Bytes % width
	}
	if s.Bytes == 0 || s.Bytes%width != 0 {
		return s, fmt.Errorf("--bytes %s: want one or more whole elements, and a %v takes %d", f.Bytes, s.Element, width)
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
	if !s.Call.Reduces {
		s.Op = kernel.Add
	}
	return s, nil
}

// sizes returns the bytes of a sender's src and a receiver's dst, in a group of some size. Where a buffer is
// one block for each rank, Bytes is rounded down to that, but to no less than an element a block.
func (s Spec) sizes(ranks int) (src, dst int64) {
	srcBlocks, dstBlocks := s.Call.Blocks(ranks)
	width := int64(s.Element.Size)
	block := max(s.Bytes/width/int64(max(srcBlocks, dstBlocks, 1)), 1) * width
	return int64(srcBlocks) * block, int64(dstBlocks) * block
}
