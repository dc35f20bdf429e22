//go:build !unix

package kernel

import "testing"

func newArena(_ *testing.T, bytes int) *arena { return &arena{memory: make([]byte, bytes)} }
