// Package names reads element types, operations and sizes as users of NumPy, NKI and nccl-tests write them.
package names

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/weftfabric/weft/internal/kernel"
)

var typeAliases = map[string]kernel.Type{
	"double": kernel.Float64, "fp64": kernel.Float64, "f64": kernel.Float64,
	"float": kernel.Float32, "fp32": kernel.Float32, "f32": kernel.Float32,
	"half": kernel.Float16, "fp16": kernel.Float16, "f16": kernel.Float16,
	"bf16": kernel.BFloat16,
	// NCCL's e4m3 is the OCP format, which has no infinity.
	"f8e4m3": kernel.Float8E4M3FN, "e4m3fn": kernel.Float8E4M3FN,
	"f8e5m2": kernel.Float8E5M2, "e5m2": kernel.Float8E5M2,
}

// Type reads an element type: NumPy's name, or a short one such as bf16.
func Type(name string) (kernel.Type, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if t, ok := typeAliases[name]; ok {
		return t, nil
	}
	return kernel.ParseType(name)
}

var opAliases = map[string]kernel.Op{
	"sum": kernel.Add, "maximum": kernel.Max, "minimum": kernel.Min,
	"mean": kernel.Avg, "average": kernel.Avg, "product": kernel.Prod, "multiply": kernel.Prod,
	"bitwise_and": kernel.And, "bitwise_or": kernel.Or, "bitwise_xor": kernel.Xor,
	"band": kernel.And, "bor": kernel.Or, "bxor": kernel.Xor,
}

// Op reads an operation: by its own name, or by one that NumPy, NKI or torch.distributed gives it.
func Op(name string) (kernel.Op, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if op, ok := opAliases[name]; ok {
		return op, nil
	}
	return kernel.ParseOp(name)
}

const prefixes = "KMGT"

var (
	sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(\pL*)$`)
	unitPattern = regexp.MustCompile(`(?i)^(?:([KMGT])I?)?(?:B|BYTES?)?$`)
)

// ByteUnit returns the bytes in a unit such as B, K, KB or KiB, or 0 if it is none. All are powers of 1024, as in nccl-tests.
func ByteUnit(unit string) int64 {
	m := unitPattern.FindStringSubmatch(unit)
	switch {
	case m == nil:
		return 0
	case m[1] == "":
		return 1
	}
	return 1024 << (10 * strings.Index(prefixes, strings.ToUpper(m[1])))
}

// Bytes reads a size such as 512, 4K or 1.5MiB.
func Bytes(text string) (int64, error) {
	m := sizePattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil || ByteUnit(m[2]) == 0 {
		return 0, fmt.Errorf("%q is not a size such as 512, 4K or 64M", text)
	}
	size, _ := new(big.Rat).SetString(m[1])
	size.Mul(size, big.NewRat(ByteUnit(m[2]), 1))
	switch {
	case !size.IsInt():
		return 0, fmt.Errorf("%q is not a whole number of bytes", text)
	case !size.Num().IsInt64():
		return 0, fmt.Errorf("%q is too large", text)
	}
	return size.Num().Int64(), nil
}

// FormatBytes writes a size exactly, in the largest unit that divides it: 1536B, 4KiB.
func FormatBytes(bytes int64) string {
	unit := "B"
	for _, prefix := range prefixes {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, string(prefix)+"iB"
	}
	return strconv.FormatInt(bytes, 10) + unit
}
