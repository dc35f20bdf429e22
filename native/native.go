//go:build cgo && !purego && !windows && (amd64 || arm64)

// Package native links Weft's C kernels into a Go program; package bindings calls them.
//
// The same files, with weft.c and portable.c, make the C library that weft.h describes.
package native

// #cgo CFLAGS: -O2 -g0 -std=c11
import "C"
