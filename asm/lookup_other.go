//go:build !amd64 || purego

package asm

import "github.com/weftfabric/weft/internal/kernel/abi"

func lookup(string) *abi.Table { return nil }
