package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/names"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/internal/transport/shm"
)

const maxResults = 100_000

// plan is a checked Config with its defaults filled in. Ranks share it, and do not change it.
type plan struct {
	Config
	results []Result
	heats   []heat
	notes   []string

	// The lengths of the two buffers that all calls on slices share. Only rank 0 runs the local calls.
	bufferBytes, localBytes, tileBytes int64
}

// heat is the results that take turns round by round, so that a change in the machine's speed meets them alike.
type heat struct {
	typ     kernel.Type
	op      kernel.Op
	results []int
}

func newPlan(cfg Config) (*plan, error) {
	p := &plan{Config: cfg}
	callNames, callErr := expand(cfg.Calls, names.AllReduce, nil, names.Calls)
	types, typeErr := expand(cfg.Types, "float32", kernel.Types(), single(names.Type))
	ops, opErr := expand(cfg.Ops, "add", []kernel.Op{kernel.Add, kernel.Max, kernel.Min}, single(names.Op))
	if err := cmp.Or(callErr, typeErr, opErr, kernel.Err(), p.settle(callNames)); err != nil {
		return nil, err
	}
	if len(callNames)*len(types)*len(ops) > maxResults/len(p.Sizes) {
		return nil, fmt.Errorf("the sweep has more than %d results: ask for fewer sizes, calls, types or operations", maxResults)
	}
	p.enumerate(callNames, types, ops)
	if len(p.results) == 0 {
		return nil, fmt.Errorf("nothing to time: %s", strings.Join(p.notes, "; "))
	}
	return p, p.checkMemory()
}

// expand reads a list of names, without repeats.
func expand[T comparable](names []string, fallback string, all []T, parse func(string) ([]T, error)) ([]T, error) {
	if len(names) == 0 {
		names = []string{fallback}
	}
	var list []T
	for _, name := range names {
		values, err := parse(name)
		if all != nil && strings.EqualFold(name, "all") {
			values = all
		} else if err != nil {
			return nil, err
		}
		for _, value := range values {
			if !slices.Contains(list, value) {
				list = append(list, value)
			}
		}
	}
	return list, nil
}

func single[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(name string) ([]T, error) {
		value, err := parse(name)
		return []T{value}, err
	}
}

// settle fills in the defaults, and checks the numbers.
func (p *plan) settle(callNames []string) error {
	p.Ranks, p.Duration = cmp.Or(p.Ranks, 2), cmp.Or(p.Duration, 200*time.Millisecond)
	p.Sizes = slices.Compact(slices.Sorted(slices.Values(p.Sizes)))
	if len(p.Sizes) == 0 {
		for size := int64(32); size <= 64<<20; size *= 2 {
			p.Sizes = append(p.Sizes, size)
		}
	}
	switch {
	case p.Ranks < 1 || p.Ranks > shm.MaxGoroutines:
		return fmt.Errorf("a group has 1 to %d ranks, not %d", shm.MaxGoroutines, p.Ranks)
	case p.Root < 0 || p.Root >= p.Ranks:
		return fmt.Errorf("root %d is not one of the %d ranks", p.Root, p.Ranks)
	case p.Iterations < 0 || p.Duration < 0 || p.Sizes[0] < 0:
		return errors.New("iterations, duration and sizes cannot be negative")
	case slices.Equal(callNames, []string{names.Kernel}):
		p.Ranks = 1
	}
	return nil
}

func (p *plan) enumerate(callNames []string, types []kernel.Type, ops []kernel.Op) {
	type point struct {
		typ  kernel.Type
		op   kernel.Op
		size int64
	}
	heats := map[point]int{}
	for _, name := range callNames {
		c, types, ops, sizes := calls[name], types, ops, p.Sizes
		if !c.reduces() {
			ops = ops[:1]
		}
		if c.origin == fromNobody {
			types, sizes = types[:1], []int64{0}
		}
		for _, typ := range types {
			for _, op := range ops {
				last := int64(-1)
				for _, size := range sizes {
					r, ok := p.describe(name, typ, op, size)
					if !ok || r.Size == last {
						continue
					}
					last = r.Size
					at := point{typ, op, size}
					if _, ok := heats[at]; !ok {
						heats[at], p.heats = len(p.heats), append(p.heats, heat{typ: typ, op: op})
					}
					h := &p.heats[heats[at]]
					h.results, p.results = append(h.results, len(p.results)), append(p.results, r)
				}
			}
		}
	}
}

// describe rounds a size down to what the call can take and makes room for it, or notes why it is left out.
func (p *plan) describe(name string, typ kernel.Type, op kernel.Op, size int64) (Result, bool) {
	c := calls[name]
	r := Result{Call: name, Type: typ.String(), Ranks: p.Ranks, Memory: "slices", Workload: "step"}
	if p.Alloc {
		r.Memory = "alloc"
	}
	if p.BareCall || c.local() || c.origin == fromNobody {
		r.Workload = "call"
	}
	if c.reduces() {
		r.Op = op.String()
	}
	if c.rooted {
		r.Root = new(p.Root)
	}
	width, room := int64(typ.Size()), &p.bufferBytes
	unit, least := width, "one element"
	switch {
	case c.origin == fromNobody:
		r.Type = ""
	case c.blockwise():
		width *= int64(p.Ranks)
		unit, least = width, "one element for each rank"
	case c.tiles:
		unit, least, room, r.Memory = width*partitions, "one element for each of 128 partitions", &p.tileBytes, "tiles"
	case c.local():
		room, r.Ranks = &p.localBytes, 1
	}
	r.Size = size - size%unit
	r.Count = int(r.Size / width)
	switch {
	case c.tiles && p.Ranks != 2:
		p.note("the lnc calls need 2 ranks")
	case c.tiles && r.Size > maxTile:
		p.note("the lnc calls stop at " + names.FormatBytes(maxTile) + ", where two tiles fill SBUF")
	case c.tiles && r.Size == 0:
		p.note("the lnc calls start at " + least)
	case r.Size == 0 && size > 0:
		p.note(name + " starts at " + least)
	default:
		*room = max(*room, r.Size)
		return r, true
	}
	return r, false
}

func (p *plan) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// checkMemory counts all ranks as on this host.
func (p *plan) checkMemory() error {
	ranks, shared, local := float64(p.Ranks), float64(p.bufferBytes), float64(p.localBytes)
	checks := 2 * ranks * float64(period(p.Ranks))
	need := ranks*(2*shared+2*float64(p.tileBytes)+checks) + max(0, 2*local-shared) + max(0, local-shared)
	// A tenth is left for the channels and for everything else on the machine.
	if available := sysmem.Available(); need > 0.9*float64(available) {
		return fmt.Errorf("the sweep does not fit in memory: %s on %d rank(s) needs %s, and %s is available; lower the largest size or the ranks",
			names.FormatBytes(max(p.bufferBytes, p.localBytes, p.tileBytes)), p.Ranks,
			sysmem.Format(int64(min(need, math.MaxInt64/2))), sysmem.Format(available))
	}
	return nil
}
