// Package mgdpb holds the messages generated from mgd.proto.
package mgdpb

//go:generate go run -C _gen .
