package reduce_test

import (
	"fmt"
	"log"
	"math"

	"github.com/weftfabric/weft/reduce"
)

func ExampleInto() {
	a := []float32{1, float32(math.NaN()), 3}
	b := []float32{4, 2, 0}
	dst := make([]float32, 3)
	if err := reduce.Into(dst, a, b, reduce.Max); err != nil {
		log.Fatal(err)
	}
	fmt.Println(dst)
	// Output: [4 NaN 3]
}

// Two histograms of gradients and Hessians are summed as plain numbers. A collective takes the same views.
func ExampleFlatten() {
	type bin struct{ G, H float64 }
	total, part := []bin{{1, 0.5}, {-2, 1}}, []bin{{3, 0.25}, {0.5, 2}}
	sums, err := reduce.Flatten[float64](total)
	if err != nil {
		log.Fatal(err)
	}
	terms, err := reduce.Flatten[float64](part)
	if err != nil {
		log.Fatal(err)
	}
	if err := reduce.Into(sums, sums, terms, reduce.Add); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", total)
	// Output: [{G:4 H:0.75} {G:-1.5 H:3}]
}

// A buffer of bit patterns from another library is summed in place, with no copy.
func ExampleAsBFloat16() {
	raw := []uint16{0x3F80, 0x4380} // 1 and 256
	sums := reduce.AsBFloat16(raw)
	one := reduce.NewBFloat16(1)
	if err := reduce.Into(sums, sums, []reduce.BFloat16{one, one}, reduce.Add); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %#x\n", sums, raw) // 257 is a tie, and rounds to even
	// Output: [2 256] [0x4000 0x4380]
}

func ExampleNarrow() {
	floats := []float32{0.3, 448, 500}
	small := make([]reduce.Float8E4M3FN, len(floats))
	if err := reduce.Narrow(small, floats); err != nil {
		log.Fatal(err)
	}
	if err := reduce.Widen(floats, small); err != nil {
		log.Fatal(err)
	}
	fmt.Println(floats)
	// Output: [0.3125 448 NaN]
}
