//go:build !purego

#include "textflag.h"

// YIELD does nothing on most cores; a barrier takes about as long as x86's PAUSE.
TEXT ·relax(SB), NOSPLIT, $0-0
	ISB $15
	RET

TEXT ·claim(SB), NOSPLIT, $0-8
	MOVD p+0(FP), R0
	PRFM (R0), PSTL1KEEP
	RET
