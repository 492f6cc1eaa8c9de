package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
)

const shortestPrefix = 4

var errNoMatch = errors.New("no match")

// pick returns the one item that text names, by name or by the start of its id.
// Names are free, so one that looks like another's id makes the text ambiguous,
// and only a whole id is beyond doubt.
func pick[T any](text string, items []T, label func(T) (id, name string)) (T, error) {
	var found T
	var ids []string
	lower, composed := strings.ToLower(text), norm.NFC.String(text)
	for _, item := range items {
		id, name := label(item)
		if id == lower {
			return item, nil
		}
		matches := norm.NFC.String(name) == composed || len(text) >= shortestPrefix && strings.HasPrefix(id, lower)
		if matches && !slices.Contains(ids, id) {
			found, ids = item, append(ids, id)
		}
	}
	switch len(ids) {
	case 0:
		return found, errNoMatch
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("%q could mean any of %s: give the id", text, strings.Join(ids, ", "))
}

func groupLabel(g *core.Group) (id, name string) { return g.ID().String(), g.Roster().Charter.Name }

// listedGroups leaves out those that were only declined.
func (h *Host) listedGroups() []*core.Group {
	return slices.DeleteFunc(slices.Clone(h.core.Groups()), func(g *core.Group) bool { return g.Standing() == roster.Declined && g.Messages() == 0 })
}

// findGroup prefers the groups that the host is still in.
func (h *Host) findGroup(text string) (*core.Group, error) {
	listed := h.listedGroups()
	current := slices.DeleteFunc(slices.Clone(listed), func(g *core.Group) bool { return g.Standing() > roster.Joined })
	g, err := pick(text, current, groupLabel)
	if errors.Is(err, errNoMatch) {
		g, err = pick(text, listed, groupLabel)
	}
	if !errors.Is(err, errNoMatch) {
		return g, err
	}
	if _, err := h.findOffer(text); err == nil {
		return nil, fmt.Errorf("this host is only invited to %q: run `bloomhop chat accept` first", text)
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("no group %q: this host is in none, so create one or ask for an invitation", text)
	}
	names := make([]string, len(listed))
	for i, g := range listed {
		names[i] = g.Roster().Charter.Name
	}
	return nil, fmt.Errorf("no group %q: this host has %q", text, names)
}

func (h *Host) findOffer(text string) (roster.Claim, error) {
	return pick(text, h.core.Offers(), func(c roster.Claim) (string, string) { return c.Charter.ID.String(), c.Charter.Name })
}

// findSeat looks among the members and those invited.
func (h *Host) findSeat(g *core.Group, text string) (*roster.Seat, error) {
	if card, err := identity.ParseCard(text); err == nil {
		text = card.Key.Fingerprint()
	}
	var seats []*roster.Seat
	for _, member := range g.Members() {
		seats = append(seats, member.Seat)
	}
	seat, err := pick(text, append(seats, g.Invitees()...), func(s *roster.Seat) (string, string) { return h.ties.fingerprint(s.Key), s.Name })
	if errors.Is(err, errNoMatch) {
		return nil, fmt.Errorf("no member %q: `bloomhop chat members` lists their names and ids", text)
	}
	return seat, err
}
