// Package fabric plans Tenstorrent fabrics. It moves no data.
//
// [Map] places the meshes of a descriptor (package mgd) on the chips of a cluster
// (package cluster), or says why they do not fit and which links are missing.
// [Configure] lays that placement over the cluster, or over a later state of it, and
// gives a [Fabric]: live chips, planes, and routes that go round what is dead.
// How strict both are depends only on channels.policy in the descriptor.
package fabric
