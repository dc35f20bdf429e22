package run

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func example(tb testing.TB, down ...string) *plan.Plan {
	return must(Example(tb.Context(), plan.Options{Down: down}))(tb)
}

func eachCall(test func(kind engine.Kind, op kernel.Op)) {
	for kind := engine.SendRecv; kind <= engine.Broadcast; kind++ {
		for op := kernel.Add; op == kernel.Add || op <= kernel.Min && kind.Reduces(); op++ {
			test(kind, op)
		}
	}
}

func TestEveryCollectiveTypeAndOperation(t *testing.T) {
	f, turn := example(t, "M0D5").Fabric, 0
	eachCall(func(kind engine.Kind, op kernel.Op) {
		turn++
		for i, typ := range kernel.Types() {
			s := Spec{kind, typ, op, 1000, (turn+i)%3 - 1}
			if o := must(s.run(t.Context(), f, (*engine.Comm).Do))(t); o.wrong != 0 || o.checked == 0 || o.cores != 14 {
				t.Errorf("%+v: %d of %d elements are wrong on %d cores", s, o.wrong, o.checked, o.cores)
			}
		}
	})
}

func TestTheCheckCanFail(t *testing.T) {
	p := example(t)
	flipOneBit := func(c *engine.Comm, ctx context.Context, call *engine.Call) error {
		err := c.Do(ctx, call)
		if last := c.Size() - 1; c.Rank() == last || call.Kind == engine.Reduce && c.Rank() == 0 {
			if call.Dst.Len > 0 {
				*(*byte)(unsafe.Add(call.Dst.Ptr, (call.Dst.Len-1)*call.Type.Size())) ^= 1
			}
		}
		return err
	}
	doNothing := func(*engine.Comm, context.Context, *engine.Call) error { return nil }
	loseOneInput := func(c *engine.Comm, ctx context.Context, call *engine.Call) error {
		if c.Rank() == 0 {
			call.Src.Ptr = pointerTo(elements(int64(call.Src.Len * call.Type.Size())))
		}
		return c.Do(ctx, call)
	}
	eachCall(func(kind engine.Kind, op kernel.Op) {
		for _, typ := range []kernel.Type{kernel.BFloat16, kernel.Float8E5M2, kernel.Int32} {
			s := Spec{kind, typ, op, 1024, AllCores}
			if r := must(runWith(t.Context(), p, s, flipOneBit))(t); r.Wrong != 1 || r.Right() {
				t.Errorf("%+v: one flipped bit made %d elements wrong", s, r.Wrong)
			}
			r := must(runWith(t.Context(), p, s, doNothing))(t)
			if kind == engine.Broadcast {
				r.Checked -= r.Checked / int64(r.Cores) // the root's are right as they stand
			}
			if r.Wrong != r.Checked {
				t.Errorf("%+v: no call at all made %d of %d elements wrong", s, r.Wrong, r.Checked)
			}
			if kind != engine.Broadcast && must(runWith(t.Context(), p, s, loseOneInput))(t).Right() {
				t.Errorf("%+v: the loss of a core's input went unnoticed", s)
			}
		}
	})
}

func TestAWrongResultIsReported(t *testing.T) {
	skipUnlessDown := func(c *engine.Comm, ctx context.Context, call *engine.Call) error {
		if c.Size() == 16 {
			return nil
		}
		return c.Do(ctx, call)
	}
	r := must(runWith(t.Context(), example(t, "M0D5"), Spec{engine.AllReduce, kernel.Float32, kernel.Add, 40, AllCores}, skipUnlessDown))(t)
	var text strings.Builder
	if err := r.Text(&text, false); err != nil || r.Right() || !strings.Contains(strings.Join(strings.Fields(text.String()), " "), "wrong elements 160 0") {
		t.Errorf("the run before --down was wrong, and the report is (%v):\n%s", err, &text)
	}
}

func TestFloatInputsSumExactly(t *testing.T) {
	for _, typ := range kernel.Types() {
		if typ != kernel.Float32 && !typ.Narrow() {
			continue
		}
		values := make([]float32, 256)
		convert := newPalette(typ).values
		if typ.Narrow() {
			kernel.Widen(typ, unsafe.Pointer(&values[0]), pointerTo(convert), len(values))
		} else {
			copy(values, unsafe.Slice((*float32)(pointerTo(convert)), len(values)))
		}
		inexact := func(v float32) bool { return math.Mod(float64(v)*64, 1) != 0 || v < -2 || v > 2 }
		if slices.ContainsFunc(values, inexact) || !slices.IsSorted(values) || values[159] >= values[192] || values[63] >= values[96] {
			t.Errorf("%v: the palette is %v", typ, values)
		}
	}
}

func TestARunTooLargeIsRefusedWithItsSize(t *testing.T) {
	for bytes, want := range map[int64]string{1 << 40: "needs 33 TiB", math.MaxInt64: "needs over 4 EiB"} {
		_, err := Run(t.Context(), example(t), Spec{engine.AllReduce, kernel.Int8, kernel.Add, bytes, AllCores})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d bytes: got %v, want %q", bytes, err, want)
		}
	}
}

// TestCorpus runs on every case of Tenstorrent's files that configures.
func TestCorpus(t *testing.T) {
	cases := must(os.ReadFile(sharedtest.Path(t, "corpus", "cases.tsv")))(t)
	turn, ran := 0, map[string]bool{}
	for line := range strings.Lines(string(cases)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) < 3 || !strings.HasSuffix(fields[0], ".textproto") || fields[2] == "failed" || ran[fields[0]] {
			continue
		}
		ran[fields[0]] = true
		t.Run(fields[0], func(t *testing.T) {
			if must(mgd.Load(sharedtest.Path(t, "corpus", fields[0])))(t).Chips() > 128 {
				t.Skip("left to BenchmarkRun")
			}
			turn++
			s := Spec{engine.AllReduce + engine.Kind(turn%6), kernel.BFloat16, kernel.Add, 1024, AllCores}
			r := must(Run(t.Context(), corpusPlan(t, fields[0], fields[1]), s))(t)
			if r.Checked == 0 || !r.Right() {
				t.Errorf("%v: %d of %d elements are wrong: %v", s.Kind, r.Wrong, r.Checked, r.Findings)
			}
		})
	}
	if len(ran) == 0 {
		t.Error("the corpus has no cases")
	}
}

func corpusPlan(tb testing.TB, descriptor, cluster string) *plan.Plan {
	path := func(name string) string { return sharedtest.Path(tb, "corpus", name) }
	return must(plan.Load(tb.Context(), path(descriptor), []string{path(cluster)}, plan.Options{}))(tb)
}
