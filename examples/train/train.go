package main

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/weftfabric/weft"
)

const (
	features     = 64
	samples      = 4096
	learningRate = 2
)

type sample struct {
	x     [features]float32
	label float32 // 0 or 1
}

// shard returns one rank's part of a synthetic data set, which is the same however it is divided.
func shard(rank, size int) []sample {
	var part []sample
	for i := rank; i < samples; i += size {
		random := rand.New(rand.NewPCG(1, uint64(i)))
		var s sample
		score := random.NormFloat64()
		for j := range s.x {
			s.x[j] = float32(random.NormFloat64())
			score += float64(s.x[j]) * math.Sin(float64(j))
		}
		if score > 0 {
			s.label = 1
		}
		part = append(part, s)
	}
	return part
}

type model struct {
	weights [features]float32
	loss    float32 // before the last step
}

// train fits a logistic regression by gradient descent. Each rank works out the gradient of its own
// samples, and one all-reduce a step gives every rank the same sum, and so the same weights.
func train(ctx context.Context, c *weft.Comm, steps int) (model, error) {
	var m model
	mine := shard(c.Rank(), c.Size())
	sums := make([]float32, features+1) // the gradient, then the loss
	for range steps {
		clear(sums)
		for i := range mine {
			s, score := &mine[i], float32(0)
			for j, x := range s.x {
				score += m.weights[j] * x
			}
			predicted := float32(1 / (1 + math.Exp(float64(-score))))
			for j, x := range s.x {
				sums[j] += (predicted - s.label) * x
			}
			sums[features] += float32(math.Log1p(math.Exp(float64(score * (1 - 2*s.label)))))
		}
		if err := weft.AllReduce(ctx, c, sums, sums, weft.Add); err != nil {
			return m, err
		}
		for j := range m.weights {
			m.weights[j] -= learningRate * sums[j] / samples
		}
		m.loss = sums[features] / samples
	}
	return m, nil
}
