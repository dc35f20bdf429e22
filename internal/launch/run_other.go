//go:build !linux

package launch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
)

// KeeperMain does nothing, since no job can start.
func KeeperMain() {}

// Run needs Linux, as the ranks would.
func Run(context.Context, Job) error {
	return fmt.Errorf("%w: process ranks need Linux, not %s", errors.ErrUnsupported, runtime.GOOS)
}
