//go:build !amd64 || purego

package asm

import "github.com/weftfabric/weft/internal/kernel/abi"

var tables map[string]*abi.Table
