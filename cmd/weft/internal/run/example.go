package run

import (
	"context"
	_ "embed"
	"errors"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

var (
	//go:embed example/mesh-2x4.textproto
	exampleDescriptor []byte
	//go:embed example/example-host.yaml
	exampleCapture []byte
)

// Example plans the built-in example: a RELAXED 2x4 mesh on a host that has lost one link.
func Example(ctx context.Context, opts plan.Options) (*plan.Plan, error) {
	g, graphErr := mgd.Parse("mesh-2x4.textproto", exampleDescriptor)
	c, clusterErr := cluster.Parse("example-host.yaml", exampleCapture)
	if err := errors.Join(graphErr, clusterErr); err != nil {
		return nil, err
	}
	return plan.New(ctx, g, c, opts)
}
