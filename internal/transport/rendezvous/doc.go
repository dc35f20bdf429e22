// Package rendezvous brings the processes of a group together under a name, on Linux, and then tells which have died.
//
// Rank 0 listens under the name, and each other rank sends it a hello with its lifeline. Rank 0 answers with who is
// still missing, as that changes, and at last with the shared file and everyone's lifelines. It lets go of the name
// first, so the next group can take it at once. Every connection gets a last word, so one that ends without it
// means that rank 0 has died.
package rendezvous

// MaxRanks is the most ranks in a group: as many as a word has bits.
const MaxRanks = 64
