package core

import (
	"errors"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// A member hands an invitee an offer. Whenever two hosts may disagree on who is
// a member, one knocks: it shows its credentials and its control logs' heads.
// That carries an acceptance, a refusal, a leaving, or the news of a removal.

type admission struct {
	// offered are the seats whose offer this link has carried.
	offered   []roster.SeatID
	offeredAt time.Duration
	// sponsor is set on a peer that may hear this host's answer before the roster shows it to be a member.
	sponsor bool
	reknock backoff
	// knocking is the seat that the peer claimed and has had no answer about.
	knocking *roster.Seat
	// evidence is what a former member may read, to learn that it is one.
	evidence map[roster.SeatID]uint64
}

// offer is an invitation to this host.
type offer struct {
	roster.Claim
	// from brought it, in this run.
	from *contact
}

// credentials returns the invitations that lead to a seat of the roster.
func (g *Group) credentials(seat *roster.Seat) *pb.Credentials {
	proof := &pb.Credentials{Charter: g.claim.Proof.Charter}
	for ; seat.Inviter != nil; seat = seat.Inviter {
		log := roster.LogID{Seat: seat.Inviter.ID, Control: true}
		proof.Invites = append(proof.Invites, anchoredRun(log, g.Entry(log, seat.InvitedAt)))
	}
	slices.Reverse(proof.Invites)
	return proof
}

// handOverOffers gives each linked invitee its invitation, and again now and
// then in case it was lost. The inviter also dials for it.
func (g *Group) handOverOffers() {
	c := g.core
	for _, s := range g.invitees {
		if s.seat.Inviter == g.me.seat {
			s.contact.needed = c.now
			if c.config.Dial {
				c.dial(s.contact, s.seat.Address, 5*time.Second)
			}
		}
		if !s.contact.linked() {
			continue
		}
		p := g.peerFor(s.contact)
		if c.now-p.offeredAt > 4*checkEvery {
			p.offered = nil
		}
		if !slices.Contains(p.offered, s.id) {
			p.offered, p.offeredAt = append(p.offered, s.id), c.now
			p.send(&pb.Part{Part: &pb.Part_Offer{Offer: g.credentials(s.seat)}})
			c.emit(Event{Kind: InvitationsChanged, Group: g})
		}
	}
}

func (c *Core) checkCredentials(l *link, proof *pb.Credentials) (claim roster.Claim, ok bool, err error) {
	if len(proof.Invites) > roster.MaxDepth {
		return claim, false, errors.New("credentials are too long")
	}
	if !c.afford(l, 8+len(proof.Invites)) {
		return claim, false, nil
	}
	claim, err = roster.Check(proof, c.config.Verify)
	return claim, err == nil, err
}

func (c *Core) receiveOffer(l *link, proof *pb.Credentials) error {
	claim, ok, err := c.checkCredentials(l, proof)
	me := c.config.Identity
	if !ok || claim.Seat.Inviter == nil || claim.Seat.Key != me.Key || claim.Seat.Box != me.Box {
		return err
	}
	if g := c.Group(claim.Charter.ID); g != nil && g.spent(claim) {
		p := g.peerFor(l.contact)
		if g.sendAnswer(p, claim.Seat.ID); g.me == nil {
			g.knock(p)
		}
		return nil
	}
	fromSameRoot := 0
	for _, known := range c.offers {
		if known.Seat.ID == claim.Seat.ID {
			known.from = l.contact
			return nil
		}
		if known.Charter.Root.Key == claim.Charter.Root.Key {
			fromSameRoot++
		}
	}
	if len(c.offers) >= maxOffers || fromSameRoot >= maxOffers/4 {
		c.Counters.Refused++
		return nil
	}
	c.offers = append(c.offers, &offer{Claim: claim, from: l.contact})
	c.offersChanged()
	return nil
}

// spent reports whether an offer can no longer be answered.
func (g *Group) spent(claim roster.Claim) bool {
	return g.me != nil || len(g.roster.Log(claim.Seat.ID)) > 0 || g.roster.Ended(claim.Seat) != nil
}

func (c *Core) dropSpentOffers() {
	before := len(c.offers)
	c.offers = slices.DeleteFunc(c.offers, func(o *offer) bool {
		g := c.Group(o.Charter.ID)
		return g != nil && g.spent(o.Claim)
	})
	if len(c.offers) != before {
		c.offersChanged()
	}
}

func (c *Core) offersChanged() {
	c.stateDirty, c.out.Durable = true, true
	c.emit(Event{Kind: InvitationsChanged})
}

// answer writes the first entry of an offered seat's log: a join or a refusal.
func (c *Core) answer(o *offer, accept bool) *Group {
	g := c.Group(o.Charter.ID)
	if g == nil {
		g = c.addGroup(o.Claim)
	}
	// A refusal does not displace an acceptance that is still on its way.
	if accept || g.Standing() != roster.Invited {
		g.claim, g.farewellHeard = o.Claim, false
	}
	c.stateDirty = true
	body := g.stamp()
	body.Change = &pb.Body_Decline{Decline: &pb.Decline{}}
	if accept {
		body.Change = &pb.Body_Join{Join: c.profile()}
	}
	g.write(g.slotFor(o.Seat.ID), true, body)
	if o.from != nil && o.from.linked() {
		g.sendAnswer(g.peerFor(o.from), o.Seat.ID)
	}
	for _, p := range g.peers {
		p.reknock = backoff{}
	}
	c.dropSpentOffers()
	return g
}

// sendAnswer gives the answer to an invitation, if there is one, to a peer that brought it.
func (g *Group) sendAnswer(p *peer, seat roster.SeatID) {
	p.sponsor = true
	log := roster.LogID{Seat: seat, Control: true}
	if first := g.Entry(log, 1); first != nil {
		p.send(&pb.Part{Part: &pb.Part_Run{Run: anchoredRun(log, first)}})
	}
}

// knockAround is all that a host does in a group that it is not a member of.
// One that was removed goes on asking, since a removal can be undone.
func (g *Group) knockAround() {
	c, standing := g.core, g.Standing()
	if g.farewellHeard && (standing == roster.Left || standing == roster.Declined) {
		return
	}
	linked := false
	for seat := g.claim.Seat.Inviter; seat != nil; seat = seat.Inviter {
		if k := c.know(seat.Key); k.linked() {
			g.peerFor(k).sponsor = true
		} else if c.config.Dial && standing != roster.Removed {
			c.dial(k, seat.Address, 15*time.Second)
		}
	}
	for _, p := range g.peers {
		if p.slot != nil || p.sponsor {
			linked = true
			g.knock(p)
		}
	}
	if c.config.Dial && !linked && len(g.members) > 0 && c.now >= g.tree.nextAbsent {
		g.tree.nextAbsent = c.now + time.Second
		if standing == roster.Removed {
			g.tree.nextAbsent = c.now + strollEvery
		}
		s := g.members[c.random.IntN(len(g.members))]
		c.dial(s.contact, s.seat.Address, time.Minute)
	}
}

func (g *Group) knock(p *peer) {
	if !p.reknock.ready(g.core.now) {
		return
	}
	p.reknock.delay(g.core.now, time.Second, strollEvery)
	proof := g.claim.Proof
	if g.refresh(); g.me != nil {
		proof = g.credentials(g.me.seat)
	}
	g.tell(p, false)
	p.send(&pb.Part{Part: &pb.Part_Knock{Knock: proof}})
}

func (g *Group) receiveKnock(p *peer, proof *pb.Credentials) error {
	claim, ok, err := g.core.checkCredentials(p.link(), proof)
	if !ok {
		return err
	}
	if claim.Charter.ID != g.ID() || claim.Seat.Key != p.contact.key {
		return errors.New("a knock with another's credentials")
	}
	p.knocking = claim.Seat
	g.answerKnock(p)
	return nil
}

// answerKnock syncs a member, or shows a former one why it is not. Of a seat
// that the roster knows nothing final about, it waits to learn more.
func (g *Group) answerKnock(p *peer) {
	if p.knocking == nil {
		return
	}
	if p.slot == nil {
		ended := g.roster.Ended(p.knocking)
		// The evidence also tells one who left that it can stop, so first take all it has.
		if ended == nil || len(p.ahead) > 0 {
			return
		}
		p.evidence = g.roster.Evidence(ended)
	}
	p.knocking = nil
	g.tell(p, false)
}

func (c *Core) profile() *pb.Profile {
	return &pb.Profile{Name: c.config.Name, Address: c.config.Address, Certificate: c.certificate}
}

// correctProfile signs a changed name, address or certificate. It first syncs
// with someone, or a host restored from a backup would fork its own log.
func (g *Group) correctProfile() {
	c := g.core
	if g.profileChecked || !g.synced() && len(g.members) > 1 {
		return
	}
	g.profileChecked = true
	seat, profile := g.me.seat, c.profile()
	signed := &pb.Profile{Name: seat.Name, Address: seat.Address, Certificate: seat.Certificate}
	if !slices.Equal(encode(signed), encode(profile)) && g.checkControlRoom() == nil {
		body := g.stamp()
		body.Change = &pb.Body_Profile{Profile: profile}
		g.write(g.me, true, body)
	}
}
