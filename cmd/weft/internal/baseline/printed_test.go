package baseline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

const (
	ncclHeader = `#                                                out-of-place                       in-place
#   size      count    type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
#    (B) (elements)                             (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
`
	osuGather = "# OSU MPI-CUDA Allgather Latency Test v5.6.2\n# Size       Avg Latency(us)\n16      3.25\n"
)

// logs have the tools' layouts and invented figures. A figure is: call, type, operation, workload, ranks, size, nanoseconds.
var logs = map[string]struct{ text, figures, note string }{
	"nccl-tests, with a message inside a row and a wrong result": {`gpu7:5:5 [0] NCCL INFO Bootstrap, size 4, time 3 us
# Collective test starting: reduce_scatter_perf
#  Rank  0 Group  0 Pid 5 on gpu7 device  0 [0000:01:00] Card
#  Rank  1 Group  0 Pid 5 on gpu7 device  1 [0000:02:00] Card
#  Rank  2 Group  0 Pid 5 on gpu7 device  2 [0000:03:00] Card
` + ncclHeader + `      96    16    half     max      -1gpu7:5:9 [1] NCCL INFO Connected all rings
gpu7:5:8 [0] NCCL INFO Connected all trees
   6.125    0.01    0.01      0     5.00    0.01    0.01      0
     192    32    half     max      -1  1.2e+07    0.01    0.01    N/A     5.00    0.01    0.01    N/A  2025-01-02 03:04:05
     384    64    half     max      -1     7.00    0.01    0.01     12     5.00    0.01    0.01      0
# Collective test concluded: reduce_scatter_perf
`, "reduce-scatter float16 max call 3 96 6125; reduce-scatter float16 max call 3 192 1.2e+10", "wrong elements"},
	"nccl-tests, two runs, one split in groups": {"# Collective test starting: alltoall_perf\n#  Rank  3 Group  1 Pid 5\n" + ncclHeader +
		"64 8 float none -1 2.5 1 1 0 2 1 1 N/A\n# nThread 1 nGpus 8\n#   Rank  7 Pid 5\n" + ncclHeader + "64 16 float sum -1 3.5 1 1 0 2 1 1 0\n64 16 float sum -1 4",
		"all-to-all float32 - call 2 64 2500; - float32 add call 8 64 3500", "line 13"},
	"nccl-tests of 2020, tagged by mpirun, with a blank operation": {`+ mpirun -np 2 ./build/alltoall_perf -b 8
[1,0]<stdout>:#   size   count    type   redop     time   algbw   busbw  error     time   algbw   busbw  error
[1,0]<stdout>:#    (B)  (elements)                 (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
[1,0]<stdout>:      64       8   float            41.75    0.00    0.00  2e-07    40.00    0.00    0.00  2e-07
`, "all-to-all float32 - call 0 64 41750", "out-of-place"},
	"the first nccl-tests, in milliseconds": {`#   Rank  1 on box device  1 [0x06] Card
#      bytes      N    type      op     time  algbw  busbw      res     time  algbw  busbw      res
     4000000  1000000   int     sum    0.500   8.00   8.00    0e+00    0.400  10.00  10.00    0e+00
`, "- int32 add call 2 4000000 500000", ""},
	"nccl-tests' JSON": {`{"version": 2, "args": ["./build/broadcast_perf"], "config": {"nthreads": 1, "ngpus": 2, "devices": [{"group": 0}, {"group": 0}]},
"results": [{"size": 64, "type": "double", "redop": "none", "root": "     0", "out_of_place": {"time": 2.125000, "nwrong": null}, "in_place": {"time": 1}},
{"size": 128, "type": "double", "redop": "none", "root": "     0", "out_of_place": {"time": 3, "nwrong": 4.000000}}]}`,
		"broadcast float64 - call 4 64 2125", "wrong elements"},
	"OSU with all statistics, two types and a table of bandwidths": {`$ mpirun -np 6 ./osu_reduce -f
# OSU MPI Reduce Latency Test v7.4
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations  P50 Tail Lat(us)  Validation
4     2.50    1.00    4.00   1000   2.00   Pass
[box:17] 5 more processes have sent help message
8     2.75    1.00    4.00   1000   2.00   Fail
# Datatype: MPI_INT.
# Size       Avg Latency(us)
4     3.50
# OSU MPI Bandwidth Test v7.4
# Size      Bandwidth (MB/s)
4     99.00
`, "reduce int8 - call 6 4 2500; reduce int32 - call 6 4 3500", "no column of times"},
	"OSU's barrier, labelled by srun": {"0: # OSU MPI Barrier Latency Test v7.3\n0: # Avg Latency(us)\n0:      1.75\n", "barrier - - call 0 0 1750", ""},
	"OSU's old latency":               {"# OSU MPI Latency Test v3.1\n# Size\t\tLatency (us)\n8\t\t1.25\n", "sendrecv - - call 2 8 1250", "half a round trip"},
	"OSU's all-to-all": {"# OSU MPI All-to-All Personalized Exchange Latency Test v5.8\n# Size  Avg Latency(us)\n8  1.25\n",
		"all-to-all - - call 0 8 1250", "multiplied by the ranks"},
	"nccom-test, with a failed size": {`nccom-test -r 8 -d bf16 allg -t p99 avg
 size(B)    count(elems)    total_input_size(B)    type    time:p99(us)    time:avg(us)    algbw(GB/s)    busbw(GB/s)
    2048            1024                    256    bf16           30.00           12.75           0.16           0.14
    4096    Failure running neuron-bench - log file /tmp/x.log
Avg bus bandwidth:    0.1400GB/s
`, "all-gather bfloat16 - call 8 2048 12750", "Failure running"},
	"nccom-test's JSON": {`{"results": [{"total_input_size(B)": 8, "size(B)": 64.0, "count(elems)": 64, "type": "uint8", "algbw(GB/s)": 0.1, "time:avg(us)": 6.125}]}`,
		"- uint8 - call 0 64 6125", ""},
	"typed by hand, with no-break spaces": {"Size\u00a0 Time (us)\n4K\u00a0 1.5\n8K  2.5 ms\n", "- - - - 0 4096 1500", "line 3"},
	"weft bench": {`# ranks: 4, as goroutines
# workload: step, the call and then a local pass
#        call  size       count     type  redop   time    p50    p99   algbw   busbw  #wrong  my rig.csv     weft
#               (B)  (elements)                   (us)   (us)   (us)  (GB/s)  (GB/s)                (us)  speedup
   all-gather    96           2   struct      -  1.500  1.000  2.000    0.06    0.05       0       9.000    6.00x
       kernel    64          16  float32    add  0.010  0.030  0.040    6.40    6.40       0           -        -
      barrier     0           0        -      -  2.000  2.000  3.000    0.00    0.00       -           -        -
`, "all-gather struct - step 4 96 1500; kernel float32 add call 1 64 10; barrier - - call 4 0 2000", ""},
}

func TestLogs(t *testing.T) {
	for name, c := range logs {
		r, err := parse(c.text, 0)
		var figures []string
		for _, f := range r.Figures {
			words := []string{f.Call, f.Type, f.Op, f.Workload}
			for i := range words {
				if words[i] == "" {
					words[i] = "-"
				}
			}
			figures = append(figures, fmt.Sprint(strings.Join(words, " "), " ", f.Ranks, f.Size, f.TimeNs))
		}
		if got := strings.Join(figures, "; "); err != nil || got != c.figures || !strings.Contains(strings.Join(r.Notes, "\n"), c.note) {
			t.Errorf("%s: got %s, notes %q, error %v", name, got, r.Notes, err)
		}
	}
}

func TestLogRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"# OSU MPI Bandwidth Test v7.4\n# Size  Bandwidth (MB/s)\n4  9.00\n":                        "no column of times",
		"# Collective test starting: hypercube_perf\n" + ncclHeader + "8 2 float none -1 1 1 1 0\n": `"hypercube_perf", which weft bench does not time`,
		"# size count type time algbw busbw\n8 2 float 1.5 1 1\n":                                   "has no unit",
		ncclHeader: "no timings found",
	} {
		if _, err := parse(text, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestBlockSizesGrowWithTheRanks(t *testing.T) {
	r, err := parse(osuGather, 0)
	expect.NoError(t, err)
	if cfg := r.Sweep(8); !slices.Equal(cfg.Sizes, []int64{128}) || !cfg.BareCall {
		t.Errorf("got %+v", cfg)
	}
	for size, want := range map[int64]bool{16: false, 128: true} {
		if _, ok := r.Match(bench.Result{Call: "all-gather", Ranks: 8, Size: size}); ok != want {
			t.Errorf("%d bytes: matched is %v", size, ok)
		}
	}
}

func TestLikelyCall(t *testing.T) {
	for cells, want := range map[string]string{"sum -1": "all-reduce", "sum 0": "reduce", "none 0": "broadcast", "none -1": "all-gather"} {
		r, err := parse(ncclHeader+"64 16 float "+cells+" 2.5 1 1 0 2 1 1 0\n", 0)
		expect.NoError(t, err)
		if got := r.Sweep(0).Calls; !slices.Equal(got, []string{want}) || r.Figures[0].Call != "" {
			t.Errorf("%s: got %v, want %s, and only as an assumption", cells, got, want)
		}
	}
}
