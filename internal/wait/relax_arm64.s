//go:build !purego

#include "textflag.h"

// YIELD does nothing on most cores; a barrier takes about as long as x86's PAUSE.
TEXT ·Relax(SB), NOSPLIT, $0-0
	ISB $15
	RET
