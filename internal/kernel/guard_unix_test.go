//go:build unix

package kernel

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func newArena(t *testing.T, bytes int) *arena {
	page := os.Getpagesize()
	bytes = (bytes + page - 1) / page * page
	mapping, err := unix.Mmap(-1, 0, bytes+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = unix.Munmap(mapping) })
	memory := mapping[page : page+bytes]
	expect.NoError(t, unix.Mprotect(memory, unix.PROT_READ|unix.PROT_WRITE))
	return &arena{memory: memory}
}
