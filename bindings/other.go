//go:build !cgo || purego || windows || !(amd64 || arm64)

package bindings

import "github.com/weftfabric/weft/internal/kernel/abi"

var tables map[string]*abi.Table
