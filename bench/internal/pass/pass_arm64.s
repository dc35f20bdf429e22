//go:build !purego

#include "textflag.h"

// func ScaleVectors(dst, src unsafe.Pointer, bytes int, factor, k float32)
TEXT ·ScaleVectors(SB), NOSPLIT, $0-32
	MOVD  dst+0(FP), R0
	MOVD  src+8(FP), R1
	MOVD  bytes+16(FP), R2
	MOVWU factor+24(FP), R3
	MOVWU k+28(FP), R4
	VDUP  R3, V0.S4
	VDUP  R4, V1.S4

loop:
	VLD1.P 32(R1), [V2.S4, V3.S4]
	VMOV   V1.B16, V4.B16
	VMOV   V1.B16, V5.B16
	VFMLA  V0.S4, V2.S4, V4.S4
	VFMLA  V0.S4, V3.S4, V5.S4
	VST1.P [V4.S4, V5.S4], 32(R0)
	SUBS   $32, R2
	BNE    loop
	RET

// func scramble(dst, src unsafe.Pointer, bytes int, k, keep, set uint64)
TEXT ·scramble(SB), NOSPLIT, $0-48
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD bytes+16(FP), R2
	MOVD k+24(FP), R3
	MOVD keep+32(FP), R4
	MOVD set+40(FP), R5
	VDUP R3, V0.D2
	VDUP R4, V1.D2
	VDUP R5, V2.D2

loop:
	VLD1.P 32(R1), [V4.B16, V5.B16]
	VEOR   V0.B16, V4.B16, V4.B16
	VEOR   V0.B16, V5.B16, V5.B16
	VAND   V1.B16, V4.B16, V4.B16
	VAND   V1.B16, V5.B16, V5.B16
	VORR   V2.B16, V4.B16, V4.B16
	VORR   V2.B16, V5.B16, V5.B16
	VST1.P [V4.B16, V5.B16], 32(R0)
	SUBS   $32, R2
	BNE    loop
	RET
