//go:build !linux

package jobenv

func closedByOther(int, string) bool { return false }
