package calls

import "github.com/weftfabric/weft"

// Senders says whose blocks a rank receives.
type Senders uint8

// The senders.
const (
	Nobody         Senders = iota // there are no buffers
	Everyone                      // in rank order
	UpToSelf                      // ranks 0 to Position.Rank
	BeforeSelf                    // the same, less the last
	Root                          // Position.Root
	Partner                       // Position.From
	SelfAndPartner                // in that order
	SelfTwice                     // the two blocks of its own src
)

// Position is a rank's place in a call.
type Position struct{ Rank, Ranks, Root, To, From int }

// Ring returns the position of a rank that sends to the next one round, and receives from the previous.
func Ring(rank, ranks, root int) Position {
	return Position{Rank: rank, Ranks: ranks, Root: root, To: (rank + 1) % ranks, From: (rank + ranks - 1) % ranks}
}

// Exchange reports whether the call is between partners.
func (c *Call) Exchange() bool { return c.Senders == Partner || c.Senders == SelfAndPartner }

// Local reports whether the call involves no other rank.
func (c *Call) Local() bool { return c.Senders == SelfTwice }

// Rooted reports whether the call has a root.
func (c *Call) Rooted() bool { return c.ToRoot || c.Senders == Root }

// Gathers reports whether dst has a block from each rank.
func (c *Call) Gathers() bool { return c.Senders == Everyone && !c.Reduces }

// Scans reports whether a rank's result leaves out the ranks after it.
func (c *Call) Scans() bool { return c.Senders == UpToSelf || c.Senders == BeforeSelf }

// Blockwise reports whether either buffer has a block for each rank.
func (c *Call) Blockwise() bool { return c.Scatters || c.Gathers() }

// Sends reports whether the call reads the src of the rank at p.
func (c *Call) Sends(p Position) bool { return c.Senders != Root || p.Rank == p.Root }

// Receives reports whether the call gives the rank at p a result.
func (c *Call) Receives(p Position) bool {
	return (!c.ToRoot || p.Rank == p.Root) && (!c.Exchange() || p.From != weft.NoRank)
}

// Blocks returns how many blocks a sender's src and a receiver's dst have.
func (c *Call) Blocks(ranks int) (src, dst int) {
	src, dst = 1, 1
	switch {
	case c.Senders == Nobody:
		return 0, 0
	case c.Local():
		src = 2
	case c.Scatters:
		src = ranks
	}
	if c.Gathers() {
		dst = ranks
	}
	return src, dst
}
