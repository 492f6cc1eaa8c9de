package roster

import (
	"bytes"
	"cmp"
	"math"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// Standing is how far a seat has come.
type Standing uint8

// The standings.
const (
	Invited Standing = iota
	Joined
	Declined
	Left
	Removed
)

// Seat is one membership. A pointer to it is good until the roster next changes.
type Seat struct {
	ID SeatID
	// Card has the name and address that the member last signed.
	identity.Card
	Certificate *pb.Certificate
	Relay       bool
	Standing    Standing
	// Inviter is the lasting parent, and InvitedAt the invitation's place in its log.
	Inviter   *Seat
	InvitedAt uint64
	Depth     int
	// End is set once the seat has declined, left or been removed.
	End *End

	// Current marks the seat in which its key is a member now.
	Current bool

	accepted bool
	joinedAt uint64
}

// End says which entry ended a seat, and how much of the seat's logs counts.
type End struct {
	By                *Seat
	At                uint64
	Control, Messages *pb.Cut
}

// Leader reports whether the seat is the root, or a reader that the root invited.
func (s *Seat) Leader() bool { return s.Depth <= 1 && !s.Relay }

// Outranks reports whether s comes before other: by depth, then by key.
func (s *Seat) Outranks(other *Seat) bool { return compareRank(s, other) < 0 }

func compareRank(a, b *Seat) int {
	if a.Depth != b.Depth {
		return a.Depth - b.Depth
	}
	return cmp.Or(bytes.Compare(a.Key[:], b.Key[:]), cmp.Compare(a.ID, b.ID))
}

// Cut returns where one of the seat's logs was ended, or nil.
func (s *Seat) Cut(control bool) *pb.Cut {
	switch {
	case s.End == nil:
		return nil
	case control:
		return s.End.Control
	}
	return s.End.Messages
}

// Limit returns the highest sequence number that counts in one of the seat's logs.
func (s *Seat) Limit(control bool) uint64 {
	switch {
	case !control && (s.Relay || !s.accepted):
		return 0
	case s.End != nil:
		return s.Cut(control).GetSeq()
	}
	return math.MaxUint64
}
