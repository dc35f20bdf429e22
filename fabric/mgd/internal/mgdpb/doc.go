// Package mgdpb holds the messages generated from mgd.proto.
package mgdpb

//go:generate go run -C ../../../internal/textproto/_gen . ../../../mgd/internal/mgdpb/mgd.proto
