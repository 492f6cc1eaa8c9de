// Package show draws the chat's data as lines of text, for the commands and the
// full-screen UI alike. Whatever a member chose passes through safetext, and
// stands after what the host established: its id, its tie and its power.
package show

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/theme"
)

// Page is what drawing needs to know beside the data.
type Page struct {
	// Width is the terminal's, or 0 for output that is not wrapped.
	Width int
	// TotalPower is the validator set's, or 0 if the host knows none.
	TotalPower int64
}

// Gutter begins every line that continues a member's text.
const Gutter = "  │ "

const (
	gutterCells = 4
	idDigits    = 8
	// Below narrow cells, a tie's full word would push names off the line.
	narrow = 64
)

// ID shortens a member's or group's id to a prefix that commands accept.
func ID(id string) string { return safetext.Line(id[:min(len(id), idDigits)]) }

// Name returns a person's name, safe to print.
func Name(person chatapi.Person) string { return cmp.Or(safetext.Line(person.Name), "(no name)") }

// Person returns the id, tie, power and name on one line.
func (p Page) Person(person chatapi.Person) string { return p.Badge(person) + " " + Name(person) }

// Badge returns what is known of a person, as against what it says of itself.
func (p Page) Badge(person chatapi.Person) string {
	text := ID(person.ID)
	if tied(person.Tie) && p.Width > 0 && p.Width < narrow {
		text += " " + p.ShortTie(person.Tie)
	} else if tied(person.Tie) {
		text += " " + string(person.Tie.Kind) + " " + p.Share(person.Tie.Power)
	}
	return TieStyle(person.Tie).Render("[" + text + "]")
}

// ShortTie returns a mark for the tie and its share of the power, for where space is short.
func (p Page) ShortTie(tie chatapi.Tie) string {
	mark := tieMarks[tie.Kind]
	if mark == "" || p.TotalPower <= 0 {
		return mark
	}
	return mark + p.Share(tie.Power)
}

var tieMarks = map[chatapi.TieKind]string{chatapi.TieChain: "#", chatapi.TieCertificate: "✓", chatapi.TieVouched: "~"}

// TieStyle tells proof from trust, and both from no tie.
func TieStyle(tie chatapi.Tie) theme.Style {
	switch {
	case tie.Kind.Proven():
		return theme.Good
	case tied(tie):
		return theme.Caution
	}
	return theme.Faint
}

func tied(tie chatapi.Tie) bool { return tie.Kind.Proven() || tie.Kind == chatapi.TieVouched }

// Share returns power as a share of the total. It rounds down, so that a tally
// just short of a line is never shown on it.
func (p Page) Share(power int64) string {
	if p.TotalPower <= 0 {
		return fmt.Sprintf("power %d", power)
	}
	tenths := scale(power, 1000, p.TotalPower)
	if tenths == 0 && power > 0 {
		return "<0.1%"
	}
	return fmt.Sprintf("%d.%d%%", tenths/10, tenths%10)
}

// scale returns part*to/whole, rounded down. Voting power can fill 60 bits.
func scale(part int64, to int, whole int64) int {
	product := new(big.Int).Mul(big.NewInt(part), big.NewInt(int64(to)))
	return int(product.Quo(product, big.NewInt(whole)).Int64())
}

// Quote draws a member's text below a heading, with the gutter on every line.
func (p Page) Quote(text string) []string {
	lines := safetext.Lines(text, p.inner())
	for i, line := range lines {
		lines[i] = theme.Faint.Render(Gutter) + line
	}
	return lines
}

// Labelled draws a member's text after a label, and the rest of it as a Quote.
func (p Page) Labelled(label, text string) []string {
	lines := safetext.Lines(text, 0)
	if p.Width > 0 && !safetext.Fits(ansi.Strip(label)+" "+lines[0], p.Width) {
		return append([]string{p.Cut(label)}, p.Quote(text)...)
	}
	if len(lines) == 1 {
		return []string{label + " " + lines[0]}
	}
	return append([]string{label + " " + lines[0]}, p.Quote(strings.Join(lines[1:], "\n"))...)
}

// Cut shortens a line to the page's width.
func (p Page) Cut(line string) string {
	if p.Width <= 0 {
		return line
	}
	return ansi.Truncate(line, p.Width, "…")
}

func (p Page) inner() int {
	if p.Width <= 0 {
		return 0
	}
	return max(p.Width-gutterCells, 4)
}

// Count returns "1 member" or "2 members".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// table aligns rows under a heading. The last column is not padded.
func (p Page) table(heading []string, rows [][]string) []string {
	rows = append([][]string{heading}, rows...)
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		lines[n] = p.Cut(strings.TrimRight(line.String(), " "))
	}
	lines[0] = theme.Faint.Render(lines[0])
	return lines
}
