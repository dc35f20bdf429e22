//go:build !unix

package npy

func mappable(int64) bool { return true }
