package bench

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/weftfabric/weft/bench/internal/pass"
	"github.com/weftfabric/weft/internal/kernel"
)

// data makes a trial's inputs.
//
// Every block repeats with a short period, and the local pass keeps it so. The reference then has
// only one period to compute, and every element of a result can be checked in the time of a copy.
type data struct {
	typ kernel.Type
	// keep and set turn any bits into floats of either sign from 1/32 to 1/16. Those are normal
	// in every type, and the most ranks cannot sum them to infinity. Integers keep all their bits.
	keep, set uint64
	// factor keeps float32 sums from growing: 1/4 for two ranks.
	factor float32
}

// period is in bytes: a prime number of words, so that no chunk or cache line is a multiple of it.
// Each rank holds one for every rank, so it shrinks as they grow.
func period(ranks int) int {
	switch {
	case ranks <= 16:
		return 8 * 509
	case ranks <= 128:
		return 8 * 61
	}
	return 8 * 7
}

func newData(typ kernel.Type, ranks int) data {
	d := data{typ: typ, keep: math.MaxUint64, factor: 0.5 / float32(int(1)<<bits.Len(uint(ranks-1)))}
	if typ.Float() {
		d.set = repeated(typ, 1.0/32)
		sign := d.set ^ repeated(typ, -1.0/32)
		ones := sign >> (8*typ.Size() - 1)
		mantissa := repeated(typ, 1.0/16) - d.set - ones
		d.keep = sign | mantissa
	}
	return d
}

// repeated returns a word of floats that all have one value.
func repeated(typ kernel.Type, value float32) uint64 {
	values := [8]float32{value, value, value, value, value, value, value, value}
	var word uint64
	switch typ {
	case kernel.Float64:
		word = math.Float64bits(float64(value))
	case kernel.Float32:
		word = uint64(math.Float32bits(value)) * (1<<32 + 1)
	default:
		kernel.Narrow(typ, unsafe.Pointer(&word), unsafe.Pointer(&values), 8/typ.Size())
	}
	return word
}

// seeded fills at most one period with what a rank's block starts a round with.
func (d *data) seeded(out []byte, round, rank, block int) {
	random := rand.NewPCG(uint64(round), uint64(rank)<<32|uint64(block))
	var word [8]byte
	for at := 0; at < len(out); at += 8 {
		binary.NativeEndian.PutUint64(word[:], random.Uint64()&d.keep|d.set)
		copy(out[at:], word[:])
	}
}

// next is the local pass over one block. The salt changes with rank and step, so that a stale or skipped exchange shows.
func (d *data) next(input, result []byte, salt int) {
	if d.typ == kernel.Float32 {
		pass.Scale(elements[float32](input), elements[float32](result), d.factor, float32(salt&1023+1))
		return
	}
	// The same traffic as float32's, without the conversions that narrow floats would spend most of the step on.
	pass.Scramble(input, result, uint64(salt)*0x9E3779B97F4A7C15, d.keep, d.set)
}

// repeat fills b with copies of its first n bytes.
func repeat(b []byte, n int) {
	for ; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}
