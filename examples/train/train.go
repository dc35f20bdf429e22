package main

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/reduce"
)

const (
	features     = 64
	bucketSize   = 16 // features; a real model's buckets are megabytes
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

// forward sets how far each sample's prediction is from its label, and returns the sum of the losses.
func (m *model) forward(mine []sample, residuals []float32) (loss float32) {
	for i := range mine {
		s, score := &mine[i], float32(0)
		for j, x := range s.x {
			score += m.weights[j] * x
		}
		residuals[i] = float32(1/(1+math.Exp(float64(-score)))) - s.label
		loss += float32(math.Log1p(math.Exp(float64(score * (1 - 2*s.label)))))
	}
	return loss
}

// backward sets a bucket to scale times the gradient of the features from first on.
func backward(bucket []reduce.BFloat16, first int, mine []sample, residuals []float32, scale float32) error {
	var sums [bucketSize]float32
	for i, residual := range residuals {
		for j := range sums {
			sums[j] += scale * residual * mine[i].x[first+j]
		}
	}
	return reduce.Narrow(bucket, sums[:])
}

// train fits a logistic regression by gradient descent. Each rank works out the gradient of its own samples,
// a bucket at a time, and a stream averages one bucket while the next is computed. Every rank gets the
// same average, and so the same weights. Gradients travel as bfloat16, and weights stay float32.
func train(ctx context.Context, c *weft.Comm, steps int) (model, error) {
	var m model
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.NewStream(ctx)
	if err != nil {
		return m, err
	}
	defer func() {
		cancel() // or after an error Close would wait for calls that peers may never make
		stream.Close()
	}()

	mine := shard(c.Rank(), c.Size())
	scale := float32(c.Size()) / samples // not 1/len(mine), which would favour the samples of a short shard
	residuals := make([]float32, len(mine))
	gradient := make([]reduce.BFloat16, features)
	loss := make([]float32, 1)
	for range steps {
		loss[0] = scale * m.forward(mine, residuals)
		for first := 0; first < features; first += bucketSize {
			bucket := gradient[first : first+bucketSize]
			if err := backward(bucket, first, mine, residuals, scale); err != nil {
				return m, err
			}
			stream.Go(func(ctx context.Context, c *weft.Comm) error {
				return weft.AllReduce(ctx, c, bucket, bucket, weft.Avg)
			})
		}
		// The stream has a Comm of its own, so c is free meanwhile.
		if err := weft.AllReduce(ctx, c, loss, loss, weft.Avg); err != nil {
			return m, err
		}
		if err := stream.Wait(); err != nil {
			return m, err
		}
		for j, g := range gradient {
			m.weights[j] -= learningRate * g.Float32()
		}
		m.loss = loss[0]
	}
	return m, stream.Close()
}
