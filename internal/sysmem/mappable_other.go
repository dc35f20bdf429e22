//go:build !unix

package sysmem

func mappable(int64) bool { return true }
