// Package fabric plans Tenstorrent fabrics. It moves no data.
//
// [Map] places the meshes of a descriptor (package mgd) on the chips of a cluster
// (package cluster), or says why they do not fit and which links are missing.
// How strict it is depends only on channels.policy in the descriptor.
package fabric
