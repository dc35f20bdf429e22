//go:build unix

package baseline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestNamedPipe(t *testing.T) {
	silent, written := filepath.Join(t.TempDir(), "silent"), filepath.Join(t.TempDir(), "written")
	expect.NoError(t, unix.Mkfifo(silent, 0o600))
	expect.NoError(t, unix.Mkfifo(written, 0o600))
	if _, err := open(silent, time.Millisecond); err == nil || !strings.Contains(err.Error(), "named pipe") {
		t.Errorf("with no writer: %v", err)
	}
	if f, err := os.OpenFile(silent, os.O_RDWR, 0); err == nil { // lets the reader go
		_ = f.Close()
	}
	go func() { _ = os.WriteFile(written, []byte("size,ns\n8,5\n"), 0o600) }()
	if r, err := Load(written, 0); err != nil || r.Figures[0].TimeNs != 5 {
		t.Errorf("with a writer: %v, %v", r, err)
	}
}
