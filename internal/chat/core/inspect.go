package core

import (
	"cmp"
	"slices"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// Card returns this host's contact card.
func (c *Core) Card() identity.Card {
	id := c.config.Identity
	return identity.Card{Key: id.Key, Box: id.Box, Name: c.config.Name, Address: c.config.Address}
}

// Certificate returns this host's certificate, or nil.
func (c *Core) Certificate() *pb.Certificate { return c.certificate }

// Groups lists every group that this host has founded or answered an invitation to.
func (c *Core) Groups() []*Group { return c.groups }

// Group returns the group with this id, or nil.
func (c *Core) Group(id roster.GroupID) *Group {
	for _, g := range c.groups {
		if g.ID() == id {
			return g
		}
	}
	return nil
}

// Offers lists the open invitations to this host.
func (c *Core) Offers() []roster.Claim {
	claims := make([]roster.Claim, len(c.offers))
	for i, o := range c.offers {
		claims[i] = o.Claim
	}
	return claims
}

// Links counts the links.
func (c *Core) Links() int { return len(c.links) }

// KnownIDs is the size of the expiring id set.
func (c *Core) KnownIDs() int { return len(c.ids.queue) }

// ID returns the group's id.
func (g *Group) ID() roster.GroupID { return g.claim.Charter.ID }

// Roster returns the group's lists, to be read only.
func (g *Group) Roster() *roster.Roster { return g.roster }

// Seat returns this host's seat, or the last that it claimed.
func (g *Group) Seat() *roster.Seat {
	return cmp.Or(g.roster.Member(g.core.config.Identity.Key), g.claim.Seat)
}

// Standing is this host's. It is Invited from an acceptance until the lists have come.
func (g *Group) Standing() roster.Standing {
	if g.roster.Member(g.core.config.Identity.Key) != nil {
		return roster.Joined
	}
	own := g.roster.Log(g.claim.Seat.ID)
	switch {
	case len(own) > 0 && own[len(own)-1].Body.GetDecline() != nil:
		return roster.Declined
	case len(own) > 0 && own[len(own)-1].Body.GetLeave() != nil:
		return roster.Left
	case g.roster.Ended(g.claim.Seat) != nil:
		return roster.Removed
	}
	return roster.Invited
}

// Settled reports whether this host is in the tree, and lacks nothing that it knows of.
func (g *Group) Settled() bool {
	g.refresh()
	return g.me != nil && (len(g.keys.lacking) == 0 || g.me.seat.Relay) && g.synced()
}

// Edges counts this host's links in the tree.
func (g *Group) Edges() int { return len(g.tree.edges) }

// Parent returns this host's temporary parent, or nil.
func (g *Group) Parent() *roster.Seat {
	if g.refresh(); g.tree.parent == nil {
		return nil
	}
	return g.tree.parent.slot.seat
}

// Invitees lists the seats that have not answered.
func (g *Group) Invitees() []*roster.Seat {
	g.refresh()
	seats := make([]*roster.Seat, len(g.invitees))
	for i, s := range g.invitees {
		seats[i] = s.seat
	}
	return seats
}

// Offered reports whether this host has handed an invitee its invitation, on a link that is still up.
func (g *Group) Offered(seat *roster.Seat) bool {
	p := g.peerByContact[g.core.contacts[seat.Key]]
	return p != nil && slices.Contains(p.offered, seat.ID)
}

// Counts reports whether a message has come and is part of history.
func (g *Group) Counts(seat roster.SeatID, seq uint64) bool {
	return seq > 0 && seq <= g.LastMessage(seat)
}

// LastMessage returns the sequence number of a seat's last message that counts.
func (g *Group) LastMessage(seat roster.SeatID) uint64 {
	g.refresh()
	if s := g.slotByID[seat]; s != nil {
		return s.counted(false)
	}
	return 0
}

// Messages counts the messages in history.
func (g *Group) Messages() int {
	g.refresh()
	count := uint64(0)
	for _, s := range g.slots {
		count += max(s.counted(false), s.messages.dropped) - s.messages.dropped
	}
	return int(count)
}

// Notice returns the notice, or nothing while its key has not come.
func (g *Group) Notice() string {
	notice := g.roster.Notice
	if notice.By == nil {
		return ""
	}
	return g.Open(roster.LogID{Seat: notice.By.ID, Control: true}, notice.End.Seq, notice.Body).GetText()
}

// Forked lists the members that have signed two different histories.
func (g *Group) Forked() []*roster.Seat {
	g.refresh()
	var seats []*roster.Seat
	for _, s := range g.members {
		if s.control.forked || s.messages.forked {
			seats = append(seats, s.seat)
		}
	}
	return seats
}
