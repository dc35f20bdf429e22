// Package arena is the memory that process ranks share on Linux: one sparse memfd, sealed at its size so that
// no access can fault. An address is an offset into it. Each rank allocates from a span of its own, cut into extents
// that double in size. An allocation lies within one extent, and a process maps an extent when it first needs it.
package arena
