// Package asm holds the x86-64 assembly kernels behind package reduce. Programs should use that package instead.
package asm

//go:generate go run -C _gen . -out ../kernels_amd64.s -table ../kernels_amd64.go

import "github.com/weftfabric/weft/internal/kernel/abi"

// Lookup returns the kernels for the instruction set "avx2" or "avx512", or nil if this build has none.
// It does not ask whether the CPU can run them. It is for package reduce, and its result may change in any release.
func Lookup(isa string) *abi.Table { return tables[isa] }
