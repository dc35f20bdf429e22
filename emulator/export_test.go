package emulator

// Tiny returns options whose packets hold a few elements, so that short inputs fill every window.
func Tiny(opts Options) Options {
	opts.packetBytes = 64
	return opts
}
