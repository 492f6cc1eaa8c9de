package show

import (
	"fmt"
	"strings"
	"time"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/theme"
)

// Message draws a line of history: on one line if it fits, so that grep finds
// the author with the text. Extra stands between the author and the text.
func (p Page) Message(message chatapi.Message, extra string) []string {
	label := theme.Faint.Render(message.Time.Local().Format(time.DateTime)) + " " + p.Author(message) + extra + ":"
	return p.Labelled(label, Body(message))
}

// Author returns the badge, what kind of message it is, and the name. The kind
// stands before the name, where no name or text can imitate it.
func (p Page) Author(message chatapi.Message) string {
	name := theme.Strong
	if message.Own {
		name = theme.Own
	}
	return kindMark(message) + p.Badge(message.Author) + " " + name.Render(Name(message.Author))
}

func kindMark(message chatapi.Message) string {
	switch {
	case message.Unreadable:
		return theme.Faint.Render("UNREADABLE") + " "
	case message.Kind == chatapi.KindRollCall:
		return theme.Caution.Render("ROLL CALL") + " "
	case message.Kind == chatapi.KindAnswer:
		return readiness(message.Ready) + " "
	case message.Urgent:
		return theme.Bad.Render("URGENT") + " "
	}
	return ""
}

func readiness(ready bool) string {
	if ready {
		return theme.Good.Render("READY")
	}
	return theme.Bad.Render("NOT READY")
}

// Body returns what a message says, not yet escaped.
func Body(message chatapi.Message) string {
	if message.Unreadable {
		return "(its key has not come yet, or it does not decrypt)"
	}
	if message.Kind == chatapi.KindAnswer && message.Text == "" {
		return "(answered the roll call)"
	}
	parts := []string{message.Text}
	if message.Height != 0 {
		parts = append(parts, fmt.Sprintf("(height %d)", message.Height))
	}
	if message.BinaryHash != "" {
		parts = append(parts, "(binary "+message.BinaryHash+")")
	}
	return strings.Join(parts, " ")
}

// Receipts draws who has a message and who does not.
func (p Page) Receipts(receipts chatapi.Receipts) []string {
	lines := p.Message(receipts.Message, " ("+safetext.Line(receipts.Message.ID)+")")
	lines = append(lines, "", p.Cut(fmt.Sprintf("Received by %d of %d:", len(receipts.Received), len(receipts.Received)+len(receipts.Missing))))
	lines = append(lines, p.people(receipts.Received)...)
	if len(receipts.Missing) > 0 {
		lines = append(lines, p.Cut("Not yet received, or not reachable:"))
		lines = append(lines, p.people(receipts.Missing)...)
	}
	return lines
}

func (p Page) people(people []chatapi.Person) []string {
	var lines []string
	for _, person := range people {
		lines = append(lines, p.Cut("  "+p.Person(person)))
	}
	return lines
}
