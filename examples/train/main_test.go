package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/weftfabric/weft"
)

func TestTrainingLearnsAndMatchesOneRank(t *testing.T) {
	for place, wantRanks := range map[string]int{"goroutines": 3, "emulator": 16} {
		var out strings.Builder
		err := run(t.Context(), place, 3, func(ctx context.Context, c *weft.Comm) error { return trainAndCheck(ctx, c, 20, &out) })
		var ranks int
		var loss float64
		if err == nil {
			_, err = fmt.Sscanf(out.String(), "%d ranks, 20 steps: loss %f;", &ranks, &loss)
		}
		// Guessing has a loss of ln 2.
		if err != nil || ranks != wantRanks || loss > 0.3 {
			t.Errorf("on %s: %q, %v", place, &out, err)
		}
	}
}
