package roster

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// MaxDescription is the most bytes in a group's description.
const MaxDescription = 1024

// Charter is what never changes about a group.
type Charter struct {
	ID          GroupID
	Name        string
	Description string
	Root        identity.Card
}

// ParseCharter checks an encoded charter.
func ParseCharter(raw []byte) (Charter, error) {
	var charter pb.Charter
	if err := charter.Unmarshal(raw); err != nil {
		return Charter{}, err
	}
	if len(charter.Description) > MaxDescription || !utf8.ValidString(charter.Description) || len(raw) > 2*MaxDescription {
		return Charter{}, fmt.Errorf("the description must be UTF-8 text of at most %d bytes", MaxDescription)
	}
	root, err := identity.CardFromProto(charter.Root)
	if err != nil {
		return Charter{}, err
	}
	id := SeatOf(sha256.Sum256(append([]byte("bloomhop chat charter v1"), raw...)))
	return Charter{ID: id, Name: charter.Name, Description: charter.Description, Root: root}, identity.CheckName(charter.Name)
}

// Verifier checks a signature, as identity.Verify does.
type Verifier func(key identity.Key, digest Hash, signature []byte) bool

// Claim is a seat that its invitations prove, without the logs around them.
// Only a roster can say whether one of them has been cut off since.
type Claim struct {
	Charter Charter
	// Seat leads to the root by its Inviter. None of these seats is a roster's.
	Seat  *Seat
	Proof *pb.Credentials
}

// Check follows credentials from the charter to their last seat.
func Check(proof *pb.Credentials, verify Verifier) (Claim, error) {
	charter, err := ParseCharter(proof.GetCharter())
	if err != nil {
		return Claim{}, err
	}
	seat := &Seat{ID: charter.ID, Card: charter.Root}
	for _, run := range proof.Invites {
		if len(run.Entries) != 1 {
			return Claim{}, errors.New("an invitation is not one entry")
		}
		entry := run.Entries[0]
		change := Change{Body: new(pb.Body), End: At(run.After, run.Anchor).Next(charter.ID, LogID{Seat: seat.ID, Control: true}, entry.Body)}
		if !verify(seat.Key, change.End.Hash, entry.Signature) || change.Body.Unmarshal(entry.Body) != nil {
			return Claim{}, errors.New("an invitation is forged")
		}
		if seat = seat.invite(change); seat == nil {
			return Claim{}, errors.New("an invitation is void")
		}
	}
	return Claim{Charter: charter, Seat: seat, Proof: proof}, nil
}

// Ended returns the seat whose end also ends a claimed seat: that seat itself,
// or an ancestor whose invitation came too late to count. Otherwise it returns nil.
func (r *Roster) Ended(claimed *Seat) *Seat {
	if seat := r.byID[claimed.ID]; seat != nil && seat.End != nil {
		return seat
	}
	for child := claimed; child.Inviter != nil; child = child.Inviter {
		if inviter := r.byID[child.Inviter.ID]; inviter != nil && child.InvitedAt > inviter.Limit(true) {
			return inviter
		}
	}
	return nil
}

// Evidence returns how far into which control logs one must read to see that
// an ended seat has ended. That takes in the removals of earlier leaders, which
// settle whether the remover's word counts.
func (r *Roster) Evidence(ended *Seat) map[SeatID]uint64 {
	evidence := map[SeatID]uint64{}
	prove := func(ended *Seat) {
		evidence[ended.End.By.ID] = max(evidence[ended.End.By.ID], ended.End.At)
		for _, seat := range [...]*Seat{ended, ended.End.By} {
			for ; seat.Inviter != nil; seat = seat.Inviter {
				evidence[seat.Inviter.ID] = max(evidence[seat.Inviter.ID], seat.InvitedAt)
			}
		}
	}
	prove(ended)
	for _, seat := range r.Seats {
		if ended.Standing == Removed && seat.Standing == Removed && seat.Outranks(ended.End.By) {
			prove(seat)
		}
	}
	return evidence
}
