package bench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weftfabric/weft/bench"
)

func Example() {
	report, err := bench.Run(context.Background(), bench.Config{
		Calls: []string{"fusion"}, Types: []string{"bfloat16"}, Sizes: []int64{4096}, Iterations: 100,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range report.Results {
		// r.TimeNs, r.P99Ns and r.BusBW are the measurements.
		fmt.Printf("%s: %d %s, %d steps, %d wrong\n", r.Call, r.Count, r.Type, r.Iterations, r.Wrong)
	}
	// Output:
	// sendrecv-reduce: 2048 bfloat16, 100 steps, 0 wrong
	// sendrecv-unfused: 2048 bfloat16, 100 steps, 0 wrong
}
