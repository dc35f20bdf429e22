package npy

import (
	"slices"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Of returns what numpy.save writes for t. It writes the narrow floats of ml_dtypes as raw bytes, except float8_e5m2.
func Of(t kernel.Type) DType {
	var kind Kind
	switch t.Class() {
	case abi.Float:
		kind = Float
		if t.Narrow() && t != kernel.Float16 && t != kernel.Float8E5M2 {
			kind = Raw
		}
	case abi.Signed:
		kind = Signed
	case abi.Unsigned:
		kind = Unsigned
	}
	return DType{Kind: kind, Size: t.Size()}
}

// Type returns the element type that d states, if it states one.
func (d DType) Type() (kernel.Type, bool) {
	i := slices.IndexFunc(kernel.Types(), func(t kernel.Type) bool { return d.Name == t.String() || d.Kind != Raw && d == Of(t) })
	return kernel.Type(i), i >= 0
}

// Loadable returns d in a form that numpy.load reads. It cannot read the f1 that numpy.save writes for float8_e5m2.
func (d DType) Loadable() DType {
	if d == Of(kernel.Float8E5M2) {
		d.Kind = Raw
	}
	return d
}
