//go:build !linux && !darwin && !windows

package sysmem

// Available returns a bound that only absurd requests exceed, since this system is not queried.
func Available() int64 { return addressable }
