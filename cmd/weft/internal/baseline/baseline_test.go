package baseline

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utf "golang.org/x/text/encoding/unicode"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// read takes a command line of calls and a number of ranks.
func read(text, args string) (*Timings, error) {
	var opts Options
	for _, arg := range strings.Fields(args) {
		if ranks, err := strconv.Atoi(arg); err == nil {
			opts.Ranks = ranks
		} else if arg == "." || arg == "," {
			opts.Decimal = arg[0]
		} else {
			opts.Calls = append(opts.Calls, calls.Find(arg))
		}
	}
	return Read("theirs", strings.NewReader(text), opts)
}

// reading is a file, a command line, and what they give: figures (call, type, operation, workload, ranks, size, nanoseconds)
// with a note that says something, or no figures and an error that does.
type reading struct{ text, args, figures, says string }

func (c reading) check(t *testing.T, name string) {
	t.Helper()
	b, err := read(c.text, c.args)
	var figures []string
	says := fmt.Sprint(err)
	if err == nil {
		says = strings.Join(b.Notes, "\n")
		for _, f := range b.Figures {
			words := []string{f.Call, f.Type, f.Op, f.Workload}
			for i := range words {
				if words[i] == "" {
					words[i] = "-"
				}
			}
			figures = append(figures, fmt.Sprintf("%s %d %d %.0f", strings.Join(words, " "), f.Ranks, f.Size, f.TimeNs))
		}
	}
	if got := strings.Join(figures, "; "); got != c.figures || !strings.Contains(says, c.says) {
		t.Errorf("%s with %q:\n got %s, saying %q\nwant %s, saying %q", name, c.args, got, says, c.figures, c.says)
	}
}

func utf16(order utf.Endianness, mark utf.BOMPolicy, text string) string {
	encoded, _ := utf.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

const unicodeText = "Size\tTime (µs)\r\n512\t1.845\r\n8388608\t1239.5\r\n"

// Every one of these says that 512 B took 1,845 ns and 8 MiB 1,239,500 ns.
var spreadsheets = map[string]string{
	"plain":                 "bytes,time_ns\n512,1845\n8388608,1239500",
	"BOM and CRLF":          "\uFEFFsize,time (us)\r\n512,1.845\r\n8388608,1239.5\r\n",
	"old Mac":               "M\xFCller\rsize,time (us)\r512,1.845\r8388608,1239.5\r",
	"UTF-16":                utf16(utf.LittleEndian, utf.UseBOM, unicodeText),
	"UTF-16 big-endian":     utf16(utf.BigEndian, utf.UseBOM, unicodeText),
	"German":                "sep=;\nSize [B];Time [µs]\n512;1,845\n8.388.608;1.239,5\n",
	"German nanoseconds":    "Size;ns\n512;1.845\n8388608;1.239.500\n",
	"French":                "Size;Latency (us)\n512;1,845\n8\u202f388\u202f608;1\u00a0239,500\n",
	"Swiss":                 "Size;Latency (ns)\n512;1'845\n8'388'608;1’239’500\n",
	"Indian":                "Size,Latency (ns)\n512,\"1,845\"\n\"83,88,608\",\"12,39,500\"\n",
	"quoted thousands":      `"Message size", "Avg time (us)"` + "\n" + `"512", "1.845"` + "\n" + `"8,388,608", "1,239.50"`,
	"quoted decimal comma":  "size,us\n512,\"1,845\"\n8388608,\"1239,5\"\n",
	"exponents":             "size;time (s)\n5,12E+02;1,845E-06\n8388608;1,2395e-3\n",
	"units in cells":        "size,time\n512 B,1.845 µs\n8MiB,1.2395ms\n",
	"units in the header":   "Size (Ki B),timeMs\n0.5,0.001845\n8192,1.2395\n",
	"a row of units":        "size,count,time,algbw\n(B),(elements),(us),(GB/s)\n512,128,1.845,0.28\n8388608,2097152,1239.5,6.77\n",
	"a row with one unit":   "size,time (ns)\nKiB,\n0.5,1845\n8192,1239500\n",
	"a title like a header": "Size, time\nrun,bytes,ns\n1,512,1845\n1,8388608,1239500\n",
	"marked as text":        "size,ns\n'512,'1845\n\"=\"\"8388608\"\"\",1239500\n",
	"several columns":       "p99 (us),GB/s,median (us),bytes per partition,bytes per rank\n9,1,1.845,4,512\n9999,1,1239.5,65536,8388608\n",
	"title, gaps and sums":  "Size, time (our rig),,\n,,\n,Size,Time (ns)\n# cold\n,512,1845,,\n\n,Size,Time (ns)\n,1024,n/a\n,8388608,1239500\n,Total,1241345\nSee the wiki\n",
	"repeated runs":         "run,size,ns\n1,512,1800\n2,512,9000\n3,512,1845\n1,8M,1239000\n2,8M,1240000\n",
	"Markdown":              "| Bytes | ns |\n| --- | ---: |\n| 512 | 1845 |\n| 8 MiB | 1239500 |\n",
	"a header on each page": "size,ns\n512,1845\nsize,ns\n8388608,1239500\n",
	"two units":             "size,ns\n512,1845\n\nKiB,ms\n8192,1.2395\n",
}

func TestSpreadsheets(t *testing.T) {
	for name, text := range spreadsheets {
		reading{text, "reduce 3", "reduce - - - 3 512 1845; reduce - - - 3 8388608 1239500", ""}.check(t, name)
	}
}

func TestDecimalMark(t *testing.T) {
	for text, ns := range map[string]string{
		"size,us\n8,1.845": "1845", "size;us;GB/s\n8;1.845;0,28": "1845000", "size;us;GB/s\n8;1,845;0,28": "1845",
		"size;us\n8;1,845": "", "size;us\n8;1.845": "", "size\tus\n8\t1.845": "", "size;ns\n8;1.845": "", "size,ns\n8,\"1,845\"": "",
	} {
		c := reading{text, "reduce 2", "reduce - - - 2 8 " + ns, ""}
		if ns == "" {
			c.figures, c.says = "", "--decimal"
		}
		c.check(t, text)
	}
	reading{"size;us\n4.096;1.845", "reduce 2", "reduce - - - 2 4096 1845000", ""}.check(t, "bytes have no fraction")
	reading{"size;us\n8;1.845", "reduce 2 .", "reduce - - - 2 8 1845", ""}.check(t, "point")
	reading{"size;us\n8;1.845", "reduce 2 ,", "reduce - - - 2 8 1845000", ""}.check(t, "comma")
}

func TestSpreadsheetCases(t *testing.T) {
	const bare = "size,ns\n64,5\n"
	for _, c := range []reading{
		{"redop,collective,type,ranks,size,ns\nsum,all_reduce_perf,half,8,64,5\nmulsum,all_reduce,half,8,64,6\n", "", "all-reduce float16 add - 8 64 5", "mulsum"},
		{"Bytes,sendrecv_compute add (ns),sendrecv + tensor_tensor (ns)\n64,5,-\n128,6,7\n", "",
			"lnc-sendrecv-compute - - - 2 64 5; lnc-sendrecv-compute - - - 2 128 6; lnc-unfused - - - 2 128 7", ""},
		{"op,size,ns\nMPI_Bcast,64,5\n", "4", "broadcast - - - 4 64 5", ""},
		{"np,size,ns\n2,64,5\n4,64,9\n", "reduce 4", "reduce - - - 4 64 9", "-g 2"},
		{"call,size,ns\nreduce,64,5\n,64,9\n", "gather 2", "", `rows whose "call" is ""`},
		{"call,size,ns,wrong\nreduce,64,5,0\nreduce,128,9,3\n", "2", "reduce - - - 2 64 5", "wrong"},
		{"call,size,ns\nMPI_Put,64,5\n", "sendrecv 2", "", "MPI_Put"},
		{bare, "", "", "--collective"},
		{bare, "", "", "-g"},
		{bare, "reduce", "", "-g"},
		{bare, "reduce gather 2", "", "name one"},
		{bare + bare, "reduce 2", "", "lines 1 and 3"},
		{"Rig A\n" + bare + "Rig B\n64,9\n", "reduce 2", "", `one is of "Rig A" and one of "Rig B"`},
		{"Reduce\n" + bare + "Gather\n128,9\n", "2", "reduce - - - 2 64 5; gather - - - 2 128 9", ""},
		{"AllGather\n" + bare, "all-reduce 2", "", "figures of all-gather"},
		{"Size,Kernel time (us)\n64,5\n", "2", "", "does not give its call"},
		{"Size,Message latency (us)\n64,5\n", "reduce 2", "reduce - - - 2 64 5000", ""},
		{"Size,Kernel time (us)\n64,5\n", "reduce 2", "reduce - - - 2 64 5000", ""},
		{"Size,Number of ranks,Time/s\n64,8.0,5\n", "reduce", "reduce - - - 8 64 5000000000", ""},
		{"Size,min step (us),mean step (us)\n64,1,5\n", "reduce 2", "reduce - - - 2 64 5000", ""},
		{"GHz,size,ns\n1.4,64,5\n1.8,64,9\n", "reduce 2", "", `"GHz=1.4" and one of "GHz=1.8"`},
		{"cpu,memory,size,ns\nXeon,slices,64,5\nXeon,alloc,64,9\n", "reduce 2", "", `of "memory=slices" and one of "memory=alloc"`},
		{bare + "8 ranks\n64,9\n", "reduce 2", "", `one of "8 ranks"`},
		{bare + "Ranks,8\n64,9\n", "reduce 2", "", `one of "Ranks 8"`},
		{"gpus,size,ns\n2,64,5\n4,64,9\n", "reduce 2", "", `"gpus=2" and one of "gpus=4"`},
	} {
		c.check(t, c.text)
	}
}

var refused = map[string]string{
	"":                                  "empty",
	"PK\x03\x04\x14\x00":                "save the sheet as CSV",
	"size,time (\xB5s),p99 ns\n8,1,2\n": "line 1 is not in UTF-8",
	"size,time (?s)\n8,1\n":             "no known unit",
	"512,1845\n1024,1900\n":             "no table found",
	"size,GB/s\n512,3\n":                "a size and a time",
	"size (kbit),ns\n512,3\n":           "a size and a time",
	"Size  Latency (us)\n512  3\n":      "no table found",
	"size,ns\n":                         "no rows",
	"Size,MB/s,Messages/s\n1,2.36,2356892.44\n":         "a size and a time",
	`{"version": 1, "results": [null]}`:                 "not a report",
	"size,time\n512,3\n":                                `line 2: "3" under "time" has no known unit`,
	"size,ns\n512,3 cycles\n":                           "no known unit",
	"size,ns\n8,1\n16,#REF!\n":                          `line 3: "#REF!" under "ns" is not a number`,
	"size,ns\n512,-3\n":                                 "not a number",
	"size,ns\n512,0\n":                                  `"0" under "ns" is not possible`,
	"size,ns\n512.5,3\n":                                `"512.5" under "size" is not possible`,
	"size,ns\n1,024,1845\n":                             "3 cells under a header of 2",
	"size,ns,\n1,024,1845,\n":                           "3 cells under a header of 2",
	"size;us\n8;1,5\n16;2.5\n":                          `line 3: "2.5" under "us" is not a number with the decimal mark ','`,
	`{"version": 2, "results": 0}`:                      "format version 2",
	`{"version": 1, "status": "ok"}`:                    "not a report",
	"{\n\"version\": 1,":                                "line 2",
	utf16(utf.LittleEndian, utf.IgnoreBOM, unicodeText): "UTF-8",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		reading{text, "reduce 2", "", want}.check(t, text)
	}
}

// The stored file is what the first release wrote. It is never to be regenerated.
func TestReportOfVersion1(t *testing.T) {
	stored, _ := os.ReadFile("testdata/report-v1.json")
	r, err := read(string(stored), "")
	expect.NoError(t, err)
	want := bench.Config{
		Calls: []string{"sendrecv-reduce", "sendrecv-unfused", "broadcast", "barrier"}, Types: []string{"bfloat16"}, Ops: []string{"max"},
		Sizes: []int64{4096}, Ranks: 3, BareCall: true,
	}
	if diff := cmp.Diff(want, r.Sweep()); diff != "" {
		t.Error(diff)
	}

	// Every key must still be read, and be written again with the same value.
	var report bench.Report
	expect.NoError(t, json.Unmarshal(stored, &report))
	written, _ := json.MarshalIndent(report, "", "  ")
	rest := strings.ReplaceAll(string(written), ",\n", "\n") + "\n"
	for line := range strings.Lines(strings.ReplaceAll(string(stored), ",\n", "\n")) {
		_, after, found := strings.Cut(rest, line)
		if !found {
			t.Fatalf("%q is no longer written:\n%s", line, written)
		}
		rest = after
	}
	for _, result := range report.Results {
		if f, ok := r.Match(result); !ok || f.TimeNs != result.TimeNs || f.TimeNs == 0 || !cmp.Equal(f.Rounds, result.RoundsNs) {
			t.Errorf("%s is matched with %+v", result.Call, f)
		}
	}
}

func TestMatch(t *testing.T) {
	r, err := Trn3(Options{})
	expect.NoError(t, err)
	for line, want := range map[string]float64{
		"lnc-sendrecv-compute bfloat16 add 2 512": 1845,
		"all-reduce float32 add 2 8388608":        39849,
		"sendrecv-unfused bfloat16 add 2 2048":    1996,
		"lnc-sendrecv bfloat16 - 2 14680064":      25647,
		"lnc-unfused bfloat16 add 2 12582912":     0,
		"all-reduce bfloat16 add 4 512":           0,
		"all-reduce bfloat16 max 2 512":           0,
		"all-reduce int8 add 2 512":               0,
		"all-gather bfloat16 - 2 512":             0,
		"all-reduce bfloat16 add 2 1024":          0,
	} {
		var result bench.Result
		_, _ = fmt.Sscan(line, &result.Call, &result.Type, &result.Op, &result.Ranks, &result.Size)
		result.Op = strings.Trim(result.Op, "-")
		if f, ok := r.Match(result); f.TimeNs != want || ok != (want > 0) {
			t.Errorf("%s: got %v, want %v", line, f.TimeNs, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range spreadsheets {
		f.Add(text)
	}
	for _, c := range logs {
		f.Add(c.text)
	}
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, args := range []string{"", "all-gather 3"} {
			r, err := read(text, args)
			if err != nil {
				continue
			}
			for _, figure := range r.Figures {
				if figure.Size < 0 || !(figure.TimeNs > 0) || figure.Ranks < 1 || calls.Find(figure.Call) == nil {
					t.Errorf("%q gives %+v", text, figure)
				}
			}
		}
	})
}
