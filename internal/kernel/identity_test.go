package kernel

import (
	"testing"
	"unsafe"
)

func TestAnIdentityChangesNoValue(t *testing.T) {
	for _, typ := range Types() {
		for _, op := range Ops() {
			bits, ok := Identity(typ, op)
			if ok == (op == Avg) {
				t.Errorf("%v of %v has an identity: %t", op, typ, ok)
			}
			// Every value of the top 12 bits, over zeros and over ones. That has both zeros, and each integer's extremes.
			for i := uint64(0); ok && Applies(typ, op) && i < 1<<13; i++ {
				var value, identity, result uint64
				storeBits(unsafe.Pointer(&value), typ.Size(), (i>>1<<52|i&1*(1<<52-1))>>(64-8*typ.Size()))
				Fill(typ, unsafe.Pointer(&identity), bits, 1)
				Reference(typ, op, unsafe.Pointer(&result), []unsafe.Pointer{unsafe.Pointer(&identity), unsafe.Pointer(&value)}, 1)
				minusZero := typ.Float() && op == Add && LoadBits(unsafe.Pointer(&value), typ.Size()) == 1<<(8*typ.Size()-1)
				if result != value && !minusZero && !typ.IsNaN(LoadBits(unsafe.Pointer(&value), typ.Size())) {
					t.Fatalf("%v of the %v %#x and %#x is %#x", op, typ, bits, value, result)
				}
			}
		}
	}
}
