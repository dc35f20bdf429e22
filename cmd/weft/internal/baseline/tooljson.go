package baseline

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// toolReport is what nccl-tests -J or nccom-test --report-to-json-file saves. Only the first has more than results.
type toolReport struct {
	Args   []string
	Config struct {
		Threads int `json:"nthreads"`
		GPUs    int `json:"ngpus"`
		// Devices has one entry for each process.
		Devices []struct{ Group int }
	}
	Results []record
}

type record map[string]json.RawMessage

// toolJSON returns the table in a tool's report, or nil if the text is none. A row's line is its place among the results.
func (b *Timings) toolJSON(text string) *toolTable {
	var report toolReport
	// Keys of other shapes are passed over, and malformed JSON gives no results.
	_ = json.Unmarshal([]byte(text), &report)
	if len(report.Results) == 0 {
		return nil
	}
	var said preamble
	switch first := report.Results[0]; {
	case first["size(B)"] != nil:
		said.tool = nccomTest
	case first["out_of_place"] != nil:
		said.tool = ncclTests
		for _, process := range report.Config.Devices {
			if process.Group == 0 {
				said.ranks += max(0, report.Config.Threads*report.Config.GPUs)
			}
		}
		if len(report.Args) > 0 && strings.HasSuffix(report.Args[0], "_perf") {
			said.call = path.Base(report.Args[0])
		}
		for i, r := range report.Results {
			var timing record
			_ = json.Unmarshal(r["out_of_place"], &timing) // without it the row has no time, and is noted
			report.Results[i] = record{
				"size": r["size"], "type": r["type"], "redop": r["redop"], "root": r["root"], "time (us)": timing["time"], "wrong": timing["nwrong"],
			}
		}
	default:
		return nil
	}
	t := newToolTable(said, row{1, slices.Sorted(maps.Keys(report.Results[0]))})
	if t == nil {
		return nil
	}
	for i, r := range report.Results {
		line := row{line: i + 1}
		for _, key := range t.cells {
			line.cells = append(line.cells, cmp.Or(cleanCell(string(r[key])), "-"))
		}
		if parseNumber(string(r["wrong"])).point > 0 {
			b.note("left out: results with wrong elements")
			continue
		}
		t.add(b, line)
	}
	return t
}
