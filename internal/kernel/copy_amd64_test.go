//go:build !purego

package kernel

import "testing"

func TestTheOtherProcessorsCopy(t *testing.T) {
	prefersRepMovs = !prefersRepMovs
	defer func() { prefersRepMovs = !prefersRepMovs }()
	TestCopies(t)
}
