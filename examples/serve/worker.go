package main

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/weftfabric/weft"
)

// work is a worker process. It outlives its peers, and so would keep a model that is slow to load.
func work(group string, rank, size int, stall time.Duration) error {
	// Standard input is a pipe from the server, which closes however the server ends.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	ctx := context.Background()
	for {
		c, err := weft.Join(ctx, group, rank, size, weft.Options{Timeout: -1})
		if err == nil {
			for err == nil {
				_, err = handle(ctx, c, nil, 0, stall)
			}
			c.Close()
		}
		if _, others := errors.AsType[*weft.RankError](err); !others {
			return err
		}
	}
}
