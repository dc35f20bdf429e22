package baseline

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utf "golang.org/x/text/encoding/unicode"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func parse(text string, decimal byte) (*Timings, error) {
	r := &Timings{}
	return r, r.parse([]byte(text), decimal)
}

func utf16(order utf.Endianness, mark utf.BOMPolicy, text string) string {
	encoded, _ := utf.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

const unicodeText = "Size\tTime (µs)\r\n512\t1.845\r\n8388608\t1239.5\r\n"

// Every one of these says that 512 B took 1,845 ns and 8 MiB 1,239,500 ns.
var spreadsheets = map[string]string{
	"plain":                "bytes,time_ns\n512,1845\n8388608,1239500",
	"BOM and CRLF":         "\uFEFFsize,time (us)\r\n512,1.845\r\n8388608,1239.5\r\n",
	"old Mac":              "size,time (\xB5s)\r512,1.845\r8388608,1239.5\r",
	"UTF-16":               utf16(utf.LittleEndian, utf.UseBOM, unicodeText),
	"UTF-16 big-endian":    utf16(utf.BigEndian, utf.UseBOM, unicodeText),
	"UTF-16 without a BOM": utf16(utf.LittleEndian, utf.IgnoreBOM, unicodeText),
	"German":               "sep=;\nSize [B];Time [µs]\n512;1,845\n8.388.608;1.239,5\n",
	"German nanoseconds":   "Size;ns\n512;1.845\n8388608;1.239.500\n",
	"French":               "Size;Latency (us)\n512;1,845\n8\u202f388\u202f608;1\u00a0239,500\n",
	"Swiss":                "Size;Latency (ns)\n512;1'845\n8'388'608;1’239’500\n",
	"Indian":               "Size,Latency (ns)\n512,\"1,845\"\n\"83,88,608\",\"12,39,500\"\n",
	"quoted thousands":     `"Message size", "Avg time (us)"` + "\n" + `"512", "1.845"` + "\n" + `"8,388,608", "1,239.50"`,
	"quoted decimal comma": "size,us\n512,\"1,845\"\n8388608,\"1239,5\"\n",
	"exponents":            "size;time (s)\n5,12E+02;1,845E-06\n8388608;1,2395e-3\n",
	"units in cells":       "size,time\n512 B,1.845 µs\n8MiB,1.2395ms\n",
	"units in the header":  "Size (Ki B),timeMs\n0.5,0.001845\n8192,1.2395\n",
	"a row of units":       "size,count,time,algbw\n(B),(elements),(us),(GB/s)\n512,128,1.845,0.28\n8388608,2097152,1239.5,6.77\n",
	"marked as text":       "size,ns\n'512,'1845\n\"=\"\"8388608\"\"\",1239500\n",
	"several columns":      "p99 (us),GB/s,median (us),bytes per partition,bytes per rank\n9,1,1.845,4,512\n9999,1,1239.5,65536,8388608\n",
	"title, gaps and sums": "Size, time (our rig),,\n,,\n,Size,Time (ns)\n# cold\n,512,1845,,\n\n,Size,Time (ns)\n,1024,n/a\n,8388608,1239500\n,Total,1241345\nSee the wiki\n",
	"repeated runs":        "run,size,ns\n1,512,1800\n2,512,9000\n3,512,1845\n1,8M,1239000\n2,8M,1240000\n",
	"Markdown":             "| Bytes | ns |\n| --- | ---: |\n| 512 | 1845 |\n| 8 MiB | 1239500 |\n",
	"a name of their own":  "benchmark,bytes,ns\nmine,512,1845\nmine,8388608,1239500\n",
}

func TestSpreadsheets(t *testing.T) {
	want := []Figure{{Case{Size: 512}, 1845}, {Case{Size: 8 << 20}, 1239500}}
	for name, text := range spreadsheets {
		if r, err := parse(text, 0); err != nil || !slices.Equal(r.Figures, want) {
			t.Errorf("%s: %v, %v", name, r.Figures, err)
		}
	}
}

func TestDecimalMark(t *testing.T) {
	for _, c := range []struct {
		text    string
		decimal byte
		ns      float64 // 0 for a refusal
		noted   bool
	}{
		{"size,us\n8,1.845", 0, 1845, false},
		{"size;us\n8;1,845", 0, 1845, true},
		{"size\tus\n8\t1.845", 0, 1845, true},
		{"size,ns\n8,\"1,845\"", 0, 1845, true},
		{"size;us;GB/s\n8;1.845;0,28", 0, 1845000, false},
		{"size;us\n4.096;1.845", 0, 1845000, false},
		{"size;us\n8;1.845", 0, 0, false},
		{"size,us\n8,\"1,845\"", 0, 0, false},
		{"size;us\n8;1.845", '.', 1845, false},
		{"size;us\n8;1.845", ',', 1845000, false},
	} {
		r, err := parse(c.text, c.decimal)
		if c.ns == 0 {
			if err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), "--decimal") {
				t.Errorf("%q: got %v, want a refusal", c.text, err)
			}
		} else if err != nil || r.Figures[0].TimeNs != c.ns || (len(r.Notes) > 0) != c.noted {
			t.Errorf("%q: got %+v, %v; want %v ns", c.text, r, err, c.ns)
		}
	}
}

func TestLabels(t *testing.T) {
	for text, want := range map[string][]Figure{
		"redop,collective,type,ranks,size,ns\nsum,all_reduce_perf,half,8,64,5\nmulsum,all_reduce,half,8,64,6\n": {
			{Case{Call: "all-reduce", Type: "float16", Op: "add", Ranks: 8, Size: 64}, 5},
		},
		"op,size,ns\nsendrecv_compute,64,5\nmax,64,6\n": {{Case{Call: "lnc-sendrecv-compute", Size: 64}, 5}, {Case{Op: "max", Size: 64}, 6}},
		"Bytes,sendrecv_compute add (ns),sendrecv + tensor_tensor (ns)\n64,5,-\n128,6,7\n": {
			{Case{Call: "lnc-sendrecv-compute", Size: 64}, 5}, {Case{Call: "lnc-sendrecv-compute", Size: 128}, 6}, {Case{Call: "lnc-unfused", Size: 128}, 7},
		},
	} {
		if r, err := parse(text, 0); err != nil || !slices.Equal(r.Figures, want) {
			t.Errorf("%q: %v, %v", text, r.Figures, err)
		}
	}
}

var refused = map[string]string{
	" \n":                            "empty",
	"PK\x03\x04":                     "save the sheet as CSV",
	"512,1845\n1024,1900\n":          "no table found",
	"size,GB/s\n512,3\n":             "no column of times",
	"size (kbit),ns\n512,3\n":        "no column of sizes",
	"size,ns\n":                      "no timings",
	"size,time\n512,3\n":             `line 2: "3" under "time" has no unit`,
	"size,ns\n512,3 cycles\n":        `unknown unit "cycles"`,
	"size,ns\n8,1\n#REF!,3\n":        `line 3: "#REF!" under "size" is not a number`,
	"size,ns\n512,-3\n":              "not a number",
	"size,ns\n512,0\n":               "not a possible time",
	"size,ns\n512.5,3\n":             "not a possible number of bytes",
	"size,ns\n1,024,1845\n":          "3 cells under a header of 2",
	"size;us\n8;1,5\n16;2.5\n":       `line 3: "2.5" under "us" is not a number in a file with a decimal comma`,
	`{"version": 2, "results": 0}`:   "format version 2",
	`{"version": 1, "status": "ok"}`: "not a report",
	"{\n\"version\": 1,":             "line 2",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		if _, err := parse(text, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// The stored file is what the first release wrote. It is never to be regenerated.
func TestReportOfVersion1(t *testing.T) {
	const path = "testdata/report-v1.json"
	r, err := Load(path, 0)
	expect.NoError(t, err)
	want := bench.Config{
		Calls: []string{"sendrecv-reduce", "sendrecv-unfused", "broadcast", "barrier"}, Types: []string{"bfloat16"}, Ops: []string{"max"},
		Sizes: []int64{4096}, Ranks: 3, BareCall: true,
	}
	if diff := cmp.Diff(want, r.Sweep(0)); diff != "" {
		t.Error(diff)
	}

	// Every key must still be read, and be written again with the same value.
	stored, _ := os.ReadFile(path)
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
		if f, ok := r.Match(result); !ok || f.TimeNs != result.TimeNs || f.TimeNs == 0 {
			t.Errorf("%s is matched with %+v", result.Call, f)
		}
	}
}

func TestMatch(t *testing.T) {
	r := trn3()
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
		r, err := parse(text, 0)
		for _, figure := range r.Figures {
			if err == nil && (figure.Size < 0 || !(figure.TimeNs > 0)) {
				t.Errorf("%q gives %+v", text, figure)
			}
		}
	})
}
