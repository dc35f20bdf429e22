package plan

import (
	"context"
	"fmt"
	"time"

	"github.com/weftfabric/weft/fabric"
)

// grace is how long past the timeout the search has to give its own, fuller, report.
const grace = time.Second

// LateError says that the timeout passed in work that cannot be interrupted, such as opening a pipe.
type LateError struct{ Timeout time.Duration }

func (e *LateError) Error() string {
	return fmt.Sprintf("undecided: the inputs were not read and planned within --timeout %v", e.Timeout)
}

// Report is the verdict as a report with no meshes.
func (e *LateError) Report() *fabric.Report {
	return &fabric.Report{Version: 1, Status: fabric.Undecided, Meshes: []fabric.MeshReport{}, Findings: []fabric.Finding{
		{Severity: fabric.SeverityWarning, Code: string(fabric.Undecided), Message: e.Error()},
	}}
}

// LoadInTime is [Load] with the timeout over all of it, and not only the search.
// After a [*LateError] the work goes on until the process ends.
func LoadInTime(ctx context.Context, descriptor string, captures []string, opts Options) (*Plan, error) {
	if opts.Timeout <= 0 {
		return Load(ctx, descriptor, captures, opts)
	}
	ctx, cancel := context.WithTimeout(ctx, opts.Timeout)
	defer cancel()
	var p *Plan
	done := make(chan error, 1)
	go func() {
		var err error
		p, err = Load(ctx, descriptor, captures, opts)
		done <- err
	}()
	select {
	case err := <-done:
		return p, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return p, err
	case <-time.After(grace):
		return nil, &LateError{opts.Timeout}
	}
}
