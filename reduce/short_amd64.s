//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func dispatch(first any, a, b unsafe.Pointer, n, lenA, lenB int, sizeAndOp uintptr) error
//
// A call that is short and valid jumps to its kernel, and any other to into.
// The time goes by the number of loads and stores, so each argument is read once.
TEXT ·dispatch(SB), NOSPLIT|NOFRAME, $0-80
	MOVQ first_type+0(FP), AX
	MOVL AX, R8
	ANDL $const_homeMask, R8
	LEAQ ·shortcuts(SB), CX
	ADDQ CX, R8
	CMPQ AX, shortcut_element(R8)
	JNE  probe

found:
	MOVQ    sizeAndOp+56(FP), SI
	MOVBLZX SI, AX
	CMPL    AX, $const_numOps
	JAE     general
	MOVQ    shortcut_kernels(R8)(AX*8), R9
	TESTQ   R9, R9
	JZ      general

	MOVQ n+32(FP), BX
	CMPQ BX, lenA+40(FP)
	JNE  general
	CMPQ BX, lenB+48(FP)
	JNE  general

	// SI becomes the offset of the last byte, and DI twice that. The test for overlap is sameOrApart's.
	SHRQ  $8, SI
	IMULQ SI, BX
	LEAQ  -1(BX), SI
	CMPQ  SI, $const_shortBytes
	JAE   general
	LEAQ  (SI)(SI*1), DI
	MOVQ  first_data+8(FP), AX
	MOVQ  a+16(FP), CX
	MOVQ  b+24(FP), DX
	MOVQ  AX, R8
	SUBQ  CX, R8
	JNZ   notA

second:
	MOVQ AX, R8
	SUBQ DX, R8
	JZ   enter
	ADDQ SI, R8
	CMPQ R8, DI
	JBE  general

enter:
	XORPS  X0, X0
	MOVUPS X0, ret+64(FP)
	JMP    R9

notA:
	ADDQ SI, R8
	CMPQ R8, DI
	JA   second

general:
	JMP ·into(SB)

probe:
	CMPQ shortcut_element(R8), $0
	JEQ  general
	ADDQ $shortcut__size, R8
	CMPQ AX, shortcut_element(R8)
	JNE  probe
	JMP  found
