//go:build !linux && !darwin && !windows

package sysmem

// Available returns a bound that only absurd requests pass: this system is not asked what it has.
func Available() int64 { return addressable }
