//go:build !(mpi && cgo && linux)

package mpi

import (
	"context"
	"errors"
	"fmt"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
)

func join(context.Context, weft.Options) (*engine.Comm, error) {
	return nil, fmt.Errorf("%w: this program was built without MPI: build it on Linux with cgo and -tags mpi", errors.ErrUnsupported)
}
