package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// A program runs under any launcher, and without one as a single rank.
func ExampleErrNoLauncher() {
	work := func(_ context.Context, c *weft.Comm) error {
		fmt.Println("rank", c.Rank(), "of", c.Size())
		return nil
	}
	ctx := context.Background()
	c, err := weft.JoinEnv(ctx, weft.Options{})
	switch {
	case errors.Is(err, weft.ErrNoLauncher):
		err = weft.Run(ctx, 1, weft.Options{}, work)
	case err == nil:
		err = errors.Join(work(ctx, c), c.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 of 1
}

func TestOnlyAMissingLauncherIsErrNoLauncher(t *testing.T) {
	_, err := weft.JoinEnv(t.Context(), weft.Options{})
	expect.Error(t, err, weft.ErrNoLauncher, "weft launch -n N")
	// Each setting adds to those before it.
	for _, step := range []struct{ name, value, words string }{
		{"PMI_SIZE", "4", "it has PMI_SIZE=4"},
		{"PMI_RANK", "x", `PMI_RANK="x"`},
		{"MPI_LOCALNRANKS", "2", `PMI_RANK="x"`},
		{"PMI_RANK", "1", "spans hosts"},
	} {
		t.Setenv(step.name, step.value)
		_, err := weft.JoinEnv(t.Context(), weft.Options{})
		expect.Error(t, err, nil, step.words)
		if errors.Is(err, weft.ErrNoLauncher) {
			t.Errorf("%v passes for no launcher", err)
		}
	}
}
