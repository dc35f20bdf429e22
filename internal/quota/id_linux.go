package quota

import (
	"io/fs"
	"syscall"
)

func identify(root fs.FS, folder string) ID {
	if info, err := fs.Stat(root, folder); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			return ID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on some architectures
		}
	}
	return ID{}
}
