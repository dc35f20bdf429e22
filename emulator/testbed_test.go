package emulator_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/plan"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var seed = flag.Uint64("seed", 1, "seed of the random calls and faults")

// patient ends a test that would hang, and is far too long to be met by a slow machine.
var patient = emulator.Options{Timeout: time.Minute}

type body = func(ctx context.Context, core *emulator.Core) error

// mesh describes a RELAXED mesh named M, with two links between neighbours.
func mesh(rows, cols int, wrapY, wrapX bool) string {
	kinds := map[bool]string{false: "LINE", true: "RING"}
	return fmt.Sprintf(`mesh_descriptors { name: "M" arch: BLACKHOLE device_topology { dims: [%d, %d] dim_types: [%s, %s] }
		host_topology { dims: [1, 1] } channels { count: 2 policy: RELAXED } }`, rows, cols, kinds[wrapY], kinds[wrapX])
}

func grid(rows, cols int, wrapY, wrapX bool) string {
	return mesh(rows, cols, wrapY, wrapX) + `top_level_instance { mesh { mesh_descriptor: "M" mesh_id: 0 } }`
}

// meshes describes some copies of a mesh, and joins the given pairs of them.
func meshes(mesh string, count int, joined ...[2]int) string {
	text := mesh + `graph_descriptors { name: "G" type: "FABRIC"`
	for id := range count {
		text += fmt.Sprintf(` instances { mesh { mesh_descriptor: "M" mesh_id: %d } }`, id)
	}
	for _, pair := range joined {
		text += fmt.Sprintf(` connections { nodes { mesh { mesh_descriptor: "M" mesh_id: %d } }
			nodes { mesh { mesh_descriptor: "M" mesh_id: %d } } channels { count: 2 policy: RELAXED } }`, pair[0], pair[1])
	}
	return text + `} top_level_instance { graph { graph_descriptor: "G" graph_id: 0 } }`
}

// planned puts a descriptor on a perfect cluster, and then takes some of that down.
func planned(tb testing.TB, descriptor string, down ...string) *plan.Plan {
	tb.Helper()
	g, err := mgd.Parse("test.textproto", []byte(descriptor))
	must(tb, err)
	p, err := plan.New(tb.Context(), g, nil, plan.Options{Down: down})
	must(tb, err)
	return p
}

func configured(tb testing.TB, descriptor string, down ...string) *fabric.Fabric {
	tb.Helper()
	p := planned(tb, descriptor, down...)
	if p.Fabric == nil {
		tb.Fatalf("the fabric does not configure: %v", p.Report.Findings)
	}
	return p.Fabric
}

func run(tb testing.TB, f *fabric.Fabric, opts emulator.Options, core body) *emulator.Traffic {
	tb.Helper()
	traffic, err := emulator.Run(tb.Context(), f, opts, core)
	must(tb, err)
	return traffic
}

// errorsOf returns each rank's own error; none of them cancels the others.
func errorsOf(tb testing.TB, f *fabric.Fabric, opts emulator.Options, rank func(context.Context, *weft.Comm) error) []error {
	tb.Helper()
	errs := make([]error, 2*len(f.Nodes()))
	run(tb, f, opts, func(ctx context.Context, core *emulator.Core) error {
		errs[core.All.Rank()] = rank(ctx, core.All)
		return nil
	})
	return errs
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, err, sentinel error, words ...string) {
	tb.Helper()
	if err == nil || sentinel != nil && !errors.Is(err, sentinel) {
		tb.Fatalf("got %v, want an error matching %v", err, sentinel)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			tb.Fatalf("%q does not show %q", err, word)
		}
	}
}
