package compare

import (
	"archive/zip"
	"bytes"
	"errors"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/weftfabric/weft/cmd/weft/internal/fold"
	"github.com/weftfabric/weft/cmd/weft/internal/npy"
	"github.com/weftfabric/weft/cmd/weft/internal/verdict"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// unpack moves the test to a folder of files that NumPy 2.5.4 and ml_dtypes 0.5.4 wrote with
// numpy.lib.format.write_array. For each type T, a and b are seeded random 2x3x4 arrays; a float's first row
// is NaN, Inf, the largest value and the smallest subnormal, against 1, -Inf and the same two.
//
//	T-a    a                    version 1, C order
//	T-b    b                    version 2, Fortran order
//	T-add  a + b                version 1, C order
//	T-max  numpy.maximum(a, b)  version 3, C order, big-endian
//	T-min  numpy.minimum(a, b)  version 1, Fortran order, big-endian
//	T-prod a * b                version 1, C order
//	T-avg  (a + b) / 2          version 1, C order; floats only, the narrow ones by way of float32
//	T-and  a & b                version 1, C order; integers only, as are T-or and T-xor. testdata/bitwise.py adds these
//
// The bfloat16 arrays also come as views (bits-a as u2, bits-b as >i2, void-add as V2), as float32 (wide-add),
// and summed in float32 (unrounded-add). The other files are named for what they hold.
func unpack(t *testing.T) { unpackArchive(t, "testdata/numpy.npz") }

func unpackArchive(t *testing.T, path string) {
	archive, err := zip.OpenReader(path)
	expect.NoError(t, err)
	defer archive.Close()
	t.Chdir(t.TempDir())
	expect.NoError(t, os.CopyFS(".", archive))
}

func files(a, b, got, dtype string) Job {
	return Job{Inputs: []string{a + ".npy", b + ".npy"}, Got: got + ".npy", Type: dtype, Op: "add", Show: 10}
}

func mustRun(t *testing.T, job Job) *Report {
	t.Helper()
	r, err := job.Run()
	if err != nil {
		t.Fatalf("%+v: %v", job, err)
	}
	return r
}

func TestAgreesWithNumPy(t *testing.T) {
	unpack(t)
	ops := kernel.Ops()
	for _, typ := range kernel.Types() {
		name := typ.String()
		for i, op := range ops {
			if !kernel.Applies(typ, op) {
				continue
			}
			job := files(name+"-a", name+"-b", name+"-"+op.String(), "")
			if npy.Of(typ).Kind == npy.Raw {
				job.Type = name
			}
			job.Op = op.String()
			if r := mustRun(t, job); r.Status != "match" || r.Type != name || r.Elements != 24 {
				t.Errorf("%s %s: %+v", name, op, r)
			}
			job.Op = ops[(i+1)%3].String() // one that every type has
			if r := mustRun(t, job); r.Status != "failed" {
				t.Errorf("%s: %s passes for %s", name, op, job.Op)
			}
		}
	}
}

func TestOtherForms(t *testing.T) {
	unpack(t)
	for _, c := range []struct {
		job      Job
		elements int
		stored   string
	}{
		{files("bits-a", "bits-b", "void-add", "bfloat16"), 24, "V2"},
		{files("bfloat16-a", "bits-b", "wide-add", "bf16"), 24, "f4"},
		{files("float8_e5m2-a", "float8_e5m2-b", "float8_e5m2-add", "float8_e5m2"), 24, "V1"},
		{files("scalar", "scalar", "scalar-add", ""), 1, "f4"},
	} {
		c.job.Out = "out.npy"
		if r := mustRun(t, c.job); r.Status != "match" || r.Elements != c.elements {
			t.Errorf("%+v: %+v", c.job, r)
		}
		c.job.Got, c.job.Out = c.job.Out, ""
		if r := mustRun(t, c.job); r.Status != "match" {
			t.Errorf("%+v: the written tile does not match: %+v", c.job, r)
		}
		out, err := npy.Open("out.npy")
		expect.NoError(t, err)
		out.Close()
		if out.DType.String() != c.stored {
			t.Errorf("%+v: written as %v, want %s", c.job, out.DType, c.stored)
		}
	}
}

func TestNothingIsNoPass(t *testing.T) {
	unpack(t)
	for _, job := range []Job{files("empty", "empty", "empty", ""), {Op: "add", Expected: "empty.npy", Got: "empty.npy"}} {
		if r := wantStatus(t, job, verdict.Undecided); r.Undecided != noElements {
			t.Errorf("%+v", r)
		}
	}
}

// testdata/tensors.py wrote the file, with safetensors 0.8.0.
func TestAgreesWithPyTorch(t *testing.T) {
	out := t.TempDir() + "/out.npy"
	for _, typ := range kernel.Types() {
		if typ == kernel.Float8E4M3 { // PyTorch has none
			continue
		}
		name := "testdata/tensors.safetensors:" + typ.String()
		r := mustRun(t, Job{Op: "add", Inputs: []string{name}, RankAxis: new(0), Got: name + ".sum", Out: out})
		if r.Model == "" || r.Undecided != "" || r.Type != typ.String() || r.Elements != 8 || r.Saturates != (typ == kernel.Float8E4M3FN) {
			t.Errorf("%v: %+v", typ, r)
		}
		written, err := npy.Open(out)
		expect.NoError(t, err)
		written.Close()
		if written.DType != npy.Of(typ).Loadable() {
			t.Errorf("%v is written as %v", typ, written.DType)
		}
	}
}

func TestWritesWhatNumPyWrites(t *testing.T) {
	unpack(t)
	mustRun(t, Job{Inputs: []string{"int32-a.npy", "int32-b.npy"}, Out: "out.npy", Op: "add"})
	got, _ := os.ReadFile("out.npy")
	if want, _ := os.ReadFile("int32-add.npy"); !bytes.Equal(got, want) {
		t.Errorf("wrote\n%q, want\n%q", got, want)
	}
}

func TestRefusals(t *testing.T) {
	unpack(t)
	for _, c := range []struct {
		job  Job
		want string
	}{
		{files("bfloat16-a", "bfloat16-b", "bfloat16-add", ""), "pass --dtype, such as bfloat16"},
		{files("float32-a", "float32-b", "float64-add", ""), "float32-a.npy holds float32 and float64-add.npy holds float64"},
		{files("float16-a", "float16-b", "float16-add", "bfloat16"), "holds float16, which cannot be read as bfloat16"},
		{files("float8_e5m2-a", "float8_e5m2-b", "float8_e5m2-add", "float8_e4m3"), "holds float8_e5m2"},
		{files("bfloat16-a", "bfloat16-b", "bfloat16-add", "float8_e4m3"), "raw 2-byte values"},
		{files("bfloat16-a", "bfloat16-b", "unrounded-add", "bfloat16"), "is no bfloat16 value: round the array first; if the device's output is float32, add --out-dtype float32"},
		{files("bfloat16-a", "bfloat16-b", "unrounded-add", ""), "pass --dtype, such as bfloat16 or float16; if the device's output is float32, add --out-dtype"},
		{files("float32-a", "float32-b", "empty", ""), "float32-a.npy is (2, 3, 4) and empty.npy is (0, 3)"},
		{files("scalar", "scalar", "scalar", "bfloat17"), "unknown element type"},
		{files("bool", "bool", "bool", ""), "booleans"},
		{files("complex", "complex", "complex", ""), "complex numbers"},
		{files("object", "object", "object", ""), "pickled"},
		{files("records", "records", "records", ""), "records, not numbers"},
	} {
		c.job.Out = "out.npy"
		if _, err := c.job.Run(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.job, err, c.want)
		}
		if _, err := os.Stat("out.npy"); err == nil {
			t.Fatalf("%+v wrote its output", c.job)
		}
	}
}

// save writes a file of these bit patterns, and returns its name.
func save(t *testing.T, name string, typ kernel.Type, shape npy.Shape, bits ...uint64) string {
	p := fold.NewPiece(typ, len(bits))
	for i, b := range bits {
		p.Set(i, b)
	}
	var file bytes.Buffer
	expect.NoError(t, errors.Join(npy.WriteHeader(&file, npy.Of(typ), shape), npy.WriteData(&file, p.Data, typ.Size())))
	expect.NoError(t, os.WriteFile(name, file.Bytes(), 0o600))
	return name
}

func TestDistances(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		name      string
		t         kernel.Type
		want, got uint64
		ulps      uint64
		status    verdict.Status
	}{
		{"neighbours", kernel.BFloat16, 0x3F81, 0x3F82, 1, "failed"},
		{"negative neighbours", kernel.Float16, 0xBC00, 0xBBFF, 1, "failed"},
		{"zeros", kernel.Float32, 0, 1 << 31, 0, "close"},
		{"across zero", kernel.Float32, 2, 1<<31 | 3, 5, "failed"},
		{"largest to Inf", kernel.Float8E4M3, 0x77, 0x78, 1, "failed"},
		{"Inf to -Inf", kernel.Float64, 0x7FF << 52, 0xFFF << 52, 0x7FF << 53, "failed"},
		{"NaNs", kernel.Float16, 0x7E00, 0xFC01, 0, "undecided"},
		{"NaNs of e4m3", kernel.Float8E4M3, 0x79, 0x7E, 0, "undecided"},
		{"the same bits in e4m3fn", kernel.Float8E4M3FN, 0x79, 0x7E, 5, "failed"},
		{"signed", kernel.Int8, 0xFF, 1, 2, "failed"},
		{"unsigned", kernel.Uint8, 0xFF, 1, 254, "failed"},
		{"the ends of int64", kernel.Int64, 1 << 63, 1<<63 - 1, math.MaxUint64, "failed"},
	} {
		want, got := save(t, "want", c.t, nil, c.want), save(t, "got", c.t, nil, c.got)
		if r := mustRun(t, Job{Op: "add", Type: c.t.String(), Expected: want, Got: got}); r.MaxULP != c.ulps || r.Status != c.status {
			t.Errorf("%s: %d ULP, %s; want %d, %s", c.name, r.MaxULP, r.Status, c.ulps, c.status)
		}
		if r := mustRun(t, Job{Op: "add", Type: c.t.String(), Expected: got, Got: want, Tolerance: &verdict.Tolerance{ULP: c.ulps}}); r.Wrong != 0 {
			t.Errorf("%s: fails at a tolerance of its own distance", c.name)
		}
	}
}

func TestNaNIsPastEveryTolerance(t *testing.T) {
	const typ = kernel.Float8E4M3FN
	t.Chdir(t.TempDir())
	want, got := save(t, "want", typ, npy.Shape{4}, 0x10, 0x7F, 0x7E, 0x10), save(t, "got", typ, npy.Shape{4}, 0x11, 0x7E, 0x7F, 0x13)
	r := mustRun(t, Job{Op: "add", Type: typ.String(), Expected: want, Got: got, Tolerance: &verdict.Tolerance{ULP: math.MaxUint64, Relative: 1e9, Absolute: 1e9}, Show: 1})
	if r.Differ != 4 || r.Wrong != 2 || r.NaNMismatches != 2 || r.MaxULP != 3 || r.Worst.Index[0] != 3 {
		t.Errorf("%+v", r)
	}
	if len(r.First) != 1 || r.First[0].Index[0] != 1 || r.First[0].ULP != nil {
		t.Errorf("lists %+v, want the first element that fails", r.First)
	}
}
