// Package rendezvous brings the processes of a group together under a name, on Linux, and then tells which have died.
//
// Rank 0 listens under the name, and each other rank sends it a Hello, with descriptors that show when it exits.
// Rank 0 replies with the ranks that are still missing, as that changes, and at last with the shared file and everyone's
// descriptors. It releases the name first, so the next group can take it at once. Every connection gets a final reply,
// so one that ends without it means that rank 0 has died.
package rendezvous

// MaxRanks is the most ranks in a group: as many as a word has bits.
const MaxRanks = 64
