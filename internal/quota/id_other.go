//go:build !linux

package quota

import "io/fs"

func identify(fs.FS, string) ID { return ID{} }
