package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftfabric/weft/cmd/weft/internal/npy"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/names"
)

func describe(a *npy.Array) string {
	if a.Headerless {
		return fmt.Sprintf("%s is not a .npy file, so it holds raw bytes", a.Name)
	}
	if own, ok := a.DType.Type(); ok {
		return fmt.Sprintf("%s holds %v", a.Name, own)
	}
	return fmt.Sprintf("%s holds raw %d-byte values (%v)", a.Name, a.DType.Size, a.DType)
}

var candidates = map[int]string{
	0: "bfloat16 or float32", 1: "float8_e4m3, float8_e4m3fn or float8_e5m2", 2: "bfloat16 or float16", 4: "float32", 8: "float64",
}

// typeOf returns the type that a flag names, or else the one that the files state. Headerless files go along with the others.
func typeOf(name, flag string, files ...*npy.Array) (kernel.Type, error) {
	if name != "" {
		return names.Type(name)
	}
	first := files[max(0, slices.IndexFunc(files, func(a *npy.Array) bool { return !a.Headerless }))]
	common, _ := first.DType.Type()
	for _, a := range files {
		switch own, ok := a.DType.Type(); {
		case a.Headerless && !first.Headerless:
		case !ok:
			return 0, fmt.Errorf("%s, which do not say their type: pass %s, such as %s", describe(a), flag, candidates[a.DType.Size])
		case own != common:
			return 0, fmt.Errorf("types differ: %s and %s; if both stand for one type, name it with %s", describe(first), describe(a), flag)
		}
	}
	return common, nil
}

// types settles the element types of the inputs and of the result. got may be nil.
func (job Job) types(inputs []*npy.Array, got *npy.Array) (in, out kernel.Type, err error) {
	if job.Expected != "" {
		return job.expectedTypes(inputs[0], got)
	}
	if job.OutType != "" {
		out, err = names.Type(job.OutType)
		if err == nil {
			in, err = typeOf(job.Type, "--dtype", inputs...)
		}
		return in, out, err
	}
	if got == nil {
		in, err = typeOf(job.Type, "--dtype", inputs...)
		return in, in, err
	}
	in, err = typeOf(job.Type, "--dtype", append(slices.Clip(inputs), got)...)
	if _, inputsErr := typeOf(job.Type, "--dtype", inputs...); err != nil && (inputsErr == nil || inputs[0].DType.Size != got.DType.Size) {
		err = fmt.Errorf("%w%s", err, outAdvice(got))
	}
	return in, in, err
}

// outAdvice ends an error about a result that may be of another type than the inputs.
func outAdvice(got *npy.Array) string {
	if own, ok := got.DType.Type(); ok {
		return fmt.Sprintf("; if the device's output is %v, add --out-dtype %v", own, own)
	}
	return "; if the device's output has another type than its inputs, add --out-dtype"
}

// expectedTypes lets an expected file keep a float type of its own, since references are often computed in a wider one.
func (job Job) expectedTypes(expected, got *npy.Array) (in, out kernel.Type, err error) {
	decides := got
	if got.Headerless {
		decides = expected
	}
	out, err = typeOf(cmp.Or(job.OutType, job.Type), "--dtype", decides)
	if err != nil {
		return 0, 0, err
	}
	own, stated := expected.DType.Type()
	switch {
	case stated && own.Float() && out.Float() && (job.Type == "" || job.OutType == "" && own.Size() > out.Size()):
		return own, out, nil
	case job.Type == "" && job.OutType == "":
		in, err = typeOf("", "--dtype", expected, got)
	default:
		in, err = names.Type(cmp.Or(job.Type, job.OutType))
	}
	if err == nil && in != out && (!in.Float() || !out.Float()) {
		err = fmt.Errorf("an expected file of %v cannot be compared with %v: only floats may differ in type", in, out)
	}
	return in, out, err
}
