// Package roster turns a group's signed logs into its member list. The list
// depends on which entries are held, and never on the order they came in.
package roster

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// SeatID names one membership of one key: the hash of its invitation. Someone
// who leaves and comes back has a new seat, with new logs.
type SeatID uint64

func (id SeatID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// GroupID is the hash of the group's charter, and the id of the root's seat.
type GroupID = SeatID

// Hash is a SHA-256 digest.
type Hash = [sha256.Size]byte

// LogID names one of a seat's two logs. The control log changes the group and
// is kept whole; the other holds messages.
type LogID struct {
	Seat    SeatID
	Control bool
}

// Position is the end of a log. The zero value is an empty log.
type Position struct {
	Seq   uint64
	Bytes uint64
	// Hash covers the whole log so far. It is what the last entry signs.
	Hash Hash
}

// Next returns the position after one more entry.
func (p Position) Next(group GroupID, log LogID, body []byte) Position {
	input := append(make([]byte, 0, 512), "bloomhop chat message v1"...)
	if log.Control {
		input = append(input[:0], "bloomhop chat control v1"...)
	}
	for _, number := range [...]uint64{uint64(group), uint64(log.Seat), p.Seq, p.Bytes} {
		input = binary.BigEndian.AppendUint64(input, number)
	}
	input = append(append(input, p.Hash[:]...), body...)
	return Position{Seq: p.Seq + 1, Bytes: p.Bytes + EntryBytes(body), Hash: sha256.Sum256(input)}
}

// EntryBytes is what an entry counts toward its log's limits.
func EntryBytes(body []byte) uint64 { return uint64(len(body)) + ed25519.SignatureSize }

// Anchor returns the position as it travels beside its sequence number.
func (p Position) Anchor() *pb.Anchor { return &pb.Anchor{Hash: p.Hash[:], Bytes: p.Bytes} }

// Cut names the position as the last that counts.
func (p Position) Cut() *pb.Cut { return &pb.Cut{Seq: p.Seq, Hash: p.Hash[:]} }

// At undoes Anchor. A malformed anchor gives a position that no signature fits.
func At(seq uint64, anchor *pb.Anchor) Position {
	position := Position{Seq: seq, Bytes: anchor.GetBytes()}
	copy(position.Hash[:], anchor.GetHash())
	return position
}

// SeatOf returns the id of the seat made by the entry or charter with this hash.
func SeatOf(hash Hash) SeatID { return SeatID(binary.BigEndian.Uint64(hash[:])) }

// Clock is an entry's place in the order of history.
func Clock(body *pb.Body) uint64 { return body.Time + body.Ahead }
