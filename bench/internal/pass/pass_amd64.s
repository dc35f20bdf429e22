//go:build !purego

#include "textflag.h"

// LOOP applies STEP to the CX bytes at SI and DI: four vectors at a time, then one.
#define LOOP(STEP) \
four:                  \
	CMPQ CX, $128; \
	JB   one;      \
	STEP(0);       \
	STEP(32);      \
	STEP(64);      \
	STEP(96);      \
	ADDQ $128, SI; \
	ADDQ $128, DI; \
	SUBQ $128, CX; \
	JMP  four;     \
one:                   \
	SUBQ $32, CX;  \
	JB   done;     \
	STEP(0);       \
	ADDQ $32, SI;  \
	ADDQ $32, DI;  \
	JMP  one;      \
done:                  \
	VZEROUPPER

#define SCALE(offset) \
	VMULPS  offset(SI), Y0, Y3; \
	VADDPS  Y1, Y3, Y3;         \
	VMOVUPS Y3, offset(DI)

#define SCRAMBLE(offset) \
	VXORPS  offset(SI), Y0, Y3; \
	VANDPS  Y1, Y3, Y3;         \
	VORPS   Y2, Y3, Y3;         \
	VMOVUPS Y3, offset(DI)

TEXT scaleLoop<>(SB), NOSPLIT|NOFRAME, $0-0
	LOOP(SCALE)
	RET

// func ScaleVectors(dst, src unsafe.Pointer, bytes int, factor, k float32)
TEXT ·ScaleVectors(SB), NOSPLIT|NOFRAME, $0-32
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         bytes+16(FP), CX
	VBROADCASTSS factor+24(FP), Y0
	VBROADCASTSS k+28(FP), Y1
	JMP          scaleLoop<>(SB)

// scaleFromC takes its arguments as the System V ABI passes them.
TEXT scaleFromC<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ         DX, CX
	VBROADCASTSS X0, Y0
	VBROADCASTSS X1, Y1
	JMP          scaleLoop<>(SB)

// func ScaleForC() uintptr
TEXT ·ScaleForC(SB), NOSPLIT, $0-8
	LEAQ scaleFromC<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// func scramble(dst, src unsafe.Pointer, bytes int, k, keep, set uint64)
TEXT ·scramble(SB), NOSPLIT, $0-48
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         bytes+16(FP), CX
	VBROADCASTSD k+24(FP), Y0
	VBROADCASTSD keep+32(FP), Y1
	VBROADCASTSD set+40(FP), Y2
	LOOP(SCRAMBLE)
	RET
