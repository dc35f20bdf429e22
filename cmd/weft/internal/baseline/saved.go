package baseline

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/internal/calls"
)

// reportVersion is the newest format of bench.Report.
const reportVersion = 1

// parseReport reads what weft bench --json wrote.
func (b *Timings) parseReport(text string) error {
	var report bench.Report
	err := json.Unmarshal([]byte(text), &report)
	switch syntax, malformed := errors.AsType[*json.SyntaxError](err); {
	case malformed:
		return fmt.Errorf("line %d: %w", 1+strings.Count(text[:syntax.Offset], "\n"), err)
	case report.Version > reportVersion:
		return fmt.Errorf("the report has format version %d, and this weft reads up to %d: use a newer one", report.Version, reportVersion)
	case err != nil:
		return fmt.Errorf("not a report of weft bench --json: %w", err)
	case report.Version < 1 || report.Results == nil:
		return errors.New("not a report of weft bench --json, nccl-tests or nccom-test: it needs a version and results")
	}
	m := report.Machine
	b.Source = fmt.Sprintf("an earlier sweep, of %s: weft %s, %s, kernel %s", report.Started.Format(time.DateOnly), m.Weft, m.CPU, m.Kernel)
	for i, result := range report.Results {
		call := calls.Find(result.Call)
		switch {
		case call == nil:
			b.note("left out: results of the unknown call %q", result.Call)
		case result.Wrong != 0:
			b.note("left out: results with wrong elements")
		case result.TimeNs <= 0 || result.Size < 0:
			return fmt.Errorf("result %d has size %d and time_ns %v, which cannot be", i+1, result.Size, result.TimeNs)
		default:
			if result.Size > 0 && !call.Local() {
				b.note("it ran on %d %s, memory %s, workload %s", result.Ranks, result.RanksAre, result.Memory, result.Workload)
			}
			c := Case{Call: call.Name, Type: result.Type, Op: result.Op, Workload: result.Workload, Ranks: result.Ranks, Size: result.Size}
			b.Figures = append(b.Figures, Figure{c, result.TimeNs})
			b.addRounds(c, result.RoundsNs)
		}
	}
	return nil
}
