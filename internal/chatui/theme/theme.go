// Package theme holds the chat's styles. They use only the terminal's own
// palette, so they suit light and dark backgrounds alike.
package theme

import (
	"strings"
	"sync"

	"github.com/charmbracelet/lipgloss"
)

// The styles, by meaning.
var (
	Strong   = inline(lipgloss.NewStyle().Bold(true))
	Faint    = inline(lipgloss.NewStyle().Faint(true))
	Good     = inline(lipgloss.NewStyle().Foreground(lipgloss.Color("2")))
	Caution  = inline(lipgloss.NewStyle().Foreground(lipgloss.Color("3")))
	Bad      = inline(lipgloss.NewStyle().Foreground(lipgloss.Color("1")).Bold(true))
	Own      = inline(lipgloss.NewStyle().Foreground(lipgloss.Color("6")).Bold(true))
	Selected = inline(lipgloss.NewStyle().Reverse(true))
)

// Style colours one line of text, if the output is a terminal that can show it.
type Style struct{ codes func() (on, off string) }

// inline asks lipgloss for a style's codes once: its Render lays out a whole
// block each time, which is most of the cost of printing a long history.
func inline(style lipgloss.Style) Style {
	return Style{sync.OnceValues(func() (on, off string) {
		on, off, _ = strings.Cut(style.Render("x"), "x")
		return on, off
	})}
}

// Render returns the text in the style.
func (s Style) Render(text string) string {
	on, off := s.codes()
	return on + text + off
}

// Bubble Tea's init asks the terminal for its background unless that is known.
// The node shares its binary with the UI, and on a terminal that never answers
// (docker run -t) every command would wait 5 s for it. This init runs first as
// long as the package imports only what lipgloss does: Go orders the packages
// that are ready by import path.
func init() { lipgloss.SetHasDarkBackground(true) }
