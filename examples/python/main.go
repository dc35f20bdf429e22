// Command python has a Go rank and a Python rank fit one line, each to samples of its own.
// The Go rank starts the other, which needs the package in bindings/python:
//
//	go run ./examples/python python3 examples/python/rank1.py
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/weftfabric/weft"
)

// sample has the layout of the NumPy record in rank1.py.
type sample struct {
	X float32
	Y float64
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: go run ./examples/python python3 examples/python/rank1.py")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(python string, args []string) error {
	name := fmt.Sprint("line-", os.Getpid())
	cmd := exec.Command(python, append(args, name)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr

	// A rank that dies before it joins is only late, so the context has to tell of that.
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	exited := make(chan error, 1)
	go func() {
		err := cmd.Run()
		if exited <- err; err != nil {
			cancel(fmt.Errorf("%s: %w", python, err))
		}
	}()
	c, err := weft.Join(ctx, name, 0, 2, weft.Options{})
	if err != nil {
		return err
	}
	return errors.Join(fit(ctx, c), c.Close(), <-exited)
}

func fit(ctx context.Context, c *weft.Comm) error {
	samples := make([]sample, 200)
	for i := range samples {
		x := float32(i)/100 - 1
		samples[i] = sample{x, 3*float64(x) + 2}
	}
	if err := weft.Send(ctx, c, samples[100:], 1, 0); err != nil {
		return err
	}
	var slope, intercept float64
	gradient := make([]float64, 2)
	for range 200 {
		clear(gradient)
		for _, s := range samples[:100] {
			miss := slope*float64(s.X) + intercept - s.Y
			gradient[0] += miss * float64(s.X) / 100
			gradient[1] += miss / 100
		}
		if err := weft.AllReduce(ctx, c, gradient, gradient, weft.Avg); err != nil {
			return err
		}
		slope, intercept = slope-gradient[0]/2, intercept-gradient[1]/2
	}
	fmt.Printf("Go:     y = %.3f x + %.3f\n", slope, intercept)
	return c.Barrier(ctx)
}
