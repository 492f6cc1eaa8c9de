// Package theme holds the chat's styles. They use only the terminal's own
// palette, so they suit light and dark backgrounds alike.
package theme

import "github.com/charmbracelet/lipgloss"

// The styles, by meaning.
var (
	Strong   = lipgloss.NewStyle().Bold(true)
	Faint    = lipgloss.NewStyle().Faint(true)
	Good     = lipgloss.NewStyle().Foreground(lipgloss.Color("2"))
	Caution  = lipgloss.NewStyle().Foreground(lipgloss.Color("3"))
	Bad      = lipgloss.NewStyle().Foreground(lipgloss.Color("1")).Bold(true)
	Own      = lipgloss.NewStyle().Foreground(lipgloss.Color("6")).Bold(true)
	Selected = lipgloss.NewStyle().Reverse(true)
)

// Bubble Tea's init asks the terminal for its background unless that is known.
// The node shares its binary with the UI, and on a terminal that never answers
// (docker run -t) every command would wait 5 s for it. This init runs first as
// long as the package imports nothing but lipgloss: Go orders the packages
// that are ready by import path.
func init() { lipgloss.SetHasDarkBackground(true) }
