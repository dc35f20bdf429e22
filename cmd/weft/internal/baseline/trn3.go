package baseline

import "github.com/weftfabric/weft/internal/calls"

// trn3Times are nanoseconds for each operation, or 0 where none was published. Each is the median of the six rows
// (two cores, three runs) in results/trn3_48xlarge_rev2_2026-11-11_lnc2_comm.csv and its companion for 8 to 14 MiB.
var trn3Times = []struct {
	size                     int64
	fused, unfused, sendRecv float64
}{
	{512, 1845, 2051, 1838},
	{2 << 10, 1825, 1996, 1828},
	{8 << 10, 1826, 1998, 1777},
	{32 << 10, 1891, 2056, 1835},
	{128 << 10, 2330, 2359, 1932},
	{512 << 10, 4184, 3709, 2587},
	{2 << 20, 10639, 8768, 5141},
	{4 << 20, 20424, 15596, 8547},
	{8 << 20, 39849, 29242, 15377},
	{12 << 20, 59109, 0, 22229},
	{14 << 20, 68829, 0, 25647},
}

func trn3() *Timings {
	b := &Timings{
		Name: "trn3",
		Source: "someone else's measurement of other hardware: two cores of an AWS Trainium3, timed by SemiAnalysis " +
			"(github.com/SemiAnalysisAI/InferenceX, ubenchX/trn3_lnc_comm, commit aeffd8eb467f)",
		Notes: []string{
			"its figures are medians for bfloat16 add on 128-partition SBUF tiles; float32 was within 3% at equal bytes",
			"its operations ran back to back with no local pass, as with --workload call",
		},
		alsoType: "float32",
	}
	for _, row := range trn3Times {
		add := func(call string, ns float64) {
			if ns > 0 {
				b.Figures = append(b.Figures, Figure{Case{Call: call, Type: "bfloat16", Op: "add", Workload: "call", Ranks: 2, Size: row.size}, ns})
			}
		}
		add(calls.TileFused, row.fused)
		add(calls.TileUnfused, row.unfused)
		add(calls.TileSendRecv, row.sendRecv)
	}
	return b
}
