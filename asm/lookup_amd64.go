//go:build !purego

package asm

func init() { tables["avx2"], tables["avx512"] = &tableAVX2, &tableAVX512 }
