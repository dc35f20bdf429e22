#include "textflag.h"

// loop takes its arguments as the System V ABI passes them.
TEXT loop<>(SB), NOSPLIT|NOFRAME, $0-0
	VBROADCASTSS X0, Y0
	VBROADCASTSS X1, Y1
	JMP          test

four:
	VMULPS  (SI), Y0, Y2
	VMULPS  32(SI), Y0, Y3
	VMULPS  64(SI), Y0, Y4
	VMULPS  96(SI), Y0, Y5
	VADDPS  Y1, Y2, Y2
	VADDPS  Y1, Y3, Y3
	VADDPS  Y1, Y4, Y4
	VADDPS  Y1, Y5, Y5
	VMOVUPS Y2, (DI)
	VMOVUPS Y3, 32(DI)
	VMOVUPS Y4, 64(DI)
	VMOVUPS Y5, 96(DI)
	ADDQ    $128, SI
	ADDQ    $128, DI
	SUBQ    $32, DX

test:
	CMPQ DX, $32
	JGE  four

one:
	TESTQ   DX, DX
	JLE     done
	VMULPS  (SI), Y0, Y2
	VADDPS  Y1, Y2, Y2
	VMOVUPS Y2, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $8, DX
	JMP     one

done:
	VZEROUPPER
	RET

TEXT ·Run(SB), NOSPLIT|NOFRAME, $0-32
	MOVQ  src+0(FP), DI
	MOVQ  dst+8(FP), SI
	MOVQ  n+16(FP), DX
	MOVSS scale+24(FP), X0
	MOVSS k+28(FP), X1
	JMP   loop<>(SB)

TEXT ·Address(SB), NOSPLIT, $0-8
	LEAQ loop<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
