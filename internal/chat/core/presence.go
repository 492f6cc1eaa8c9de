package core

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// signedDigest hashes the numbers that a short statement is made of.
func signedDigest(domain string, group roster.GroupID, numbers ...uint64) roster.Hash {
	input := binary.BigEndian.AppendUint64(append(make([]byte, 0, 256), domain...), uint64(group))
	for _, number := range numbers {
		input = binary.BigEndian.AppendUint64(input, number)
	}
	return sha256.Sum256(input)
}

func (g *Group) presenceDigest(record *pb.Presence) roster.Hash {
	numbers := append(make([]uint64, 0, 16), record.Seat, record.Version, record.Parent)
	return signedDigest("bloomhop chat presence v1", g.ID(), append(numbers, record.Links...)...)
}

// news paces presence. One change goes out at once. When many members come and
// go together, records are batched, and those overtaken are never sent on.
type news struct {
	// calmAt runs ahead of the clock by churnCost for each record, up to mostChurn.
	calmAt      time.Duration
	publishedAt time.Duration
	unsent      []*slot
	sentAt      time.Duration
}

const (
	churnCost = 20 * time.Millisecond
	mostChurn = 800 * time.Millisecond
)

func (g *Group) churn() time.Duration { return max(g.news.calmAt-g.core.now, 0) }

// publishPresence tells the group which links this host has, when they change.
func (g *Group) publishPresence() {
	c, t := g.core, &g.tree
	if !t.unpublished {
		return
	}
	if wait := g.news.publishedAt + busyTick + g.churn()/2 - c.now; wait > 0 && len(t.edges) > 0 {
		g.wakeIn(wait)
		return
	}
	t.unpublished, g.news.publishedAt = false, c.now
	// Starting from the clock spares a restarted host from learning its last version first.
	record := &pb.Presence{Seat: uint64(g.me.id), Version: max(g.me.presence.GetVersion()+1, c.unixMilli())}
	if t.parent != nil {
		record.Parent = uint64(t.parent.slot.id)
	}
	for _, p := range t.edges {
		record.Links = append(record.Links, uint64(p.slot.id))
	}
	slices.Sort(record.Links)
	record.Signature = c.config.Sign(g.presenceDigest(record))
	g.keepPresence(g.me, record, nil)
}

func (g *Group) keepPresence(s *slot, record *pb.Presence, from *peer) {
	g.setPresence(s, record)
	g.headsMoved()
	g.wakeIn(busyTick + g.churn()/8)
	g.news.calmAt = g.core.now + min(g.churn()+churnCost, mostChurn)
	if !s.unsent {
		g.news.unsent = append(g.news.unsent, s)
	}
	s.unsent, s.heardFrom = true, from
}

// forwardPresence sends on the records that are waiting, if it is time.
func (g *Group) forwardPresence() {
	n, now := &g.news, g.core.now
	if len(n.unsent) == 0 {
		return
	}
	if wait := n.sentAt + g.churn()/16 - now; wait > 0 {
		g.wakeIn(wait)
		return
	}
	for _, s := range n.unsent {
		g.spread(&pb.Part{Part: &pb.Part_Presence{Presence: s.presence}}, s.heardFrom)
		s.unsent, s.heardFrom = false, nil
	}
	n.unsent, n.sentAt = n.unsent[:0], now
}

func (g *Group) receivePresence(p *peer, record *pb.Presence) error {
	s := g.slotByID[roster.SeatID(record.Seat)]
	if s == nil || s.rank < 0 || record.Version <= s.presence.GetVersion() {
		return nil
	}
	if len(record.Links) > 2*maxSeats || !slices.IsSorted(record.Links) || record.Version > math.MaxInt64 ||
		!g.core.config.Verify(s.seat.Key, g.presenceDigest(record), record.Signature) {
		return errors.New("a presence record is forged or malformed")
	}
	p.progress = g.core.now
	if s == g.me { // from an earlier run, whose clock was ahead
		g.setPresence(s, record)
		g.tree.unpublished = true
		g.wakeIn(0)
		return nil
	}
	if len(record.Links) > 0 && s.contact.redial.gap != 0 && g.core.now-(s.contact.redial.until-s.contact.redial.gap) > settle/4 {
		s.contact.redial = backoff{} // it has been alive since the last dial
	}
	g.keepPresence(s, record, p)
	return nil
}
