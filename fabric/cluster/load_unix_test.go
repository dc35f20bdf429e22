//go:build unix

package cluster

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestAPipeInAFolderIsRefused(t *testing.T) {
	at := writeTree(t, map[string]string{"a.yaml": host(1)})
	expect.NoError(t, unix.Mkfifo(at("b.yaml"), 0o600))
	_, err := Load(at(""))
	expect.Error(t, err, nil, "b.yaml: is a pipe")
}
