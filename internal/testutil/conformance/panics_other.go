//go:build !unix

package conformance

func (Config) panicCases() []Case { return nil } // they need mmap
