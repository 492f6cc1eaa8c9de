package core

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// maxBinaryHash fits a SHA-512 in hex with a label.
const maxBinaryHash = 200

// Create founds a group with this host as its root.
func (c *Core) Create(name, description string) (*Group, error) {
	if err := c.checkGroupRoom(); err != nil {
		return nil, err
	}
	charter := &pb.Charter{Nonce: []byte(rand.Text()), Name: name, Description: description, Root: c.Card().Proto()}
	claim, err := roster.Check(&pb.Credentials{Charter: encode(charter)}, c.config.Verify)
	if err != nil {
		return nil, err
	}
	g := c.answer(&offer{Claim: claim}, true)
	_, err = g.writingKey()
	return g, err
}

func (c *Core) checkGroupRoom() error {
	active := 0
	for _, g := range c.groups {
		if g.me != nil {
			active++
		}
	}
	if active >= maxGroups {
		return fmt.Errorf("this host is in %d groups, which is the limit: leave one first", maxGroups)
	}
	return nil
}

// Answer accepts the best invitation to a group, or declines them all.
func (c *Core) Answer(id roster.GroupID, accept bool) (*Group, error) {
	offers := slices.DeleteFunc(slices.Clone(c.offers), func(o *offer) bool { return o.Charter.ID != id })
	if len(offers) == 0 {
		return nil, errors.New("there is no open invitation to that group")
	}
	if !accept {
		for _, o := range offers {
			c.answer(o, false)
		}
		return c.Group(id), nil
	}
	if err := c.checkGroupRoom(); err != nil {
		return nil, err
	}
	best := offers[0]
	for _, o := range offers[1:] {
		if o.Seat.Depth <= best.Seat.Depth {
			best = o
		}
	}
	return c.answer(best, true), nil
}

// SetCertificate ties this host's key to a validator, in all its groups.
func (c *Core) SetCertificate(certificate *pb.Certificate) {
	c.certificate, c.stateDirty, c.out.Durable = certificate, true, true
	for _, g := range c.groups {
		g.profileChecked = false
		if g.refresh(); g.me != nil {
			g.correctProfile()
		}
	}
}

func (g *Group) checkMember() error {
	g.refresh()
	switch name := g.roster.Charter.Name; g.Standing() {
	case roster.Joined:
		return nil
	case roster.Invited:
		return fmt.Errorf("still joining %q: no member has been reached yet, so wait, or link this host to one", name)
	case roster.Removed:
		return fmt.Errorf("this host was removed from %q: ask a leader for a new invitation", name)
	default:
		return fmt.Errorf("this host has left %q: ask a member for a new invitation", name)
	}
}

func (g *Group) checkReader() error {
	err := g.checkMember()
	if err == nil && g.me.seat.Relay {
		return fmt.Errorf("this host only relays for %q, and can neither read nor write: use the validator's own home", g.roster.Charter.Name)
	}
	return err
}

func (g *Group) checkLeader() error {
	err := g.checkReader()
	if err == nil && !g.me.seat.Leader() {
		return errors.New("only a leader may do that: `bloomhop chat members` shows who they are")
	}
	return err
}

// checkControlRoom leaves the end of a control log for leaving.
func (g *Group) checkControlRoom() error {
	if head := g.me.control.head; head.Seq+2 > maxControlEntries || head.Bytes+2*maxControlBody > maxControlBytes {
		return errors.New("this member has made all the changes that one membership may: leave and be invited again")
	}
	return nil
}

// Invite records an invitation, which any member then hands over.
func (g *Group) Invite(card identity.Card, relay bool) (*roster.Seat, error) {
	if err := g.checkReader(); err != nil {
		return nil, err
	}
	if g.roster.Member(card.Key) != nil {
		return nil, fmt.Errorf("%q is already a member", card.Name)
	}
	for _, seat := range g.roster.SeatsOf(card.Key) {
		if seat.Standing == roster.Invited && seat.Inviter == g.me.seat && seat.Card == card && seat.Relay == relay {
			return seat, nil
		}
		if seat.Standing == roster.Removed && !g.me.seat.Leader() {
			return nil, fmt.Errorf("%q was removed: ask a leader to invite them again", card.Name)
		}
	}
	switch {
	case len(g.members)+len(g.invitees) >= MaxMembers:
		return nil, fmt.Errorf("the group has %d members and open invitations, which is the limit: remove some first", MaxMembers)
	case len(g.slots) >= maxSeats:
		return nil, fmt.Errorf("the group has used its %d invitations: create a new group", maxSeats)
	case g.me.seat.Depth >= roster.MaxDepth:
		return nil, fmt.Errorf("this member is %d invitations from the root, which is the limit: ask a leader to invite", roster.MaxDepth)
	}
	if err := g.checkControlRoom(); err != nil {
		return nil, err
	}
	body := g.stamp()
	body.Change = &pb.Body_Invite{Invite: &pb.Invite{Card: card.Proto(), Relay: relay}}
	g.write(g.me, true, body)
	seat := g.roster.Seat(roster.SeatOf(g.me.control.head.Hash))
	if seat == nil {
		return nil, errors.New("the card is not valid")
	}
	g.core.know(card.Key).redial = backoff{}
	g.core.emit(Event{Kind: InvitationsChanged, Group: g})
	return seat, nil
}

// Leave ends this host's membership.
func (g *Group) Leave() error {
	leave := func(s *slot) {
		body := g.stamp()
		body.Change = &pb.Body_Leave{Leave: &pb.Leave{Messages: s.messages.head.Cut()}}
		g.write(s, true, body)
	}
	if g.Standing() == roster.Invited {
		leave(g.slotFor(g.claim.Seat.ID))
		return nil
	}
	err := g.checkMember()
	for g.me != nil {
		leave(g.me)
	}
	return err
}

// Remove ends every seat and open invitation of a key, and changes the content key.
func (g *Group) Remove(key identity.Key) error {
	if err := g.checkLeader(); err != nil {
		return err
	}
	var targets, open []*slot
	for _, s := range g.slots {
		switch {
		case s.seat.Standing == roster.Invited && s.seat.Inviter != nil && s.seat.Inviter.Key == key:
			open = append(open, s)
		case s.seat.Key != key || s.seat.End != nil:
		case s == g.me:
			return errors.New("that is this host: use leave")
		case !g.me.seat.Outranks(s.seat):
			return fmt.Errorf("%q ranks before this host: ask a leader whom `bloomhop chat members` lists above them", s.seat.Name)
		default:
			targets = append(targets, s)
		}
	}
	if len(targets) == 0 {
		return errors.New("that is neither a member nor invited")
	}
	// Its own open invitations go too, or one to a second key would be a way back.
	for _, s := range append(targets, open...) {
		if err := g.checkControlRoom(); err != nil {
			return err
		}
		body := g.stamp()
		body.Change = &pb.Body_Remove{Remove: &pb.Remove{Seat: uint64(s.id), Control: s.control.head.Cut(), Messages: s.messages.head.Cut()}}
		g.write(g.me, true, body)
	}
	_, err := g.writingKey()
	return err
}

// Vouch says that a member speaks for a validator, or with none takes that back.
func (g *Group) Vouch(seat *roster.Seat, validator []byte) error {
	if err := g.checkLeader(); err != nil {
		return err
	}
	if seat.Relay {
		return fmt.Errorf("%q is a relay, which speaks for no one", seat.Name)
	}
	if err := g.checkControlRoom(); err != nil {
		return err
	}
	body := g.stamp()
	body.Change = &pb.Body_Vouch{Vouch: &pb.Vouch{Seat: uint64(seat.ID), Validator: validator}}
	g.write(g.me, true, body)
	return nil
}

// CheckText reports why a text cannot be sent.
func CheckText(text string) error {
	if len(text) > MaxText {
		return fmt.Errorf("the text has %d bytes, and the limit is %d: split it, or send a link", len(text), MaxText)
	}
	if !utf8.ValidString(text) {
		return errors.New("the text is not UTF-8")
	}
	return nil
}

// SetNotice replaces the group's notice.
func (g *Group) SetNotice(text string) error {
	if err := g.checkLeader(); err != nil {
		return err
	}
	if err := errors.Join(CheckText(text), g.checkControlRoom()); err != nil {
		return err
	}
	body, err := g.seal(true, &pb.Content{Text: text})
	if err != nil {
		return err
	}
	body.Change = &pb.Body_Notice{Notice: &pb.Notice{}}
	g.write(g.me, true, body)
	return nil
}

// Send writes a message.
func (g *Group) Send(kind pb.Kind, content *pb.Content) (*pb.StoredEntry, error) {
	if err := errors.Join(g.checkReader(), CheckText(content.Text)); err != nil {
		return nil, err
	}
	if len(content.BinaryHash) > maxBinaryHash {
		return nil, fmt.Errorf("the binary hash is over %d bytes", maxBinaryHash)
	}
	if g.core.Full {
		return nil, errors.New("the chat's store is at its size limit: see `bloomhop status`")
	}
	body, err := g.seal(false, content)
	if err != nil {
		return nil, err
	}
	body.Kind = kind
	return g.write(g.me, false, body), nil
}

// AskReceipts asks who holds a message. The answers come as events.
func (g *Group) AskReceipts(message *pb.Mark) error {
	if err := g.checkReader(); err != nil {
		return err
	}
	g.query(&pb.Query{Message: message})
	return nil
}
