package core

import (
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// peer is a linked contact as one group sees it. It is made anew when the link changes.
type peer struct {
	group   *Group
	contact *contact
	// slot is nil unless the contact is a member.
	slot *slot
	// gone is set once the link is lost.
	gone bool

	heard, sent time.Duration
	out         []byte

	edge
	syncState
	admission
}

// send queues a part. Parts share a frame until the next Drain.
func (p *peer) send(part *pb.Part) { p.sendEncoded(encodePart(part)) }

func (p *peer) sendEncoded(part []byte) {
	c := p.group.core
	// Others' entries can be padded, and CometBFT would drop the link for a frame over its limit.
	if len(p.group.header)+len(part) > MaxFrame {
		return
	}
	if len(p.out)+len(part) > frameTarget {
		p.flush()
	}
	if p.out == nil {
		p.out = append(make([]byte, 0, len(p.group.header)+len(part)), p.group.header...)
		c.unsent = append(c.unsent, p)
	}
	p.out = append(p.out, part...)
	p.sent = c.now
}

func (p *peer) flush() {
	c, data := p.group.core, p.out
	p.out = nil
	if data == nil || p.gone {
		return
	}
	l := p.link()
	if !l.introduced {
		l.introduced = true
		c.sendBare(l, &pb.Part{Part: &pb.Part_Intro{Intro: c.config.Identity.Key[:]}})
	}
	c.out.Frames = append(c.out.Frames, Frame{Link: l.ID, Data: data})
}

func (p *peer) link() *link { return p.contact.links[len(p.contact.links)-1] }

// fellow reports whether both ends are members.
func (p *peer) fellow() bool { return p.slot != nil && p.group.me != nil }

// peerFor returns the peer for a linked contact.
func (g *Group) peerFor(k *contact) *peer {
	p := g.peerByContact[k]
	if p == nil {
		p = &peer{group: g, contact: k}
		g.peerByContact[k] = p
		g.peers = append(g.peers, p)
		g.seatPeer(p)
	}
	return p
}

func (g *Group) seatPeer(p *peer) {
	p.slot = nil
	if seat := g.roster.Member(p.contact.key); seat != nil {
		p.slot = g.slotFor(seat.ID)
		p.slot.peer = p
	}
}

// linkChanged drops what was agreed over a contact's old link, and starts over on its new one.
func (g *Group) linkChanged(k *contact) {
	if p := g.peerByContact[k]; p != nil {
		g.dropEdge(p)
		p.gone = true
		delete(g.peerByContact, k)
		g.peers = without(g.peers, p)
		if p.slot != nil {
			p.slot.peer = nil
		}
	}
	if k.linked() && len(g.roster.SeatsOf(k.key)) > 0 {
		g.peerFor(k)
	}
	g.wakeIn(0)
}

// spread sends a part on every link of the tree but the one it came from.
func (g *Group) spread(part *pb.Part, except *peer) {
	var encoded []byte
	for _, p := range g.tree.edges {
		if p == except {
			continue
		}
		if encoded == nil {
			encoded = encodePart(part)
		}
		p.sendEncoded(encoded)
	}
}

// peerAt returns the peer in a member's seat, or nil.
func (g *Group) peerAt(seat uint64) *peer {
	if s := g.slotByID[roster.SeatID(seat)]; s != nil {
		return s.peer
	}
	return nil
}
