// Package clusterpb holds the messages generated from cluster.proto.
package clusterpb

//go:generate go run -C ../../../internal/textproto/_gen . ../../../cluster/internal/clusterpb/cluster.proto
