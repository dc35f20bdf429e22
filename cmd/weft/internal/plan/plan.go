// Package plan is what weft check, route and run share: it loads the inputs,
// maps them, applies the faults that the user names, and configures the result.
package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

// Options are the command line's flags.
type Options struct {
	Exclude   []string      // HOST or HOST:CHIP, taken out before mapping
	Hostnames []string      // CAPTURE=NAME
	Expect    []string      // the files of the cluster as it should be
	Down      []string      // M0D0-M0D1, M0D0-M0D1:N or M0D5, taken out after mapping
	Placement string        // a report whose placement is used instead of mapping
	Timeout   time.Duration // for mapping; 0 is none
}

// Plan is a verdict, and what it was reached on.
type Plan struct {
	Graph    *mgd.Graph
	Cluster  *cluster.Cluster // without what was excluded or taken down
	Ideal    bool             // the cluster was made to fit
	Captured *cluster.Cluster // the cluster before anything was taken out
	Report   *fabric.Report
	Fabric   *fabric.Fabric // nil unless the status is healthy or degraded

	placement  *fabric.Placement
	nearest    *fabric.Placement
	beforeDown *cluster.Cluster
}

// Load plans a descriptor file on the cluster in some files, or on a perfect one if there are none.
// An error means bad input; a plan that failed or is undecided says so in its Report.
func Load(ctx context.Context, descriptor string, captures []string, opts Options) (*Plan, error) {
	g, graphErr := mgd.Load(descriptor)
	var c *cluster.Cluster
	var clusterErr error
	if len(captures) > 0 {
		c, clusterErr = cluster.Load(captures...)
	}
	if err := errors.Join(graphErr, clusterErr); err != nil {
		return nil, err
	}
	return New(ctx, g, c, opts)
}

// New is [Load] for inputs that are read already. A nil cluster stands for a perfect one.
func New(ctx context.Context, g *mgd.Graph, c *cluster.Cluster, opts Options) (*Plan, error) {
	if opts.Timeout < 0 {
		return nil, fmt.Errorf("--timeout %v is negative", opts.Timeout)
	}
	var err error
	faults := make([]fault, len(opts.Down))
	for i, text := range opts.Down {
		faults[i], err = parseFault(text, g)
		if err != nil {
			return nil, fmt.Errorf("--down %q: %w", text, err)
		}
	}
	p := &Plan{Graph: g, Cluster: c, Ideal: c == nil}
	if p.Ideal {
		p.Cluster, err = fabric.Ideal(g)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", g.File, err)
		}
	}
	for _, text := range opts.Hostnames {
		if err := NameHost(p.Cluster, text); err != nil {
			return nil, fmt.Errorf("--hostname %q: %w", text, err)
		}
	}
	if len(opts.Expect) > 0 {
		if err := p.expect(opts.Expect); err != nil {
			return nil, fmt.Errorf("--expect: %w", err)
		}
	}
	p.Captured = p.Cluster
	if len(opts.Exclude) > 0 {
		p.Cluster, err = p.Cluster.Exclude(opts.Exclude...)
		if err != nil {
			return nil, err
		}
	}
	p.placement, err = p.place(ctx, opts)
	if err != nil {
		return p.refused(err)
	}
	if len(faults) > 0 {
		p.beforeDown = p.Cluster
		p.Cluster, err = applyFaults(faults, g, p.placement, p.Cluster)
		if err != nil {
			return nil, err
		}
	}
	p.Fabric, err = fabric.Configure(p.placement, p.Cluster)
	if err != nil {
		return p.refused(err)
	}
	p.Report = p.Fabric.Report()
	return p, nil
}

func (p *Plan) expect(paths []string) error {
	expected, err := cluster.Load(paths...)
	if err == nil {
		p.Cluster, err = fabric.Expect(p.Cluster, expected)
	}
	return err
}

// BeforeDown returns the same placement configured without the faults of
// [Options.Down]. It is nil if there were none, or if that fails.
func (p *Plan) BeforeDown() *fabric.Fabric {
	if p.beforeDown == nil {
		return nil
	}
	f, _ := fabric.Configure(p.placement, p.beforeDown)
	return f
}

// ConfiguresAnyway reports whether mapping failed, but the nearest placement would work with detours.
func (p *Plan) ConfiguresAnyway() bool {
	if p.nearest == nil {
		return false
	}
	_, err := fabric.Configure(p.nearest, p.Cluster)
	return err == nil
}

// Nearest reports whether mapping failed, and Report holds the nearest placement.
func (p *Plan) Nearest() bool { return p.nearest != nil }

func (p *Plan) place(ctx context.Context, opts Options) (*fabric.Placement, error) {
	if opts.Placement != "" {
		return readPlacement(opts.Placement, p.Graph)
	}
	if opts.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, opts.Timeout)
		defer cancel()
	}
	placement, err := fabric.Map(ctx, p.Graph, p.Cluster)
	if errors.Is(err, fabric.ErrUndecided) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%w within --timeout %v", fabric.ErrUndecided, opts.Timeout)
	}
	return placement, err
}

// refused turns a verdict into a report, and passes on any other error.
func (p *Plan) refused(err error) (*Plan, error) {
	if noFit, ok := errors.AsType[*fabric.NoFitError](err); ok {
		p.Report = noFit.Report()
		if p.placement == nil {
			p.nearest = noFit.Nearest
		}
		return p, nil
	}
	if !errors.Is(err, fabric.ErrUndecided) {
		return nil, err
	}
	p.Report = &fabric.Report{Version: 1, Status: fabric.Undecided, Meshes: []fabric.MeshReport{}}
	p.warn(string(fabric.Undecided), strings.TrimPrefix(err.Error(), "undecided: "))
	missing, err := fabric.MissingCables(p.Cluster)
	if err != nil {
		return nil, err
	}
	p.Report.Findings = append(p.Report.Findings, missing...)
	for _, w := range p.Graph.Warnings {
		p.warn(w.Code, w.String())
	}
	for _, w := range p.Cluster.Warnings {
		p.warn(w.Code, w.String())
	}
	return p, nil
}

func (p *Plan) warn(code, message string) {
	p.Report.Findings = append(p.Report.Findings, fabric.Finding{Severity: fabric.SeverityWarning, Code: code, Message: message})
}

// maxReportBytes holds the report of the largest descriptor, and stops an endless file.
const maxReportBytes = 256 << 20

func readPlacement(path string, g *mgd.Graph) (*fabric.Placement, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--placement: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxReportBytes+1))
	if err != nil {
		return nil, fmt.Errorf("--placement: %w", err)
	}
	if len(data) > maxReportBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", path, maxReportBytes>>20)
	}
	placement, err := fabric.ReadPlacement(data, g)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return placement, nil
}
