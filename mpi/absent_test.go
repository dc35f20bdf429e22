//go:build !(mpi && cgo && linux)

package mpi_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/mpi"
)

func TestJoinNamesTheBuildTag(t *testing.T) {
	_, err := mpi.Join(t.Context(), weft.Options{})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "-tags mpi") {
		t.Errorf("got %v", err)
	}
}
