package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
)

// patience is how long a command waits for an invitation that may be on its way, or for the lists.
const patience = 3 * time.Second

func roleOf(seat *roster.Seat) chatapi.Role {
	switch {
	case seat.Relay:
		return chatapi.RoleRelay
	case seat.Inviter == nil:
		return chatapi.RoleRoot
	case seat.Leader():
		return chatapi.RoleLeader
	}
	return chatapi.RoleMember
}

var states = map[roster.Standing]chatapi.State{
	roster.Invited: chatapi.StateJoining, roster.Joined: chatapi.StateMember,
	roster.Declined: chatapi.StateLeft, roster.Left: chatapi.StateLeft, roster.Removed: chatapi.StateRemoved,
}

func describe(g *core.Group) chatapi.Group {
	charter := g.Roster().Charter
	group := chatapi.Group{
		ID: charter.ID.String(), Name: charter.Name, Description: charter.Description, Notice: g.Notice(),
		State: states[g.Standing()], Role: roleOf(g.Seat()), Messages: g.Messages(), Links: g.Edges(),
	}
	group.Members, group.Online = g.Headcount()
	return group
}

func (h *Host) group(g *core.Group, _ chatapi.Request) (chatapi.Group, error) {
	return describe(g), nil
}

func (h *Host) groups(chatapi.Request) ([]chatapi.Group, error) {
	list := []chatapi.Group{}
	for _, g := range h.listedGroups() {
		list = append(list, describe(g))
	}
	slices.SortStableFunc(list, func(a, b chatapi.Group) int { return cmp.Compare(a.Name, b.Name) })
	return list, nil
}

func (h *Host) create(request chatapi.Request) (chatapi.Group, error) {
	for _, g := range h.core.Groups() {
		if g.Standing() <= roster.Joined && g.Roster().Charter.Name == request.Group {
			return chatapi.Group{}, fmt.Errorf("this host is already in a group named %q: pick another name", request.Group)
		}
	}
	g, err := h.core.Create(request.Group, request.Text)
	if err != nil {
		return chatapi.Group{}, err
	}
	return describe(g), nil
}

func (h *Host) invitation(charter roster.Charter, seat *roster.Seat) chatapi.Invitation {
	// The ties come from the chain alone: a roster that is not the host's proves nothing.
	return chatapi.Invitation{
		GroupID: charter.ID.String(), Group: charter.Name, Description: charter.Description,
		From: h.ties.person(nil, seat.Inviter), To: h.ties.person(nil, seat), Relay: seat.Relay,
	}
}

func (h *Host) outgoing(g *core.Group, seat *roster.Seat) chatapi.Invitation {
	invitation := h.invitation(g.Roster().Charter, seat)
	invitation.Outgoing, invitation.Delivered = true, g.Offered(seat)
	return invitation
}

func (h *Host) invite(g *core.Group, request chatapi.Request) (chatapi.Invitation, error) {
	card, err := identity.ParseCard(request.Member)
	if err != nil {
		return chatapi.Invitation{}, err
	}
	seat, err := g.Invite(card, request.Relay)
	if err != nil {
		return chatapi.Invitation{}, err
	}
	return h.outgoing(g, seat), nil
}

func (h *Host) invitations(chatapi.Request) ([]chatapi.Invitation, error) {
	list := []chatapi.Invitation{}
	for _, claim := range h.core.Offers() {
		list = append(list, h.invitation(claim.Charter, claim.Seat))
	}
	for _, g := range h.core.Groups() {
		for _, seat := range g.Invitees() {
			if g.Standing() == roster.Joined && seat.Inviter == g.Seat() {
				list = append(list, h.outgoing(g, seat))
			}
		}
	}
	return list, nil
}

type answered struct {
	invitation chatapi.Invitation
	group      *core.Group
}

func (h *Host) answerOffer(ctx context.Context, text string, accept bool) (answered, error) {
	return await(ctx, h, patience, func() (answered, bool, error) {
		claim, err := h.findOffer(text)
		if errors.Is(err, errNoMatch) {
			if g, err := h.findGroup(text); err == nil && g.Standing() <= roster.Joined {
				if accept {
					return answered{group: g}, true, nil
				}
				return answered{}, true, fmt.Errorf("this host has already accepted %q: use leave", text)
			}
			return answered{}, false, fmt.Errorf("no invitation to %q has come: give a member the card from `bloomhop chat id`, and see that some member can link to this host", text)
		}
		if err != nil {
			return answered{}, true, err
		}
		g, err := h.core.Answer(claim.Charter.ID, accept)
		return answered{h.invitation(claim.Charter, claim.Seat), g}, true, err
	})
}

func (h *Host) accept(ctx context.Context, request chatapi.Request) (chatapi.Group, error) {
	answer, err := h.answerOffer(ctx, request.Group, true)
	if err != nil {
		return chatapi.Group{}, err
	}
	began := time.Now()
	return await(ctx, h, patience, func() (chatapi.Group, bool, error) {
		// A short history is waited for, and a long one comes afterwards.
		group := describe(answer.group)
		linked := group.Online > 1 && time.Since(began) > patience/10
		return group, linked || answer.group.Settled() || answer.group.Standing() > roster.Joined, nil
	})
}

func (h *Host) decline(ctx context.Context, request chatapi.Request) (chatapi.Invitation, error) {
	answer, err := h.answerOffer(ctx, request.Group, false)
	return answer.invitation, err
}

func (h *Host) leave(g *core.Group, _ chatapi.Request) (chatapi.Group, error) {
	err := g.Leave()
	return describe(g), err
}

func (h *Host) remove(g *core.Group, request chatapi.Request) (chatapi.Person, error) {
	seat, err := h.findSeat(g, request.Member)
	if err != nil {
		return chatapi.Person{}, err
	}
	person := h.ties.person(g.Roster(), seat)
	return person, g.Remove(seat.Key)
}

func (h *Host) setNotice(g *core.Group, request chatapi.Request) (chatapi.Group, error) {
	err := g.SetNotice(request.Text)
	return describe(g), err
}

func (h *Host) vouch(g *core.Group, request chatapi.Request) (chatapi.Person, error) {
	seat, err := h.findSeat(g, request.Member)
	if err != nil {
		return chatapi.Person{}, err
	}
	validator, err := h.ties.findValidator(request.Validator)
	if err != nil {
		return chatapi.Person{}, err
	}
	err = g.Vouch(seat, validator)
	return h.ties.person(g.Roster(), seat), err
}

func (h *Host) members(g *core.Group, _ chatapi.Request) ([]chatapi.Member, error) {
	list := []chatapi.Member{}
	for _, m := range g.Members() {
		member := chatapi.Member{
			Person: h.ties.person(g.Roster(), m.Seat), Role: roleOf(m.Seat),
			Self: m.Key == h.core.Card().Key, Online: m.Online, Hidden: m.Address == "",
		}
		if m.Inviter != nil {
			member.Inviter = h.ties.fingerprint(m.Inviter.Key)
		}
		if m.Parent != nil {
			member.Parent = h.ties.fingerprint(m.Parent.Key)
			member.Fallback = member.Parent != member.Inviter
		}
		list = append(list, member)
	}
	return list, nil
}
