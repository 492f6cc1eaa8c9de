package chatui

import (
	"fmt"
	"slices"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/show"
	"github.com/bloomhop/bloomhop/internal/chatui/theme"
)

// tabLines returns the whole of the open tab, or what the chat shows in place of messages.
func (m *model) tabLines() []string {
	page, group := m.page(), m.group()
	say := func(text string) []string { return safetext.Lines(text, page.Width) }
	switch {
	case m.tab == helpTab:
		return help(page)
	case m.tab == resultTab:
		return m.result(page)
	case m.tab == invitesTab && len(m.invitations) > 0:
		return page.Invitations(m.invitations)
	case m.tab == invitesTab:
		return append(say("No open invitations.\n"), card(page, m.status.Identity)...)
	case group.ID == "":
		return append(say("You are in no group yet. Start one with /create GROUP, or wait here for an invitation.\n"), card(page, m.status.Identity)...)
	case group.State == chatapi.StateJoining:
		return say("Joining: no member can be reached yet. The host keeps trying.")
	case m.tab == membersTab:
		return slices.Concat(page.Members(m.members), m.about(page, group))
	case m.tab == treeTab:
		return page.Tree(m.members)
	case group.Role == chatapi.RoleRelay:
		return say("This host is a relay here: it forwards messages and reads none.")
	case m.tab == rollCallTab && m.rollCall != nil:
		return page.RollCall(*m.rollCall)
	case m.tab == rollCallTab:
		return say("No roll call yet. Open one with:\n\n/ask height=1200000 ready for the upgrade?")
	case m.history.atEnd:
		return say("No messages yet. Type one below, and press Enter.")
	}
	return nil
}

func (m *model) about(page show.Page, group chatapi.Group) []string {
	var lines []string
	add := func(label, text string) {
		if text != "" {
			lines = append(append(lines, ""), page.Labelled(label, text)...)
		}
	}
	add("About:", group.Description)
	add("Notice:", group.Notice)
	for _, warning := range m.status.Warnings {
		add(theme.Caution.Render("Warning:"), warning)
	}
	return lines
}

func help(page show.Page) []string {
	var lines []string
	add := func(keys, meaning string) {
		const column = 22
		if line := fmt.Sprintf("%-*s %s", column, keys, meaning); len(keys) <= column && safetext.Fits(line, page.Width) {
			lines = append(lines, line)
			return
		}
		lines = append(lines, safetext.Wrap(keys, page.Width)...)
		for _, line := range safetext.Wrap(meaning, page.Width-4) {
			lines = append(lines, "    "+line)
		}
	}
	add("Enter", "send; Alt-Enter or Ctrl-J starts a new line")
	add("Tab, Shift-Tab, Esc", "next view, previous view, back to the chat")
	add("Ctrl-N, Ctrl-P", "next and previous group")
	add("PgUp, PgDn, Up, Down", "scroll; Home and End go to the oldest and newest")
	add("Ctrl-C, /quit", "quit; the host keeps running")
	lines = append(lines, "")
	for _, c := range commands {
		add("/"+c.name+" "+c.args, c.help)
	}
	add("//TEXT", "send text that starts with a slash")
	lines = append(lines, "")
	add("# chain", "proof: the member's tag is in the validator's description")
	add("✓ certificate", "proof: the validator's consensus key signed for it")
	add("~ vouched", "trust: a leader says so")
	return lines
}
