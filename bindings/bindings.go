// Package bindings calls the C kernels of package native on behalf of package reduce. Programs should use reduce instead.
package bindings

import "github.com/weftfabric/weft/internal/kernel/abi"

// Lookup returns the kernels for the instruction set "avx2", "avx512" or "neon", or nil if this build has none.
// It does not ask whether the CPU can run them. It is for package reduce, and its result may change in any release.
func Lookup(isa string) *abi.Table { return tables["c/"+isa] }
