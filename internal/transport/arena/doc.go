// Package arena is the memory that process ranks share on Linux: one sparse memfd, sealed at its size so that
// no access can fault. An address is an offset into it. Each rank allocates from a span of its own, cut into extents
// that double in size. An allocation lies within one extent, and a process maps an extent when it first needs it.
//
// Pages are freed by punching holes in the file, where the kernel can. Three things may still point at them:
//   - A running call. Free and Close take effect when it ends.
//   - A peer that was frozen in a call that failed. The pages are detached from the file: see grants.
//   - An RDMA library that has pinned them. It is notified by sysmem.Unpin.
package arena
