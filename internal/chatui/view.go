package chatui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/show"
	"github.com/bloomhop/bloomhop/internal/chatui/theme"
)

const (
	minWidth, minHeight = 20, 8
	// The sidebar is on the left, so that members' text is last on each row and
	// a terminal that measures it otherwise moves nothing.
	sidebarWidth = 24
	sidebarFrom  = 80
)

var tabNames = [tabCount]string{"Chat", "Roll call", "Members", "Tree", "Invites", "Help"}

func (m *model) View() string {
	if m.width < minWidth || m.height < minHeight {
		return ansi.Truncate("The window is too small.", m.width, "")
	}
	pinned, footer := m.pinned(), m.footer()
	height := m.height - 1 - len(pinned) - len(footer)
	var body []string
	if m.tab == chatTab && len(m.history.messages) > 0 {
		body = m.history.screen(height, m.drawMessage)
		body = append(make([]string, height-len(body)), body...)
	} else {
		body = m.tabLines()
		body = body[max(0, min(m.offset, len(body)-height)):]
		if len(body) > height {
			body = append(body[:height-1], theme.Faint.Render("… PgDn for more"))
		}
		body = append(body, make([]string, height-len(body))...)
	}
	rows := append(pinned, body...)
	if m.hasSidebar() {
		side := m.sidebar(len(rows))
		for i, row := range rows {
			rows[i] = pad(side[i], sidebarWidth-2) + theme.Faint.Render("│") + " " + row
		}
	}
	rows = slices.Concat([]string{m.header()}, rows, footer)
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, m.width, "…")
	}
	return strings.Join(rows, "\n")
}

func (m *model) hasSidebar() bool { return m.width >= sidebarFrom && m.tab == chatTab }

func (m *model) page() show.Page {
	page := show.Page{Width: max(m.width, minWidth), TotalPower: m.status.TotalPower}
	if m.hasSidebar() {
		page.Width -= sidebarWidth
	}
	return page
}

func (m *model) bodyHeight() int { return max(1, m.height-1-len(m.pinned())-len(m.footer())) }

func pad(text string, width int) string {
	text = ansi.Truncate(text, width, "…")
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

func (m *model) header() string {
	var all, current string
	for t, name := range tabNames {
		if waiting := len(m.incoming()); tab(t) == invitesTab && waiting > 0 {
			name += fmt.Sprintf(" (%d)", waiting)
		}
		if name = " " + name + " "; tab(t) == m.tab {
			name = theme.Selected.Render(name)
			current = name
		}
		all += name
	}
	if m.width < 70 {
		all = current
	}
	group := m.group()
	if group.ID == "" {
		return all
	}
	elsewhere := ""
	if len(m.unread) > 0 && !m.hasSidebar() {
		elsewhere = theme.Caution.Render("unread in "+show.Count(len(m.unread), "group")) + " "
	}
	return fmt.Sprintf("%s  %s%d/%d online in %s", all, elsewhere, group.Online, group.Members, theme.Strong.Render(safetext.Line(group.Name)))
}

// pinned returns what stays above the chat: the notice and the live roll call.
func (m *model) pinned() []string {
	if m.tab != chatTab || m.height < 2*minHeight {
		return nil
	}
	page := m.page()
	var lines []string
	if notice := m.group().Notice; notice != "" {
		lines = page.Labelled(theme.Caution.Render("Notice:"), notice)
		if len(lines) > 3 {
			lines = append(lines[:2], theme.Faint.Render(show.Gutter+"… the Members tab has the rest"))
		}
	}
	if call := m.rollCall; call != nil && (time.Since(call.Asked.Time) < 24*time.Hour || m.owesAnswer()) {
		lines = append(lines, page.Cut(theme.Caution.Render("Roll call:")+" "+safetext.Line(show.Body(call.Asked))))
		lines = append(lines, page.Tally(*call)...)
	}
	if len(lines) == 0 {
		return nil
	}
	return append(lines[:min(len(lines), m.height/2-2)], theme.Faint.Render(strings.Repeat("─", page.Width)))
}

func (m *model) owesAnswer() bool {
	return m.rollCall != nil && slices.ContainsFunc(m.rollCall.Missing, func(p chatapi.Person) bool { return p.ID == m.status.Identity.ID })
}

func (m *model) incoming() []chatapi.Invitation {
	return slices.DeleteFunc(slices.Clone(m.invitations), func(i chatapi.Invitation) bool { return i.Outgoing })
}

// footer returns the status and the input.
func (m *model) footer() []string {
	input := strings.Split(m.input.View(), "\n")
	for len(input) > m.input.LineCount() && len(input) > m.input.LineInfo().Height && strings.TrimSpace(ansi.Strip(input[len(input)-1])) == "" {
		input = input[:len(input)-1]
	}
	text, style := m.statusLine()
	status := safetext.Lines(text, max(m.width, minWidth))
	status = status[:min(len(status), 3, max(1, m.height-3-len(input)))]
	for i, line := range status {
		status[i] = style.Render(line)
	}
	return append(status, input...)
}

func (m *model) statusLine() (string, theme.Style) {
	group := m.group()
	switch {
	case !m.connected:
		return "The chat host has stopped. Start the node or `bloomhop chat serve`; this window reconnects.", theme.Bad
	case m.flash != "" && m.failed:
		return safetext.Line(m.flash), theme.Bad
	case m.flash != "":
		return safetext.Line(m.flash), theme.Good
	case m.tab == chatTab && !m.history.following():
		return "Scrolled back. End returns to the newest.", theme.Caution
	case len(m.incoming()) > 0:
		return "You have an invitation: see the Invites tab, then /accept or /decline.", theme.Caution
	case group.State == chatapi.StateLeft, group.State == chatapi.StateRemoved:
		return "You are no longer a member of this group. Its history stays readable.", theme.Caution
	case group.Links == 0 && group.Members > 1:
		return "No member can be reached. What you send is kept, and goes out when one can.", theme.Caution
	case m.owesAnswer():
		return "The roll call waits for you: /yes [NOTE] or /no [NOTE]", theme.Caution
	}
	hint := "/help · Tab: views · Ctrl-N: next group · Ctrl-C: quit · you are " + show.Name(m.status.Identity.Person)
	return safetext.Wrap(hint, max(m.width, minWidth))[0], theme.Faint
}

func (m *model) sidebar(height int) []string {
	lines := []string{theme.Faint.Render("GROUPS")}
	shown := max(1, height/3)
	groups := m.status.Groups[max(0, m.groupIndex()+1-shown):]
	for _, group := range groups[:min(len(groups), shown)] {
		name := safetext.Line(group.Name)
		switch news := m.unread[group.ID]; {
		case group.ID == m.groupID:
			name = theme.Selected.Render("> " + name)
		case news.urgent:
			name = theme.Bad.Render(fmt.Sprintf("! (%d) %s", news.messages, name))
		case news.messages > 0:
			name = theme.Strong.Render(fmt.Sprintf("  (%d) %s", news.messages, name))
		default:
			name = "  " + name
		}
		lines = append(lines, name)
	}
	members := slices.DeleteFunc(slices.Clone(m.members), func(member chatapi.Member) bool { return member.Role == chatapi.RoleRelay })
	slices.SortStableFunc(members, func(a, b chatapi.Member) int { return cmp.Compare(b.Tie.Power, a.Tie.Power) })
	if len(members) > 0 {
		lines = append(lines, "", theme.Faint.Render("MEMBERS"))
	}
	for i, member := range members {
		if len(lines) == height-1 && i < len(members)-1 {
			lines = append(lines, theme.Faint.Render(fmt.Sprintf("  and %d more", len(members)-i)))
			break
		}
		lines = append(lines, m.sidebarRow(member))
	}
	return append(lines, make([]string, max(0, height-len(lines)))...)
}

func (m *model) sidebarRow(member chatapi.Member) string {
	dot := theme.Faint.Render("○")
	if member.Online {
		dot = theme.Good.Render("●")
	}
	return dot + " " + show.TieStyle(member.Tie).Render(pad(m.page().ShortTie(member.Tie), 7)) + " " + show.Name(member.Person)
}

// drawMessage leaves out the heading of a message that goes on from the one above.
func (m *model) drawMessage(above *chatapi.Message, message chatapi.Message) []string {
	page, at := m.page(), message.Time.Local()
	// A vouch or a certificate may have come since the message was read.
	if i := slices.IndexFunc(m.members, func(member chatapi.Member) bool { return member.ID == message.Author.ID }); i >= 0 {
		message.Author = m.members[i].Person
	}
	var lines []string
	if day := at.Format(time.DateOnly); above == nil || above.Time.Local().Format(time.DateOnly) != day {
		lines = append(lines, theme.Faint.Render("── "+at.Format("Mon 2 Jan 2006 MST")+" ──"))
	}
	goesOn := len(lines) == 0 && above.Author.ID == message.Author.ID && isPlain(*above) && isPlain(message) &&
		above.Time.Truncate(time.Minute).Equal(at.Truncate(time.Minute))
	if !goesOn {
		lines = append(lines, page.Cut(theme.Faint.Render(at.Format("15:04"))+" "+page.Author(message)))
	}
	if message.Kind == chatapi.KindAnswer && message.Text == "" && !message.Unreadable {
		return lines
	}
	return append(lines, page.Quote(show.Body(message))...)
}

func isPlain(message chatapi.Message) bool {
	return message.Kind == chatapi.KindText && !message.Urgent && !message.Unreadable
}
