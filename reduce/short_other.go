//go:build !amd64 || purego

package reduce

import "unsafe"

func dispatch(first any, a, b unsafe.Pointer, n, lenA, lenB int, sizeAndOp uintptr) error {
	return into(first, a, b, n, lenA, lenB, sizeAndOp)
}
