package benchview

import (
	"encoding/xml"
	"io"
	"strings"
	"testing"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/cmd/weft/internal/baseline"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// sample has made-up figures.
func sample(name string) *Document {
	fused := bench.Result{
		Call: "sendrecv-reduce", Type: "float32", Op: "add", Size: 4096, Count: 1024, Ranks: 2, RanksAre: "processes", Memory: "alloc", Workload: "step",
		Iterations: 5, RoundsNs: []float64{1024, 2048}, TimeNs: 1024, P50Ns: 1000, P99Ns: 25000, AlgBW: 4, BusBW: 4, FusedSpeedup: 1.5,
		Algorithm: "ring+direct-pull",
	}
	wrong := fused
	wrong.Size, wrong.Count, wrong.TimeNs, wrong.Wrong = 8192, 2048, 1845.25, 3
	machine := bench.Machine{CPU: "Chip, rev 2", CPUs: 2, OS: "linux", OSRelease: "6.1", Arch: "amd64", Kernel: "asm/avx2", Go: "go1.26", Weft: "v1.0.0"}
	theirs := baseline.Figure{Case: baseline.Case{Call: fused.Call, Ranks: 2, Size: 4096}, TimeNs: 512, Rounds: []float64{512}}
	return New(&bench.Report{Version: 1, Machine: machine, Results: []bench.Result{fused, wrong}},
		&baseline.Timings{Name: name, Source: "their rig", Figures: []baseline.Figure{theirs}})
}

func render(t *testing.T, d *Document, write func(*Document, io.Writer) error) string {
	t.Helper()
	var text strings.Builder
	expect.NoError(t, write(d, &text))
	return text.String()
}

func TestFormats(t *testing.T) {
	formats := map[string][]string{
		"table":     {"sendrecv-reduce 4096 1024 float32 add 1.024 1.000 25.00 4.00 4.00 0 1.50x 0.5120 0.50x ring+direct-pull", "wrong elements: 3 FAILED"},
		"json":      {`"against_ns": 512`, `"wrong": 3`, `"algorithm": "ring+direct-pull"`},
		"csv":       {"sendrecv-reduce,4096,1024,float32,add,,1024,1000,25000,4,4,0,1.5,5,2,processes,alloc,step,", ",within_noise,algorithm ", ",false,ring+direct-pull "},
		"benchstat": {"/size=4KiB 3 1024 ns/op 4000 MB/s", "/size=4KiB 2 2048 ns/op", "size=8KiB: 3 wrong elements"},
	}
	for format, write := range Formats {
		text := strings.Join(strings.Fields(render(t, sample("rig.csv"), write)), " ")
		for _, want := range append(formats[format], "Chip, rev 2", "asm/avx2", "go1.26", "v1.0.0", "6.1", "step", "their rig") {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", format, want, text)
			}
		}
	}
}

func TestOutputReadsBack(t *testing.T) {
	for _, format := range []string{"json", "csv", "table"} {
		d := sample("rig.csv")
		d.Rows[1].Wrong = 0
		r, err := baseline.Read("saved", strings.NewReader(render(t, d, Formats[format])), baseline.Options{})
		expect.NoError(t, err)
		for _, row := range d.Rows {
			if f, _ := r.Match(row.Result); figure(f.TimeNs) != figure(row.TimeNs) || format != "table" && f.TimeNs != row.TimeNs || f.Ranks != 2 || f.Call != row.Call || f.Workload != "step" {
				t.Errorf("%s: %v ns came back as %+v", format, row.TimeNs, f)
			}
		}
	}
}

func TestPooledCSVMayDifferInAlgorithm(t *testing.T) {
	d := sample("rig.csv")
	d.Rows[1] = d.Rows[0]
	d.Rows[1].Algorithm, d.Rows[1].TimeNs = "direct-halves", 2048
	text := render(t, d, Formats["csv"])
	r, err := baseline.Read("pooled", strings.NewReader(text), baseline.Options{})
	expect.NoError(t, err)
	if f, _ := r.Match(d.Rows[0].Result); f.TimeNs != 1536 {
		t.Errorf("the two rows give %v ns, want their median", f.TimeNs)
	}
	if _, err := baseline.Read("theirs", strings.NewReader(strings.Replace(text, "ranks_are", "kind", 1)), baseline.Options{}); err == nil {
		t.Error("two algorithms in another's sheet were pooled")
	}
}

func TestPlotIsWellFormed(t *testing.T) {
	const name = "<b>&\x1b.csv"
	for _, rows := range []int{1, 2} {
		d := sample(name)
		d.Rows = d.Rows[:rows]
		svg := render(t, d, (*Document).WriteSVG)
		var picture struct {
			Text []string `xml:"g>text"`
		}
		expect.NoError(t, xml.Unmarshal([]byte(svg), &picture))
		for _, want := range []string{"<b>& .csv: their rig", "sendrecv-reduce float32 add", "4KiB", "workload: step"} {
			if !strings.Contains(strings.Join(picture.Text, ""), want) {
				t.Errorf("%d rows: the plot lacks %q", rows, want)
			}
		}
		if strings.Contains(svg, "NaN") || strings.Contains(svg, "FAILED") != (rows == 2) {
			t.Errorf("%d rows: the plot has a NaN, or the wrong verdict", rows)
		}
	}
}
