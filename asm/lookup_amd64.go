//go:build !purego

package asm

import "github.com/weftfabric/weft/internal/kernel/abi"

func lookup(isa string) *abi.Table {
	switch isa {
	case "avx2":
		return &tableAVX2
	case "avx512":
		return &tableAVX512
	}
	return nil
}
