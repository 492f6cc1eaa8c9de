package show

import (
	"fmt"
	"strconv"

	"github.com/charmbracelet/x/ansi"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/theme"
)

// nameCells bounds a name that has columns after it.
const nameCells = 24

// Members draws a member list, with presence, role, tie and power.
func (p Page) Members(members []chatapi.Member) []string {
	var rows [][]string
	for _, member := range members {
		tie, power, validator := theme.Faint.Render("none"), "", ""
		if tied(member.Tie) {
			tie = TieStyle(member.Tie).Render(string(member.Tie.Kind))
			power = p.power(member.Tie.Power)
			validator = validatorName(member.Tie.Validator, member.Tie.Moniker)
			if member.Tie.VouchedBy != "" {
				validator += ", vouched by " + safetext.Line(member.Tie.VouchedBy)
			}
		}
		name := ansi.Truncate(Name(member.Person), nameCells, "…")
		rows = append(rows, []string{ID(member.ID), presence(member), string(member.Role), tie, power, name, validator})
	}
	lines := p.table([]string{"ID", "PRESENCE", "ROLE", "TIE", "POWER", "NAME", "VALIDATOR"}, rows)
	return append(append(lines, ""), safetext.Wrap(p.Attendance(members), p.Width)...)
}

// Attendance sums up who is online, and for how much power they speak.
func (p Page) Attendance(members []chatapi.Member) string {
	// A validator counts once, by its best tie, however many members it has.
	ties := map[string]chatapi.Tie{}
	online := 0
	for _, member := range members {
		if !member.Online {
			continue
		}
		online++
		if tied(member.Tie) && !ties[member.Tie.Validator].Kind.Proven() {
			ties[member.Tie.Validator] = member.Tie
		}
	}
	var power chatapi.Power
	for _, tie := range ties {
		if tie.Kind.Proven() {
			power.Proven += tie.Power
		} else {
			power.Vouched += tie.Power
		}
	}
	text := fmt.Sprintf("%d of %d online", online, len(members))
	if p.TotalPower > 0 {
		text += fmt.Sprintf(", with %s of the power proven and %s vouched", p.Share(power.Proven), p.Share(power.Vouched))
	}
	return text
}

func (p Page) power(power int64) string {
	if p.TotalPower <= 0 {
		return strconv.FormatInt(power, 10)
	}
	return fmt.Sprintf("%d (%s)", power, p.Share(power))
}

func validatorName(address, moniker string) string {
	if moniker == "" {
		return ID(address)
	}
	return ID(address) + " " + safetext.Line(moniker)
}

func presence(member chatapi.Member) string {
	switch {
	case member.Self:
		return theme.Own.Render("you")
	case member.Online:
		return theme.Good.Render("online")
	}
	return theme.Faint.Render("offline")
}

// Tree draws the links that messages take now, and then who is offline.
func (p Page) Tree(members []chatapi.Member) []string {
	children := map[string][]chatapi.Member{}
	online := map[string]bool{}
	var offline []chatapi.Person
	for _, member := range members {
		if member.Online {
			online[member.ID] = true
			children[member.Parent] = append(children[member.Parent], member)
		} else {
			offline = append(offline, member.Person)
		}
	}

	var lines []string
	drawn := map[string]bool{}
	fallbacks := false
	var draw func(member chatapi.Member, link, indent string)
	draw = func(member chatapi.Member, link, indent string) {
		drawn[member.ID] = true
		lines = append(lines, p.Cut(link+p.treeLabel(member, link == "")))
		var below []chatapi.Member
		for _, child := range children[member.ID] {
			if !drawn[child.ID] {
				below = append(below, child)
			}
		}
		for i, child := range below {
			fork, rest, stem := "├", "│   ", "── "
			if i == len(below)-1 {
				fork, rest = "└", "    "
			}
			if child.Fallback {
				stem, fallbacks = "╌╌ "+theme.Caution.Render("fallback")+" ", true
			}
			draw(child, indent+fork+stem, indent+rest)
		}
	}
	// Presence comes piecemeal, so for a moment parents may be offline or form a ring.
	for _, inRing := range []bool{false, true} {
		for _, member := range members {
			if member.Online && !drawn[member.ID] && (inRing || !online[member.Parent]) {
				draw(member, "", "")
			}
		}
	}
	if len(offline) > 0 {
		lines = append(append(lines, "", "Offline:"), p.people(offline)...)
	}
	if fallbacks {
		lines = append(append(lines, ""), safetext.Wrap("A fallback link goes to a member other than the inviter.", p.Width)...)
	}
	return lines
}

func (p Page) treeLabel(member chatapi.Member, top bool) string {
	role := string(member.Role)
	if top && member.Role != chatapi.RoleRoot {
		role += ", acting root"
	}
	if member.Hidden {
		role += ", hidden"
	}
	if member.Self {
		role += ", you"
	}
	return p.Badge(member.Person) + " " + theme.Faint.Render("("+role+")") + " " + Name(member.Person)
}

// Groups draws the list of groups.
func (p Page) Groups(groups []chatapi.Group) []string {
	var rows [][]string
	for _, group := range groups {
		rows = append(rows, []string{
			ID(group.ID), string(group.State), string(group.Role),
			fmt.Sprintf("%d/%d", group.Online, group.Members), strconv.Itoa(group.Messages), safetext.Line(group.Name),
		})
	}
	return p.table([]string{"ID", "STATE", "ROLE", "ONLINE", "MESSAGES", "NAME"}, rows)
}

// Invitations draws the open invitations, to this host and from it.
func (p Page) Invitations(invitations []chatapi.Invitation) []string {
	var lines []string
	for _, invitation := range invitations {
		heading, party := "Invitation to", "  from "+p.Person(invitation.From)
		if invitation.Outgoing {
			heading, party = "Your invitation to", "  waiting for a link to "+p.Person(invitation.To)
			if invitation.Delivered {
				party = "  waiting for an answer from " + p.Person(invitation.To)
			}
		}
		lines = append(lines, p.Cut(fmt.Sprintf("%s [%s] %s", heading, ID(invitation.GroupID), theme.Strong.Render(safetext.Line(invitation.Group)))), p.Cut(party))
		if invitation.Relay {
			lines = append(lines, p.Cut("  as a relay, which forwards messages and reads none"))
		}
		if invitation.Description != "" && !invitation.Outgoing {
			lines = append(lines, p.Quote(invitation.Description)...)
		}
	}
	return lines
}

// Identity draws the host's own member.
func (p Page) Identity(identity chatapi.Identity) []string {
	address := "none: this host is hidden"
	if identity.Address != "" {
		address = safetext.Line(identity.Address)
	}
	return []string{
		"You:       " + p.Person(identity.Person),
		"Address:   " + address,
		"Card:      " + safetext.Line(identity.Card),
		"Chain tag: " + safetext.Line(identity.ChainTag),
	}
}
