// Package chatui is the full-screen chat. Start with [Run].
package chatui

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/textarea"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

// Run shows the chat of the host behind client until the user quits, opening
// the named group or else the first. It outlasts restarts of the host.
func Run(ctx context.Context, client *chatapi.Client, group string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m, err := newModel(ctx, client, group, os.Stdout)
	if err != nil {
		return err
	}
	// Terminals disagree on the width of some scripts. With wrapping off, a line
	// that comes out too long is cut, and cannot spill into the next.
	_, _ = io.WriteString(os.Stdout, ansi.ResetModeAutoWrap)
	_, err = tea.NewProgram(m, tea.WithAltScreen(), tea.WithContext(ctx), tea.WithFPS(120)).Run()
	_, _ = io.WriteString(os.Stdout, ansi.SetModeAutoWrap)
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

type tab int

const (
	chatTab tab = iota
	rollCallTab
	membersTab
	treeTab
	invitesTab
	helpTab
	tabCount
	// resultTab shows a command's long result, and is not in the cycle.
	resultTab
)

// unread is what came to a group while another was open.
type unread struct {
	messages int
	urgent   bool
}

type model struct {
	ctx      context.Context
	client   *chatapi.Client
	terminal io.Writer // for the bell

	width, height int
	tab           tab
	offset        int // of the first line shown, in a tab other than the chat
	input         textarea.Model
	flash         string // the last command's outcome
	failed        bool
	result        drawResult

	connected bool
	snapshot
	// refreshing says that a snapshot is under way, and stale that it is already old.
	refreshing, stale bool

	groupID  string
	history  *scrollback
	unread   map[string]unread
	lastBell time.Time

	// queue holds the typed lines. One runs at a time, so that they keep their order.
	queue []job
}

func newModel(ctx context.Context, client *chatapi.Client, group string, terminal io.Writer) (*model, error) {
	m := &model{
		ctx: ctx, client: client, terminal: terminal,
		input: newInput(), history: &scrollback{}, unread: map[string]unread{}, connected: true,
	}
	var err error
	if m.status, err = client.Status(ctx); err != nil {
		return nil, err
	}
	if group != "" {
		named, err := client.Group(ctx, group)
		if err != nil {
			return nil, err
		}
		m.groupID = named.ID
	}
	return m, nil
}

const inputRows = 5

func newInput() textarea.Model {
	input := textarea.New()
	input.ShowLineNumbers = false
	input.MaxHeight, input.MaxWidth = 0, 0
	input.FocusedStyle = textarea.Style{Placeholder: lipgloss.NewStyle().Faint(true)}
	input.KeyMap.InsertNewline = key.NewBinding(key.WithKeys("alt+enter", "ctrl+j"))
	input.KeyMap.Paste.SetEnabled(false) // it would run a clipboard program; the terminal pastes
	input.SetPromptFunc(2, func(row int) string {
		if row == 0 {
			return "> "
		}
		return "  "
	})
	input.SetHeight(inputRows)
	input.Cursor.SetMode(cursor.CursorStatic)
	input.Focus()
	return input
}

func (m *model) Init() tea.Cmd { return m.connect }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.input.SetWidth(max(m.width, minWidth))
		m.scroll(0)
	case tea.KeyMsg:
		cmd = m.press(msg)
	case connected:
		m.connected = true
		cmd = tea.Batch(nextEvents(msg.events), m.refresh(), m.load(m.history.reloadPage()))
	case disconnected:
		m.connected = false
		cmd = tea.Tick(retryInterval, func(time.Time) tea.Msg { return m.connect() })
	case eventBatch:
		cmd = tea.Batch(m.apply(msg.batch), nextEvents(msg.events))
	case refreshed:
		cmd = m.takeSnapshot(msg)
	case rested:
		m.refreshing = false
		if m.stale {
			cmd = m.refresh()
		}
	case pageLoaded:
		if !m.takePage(msg) {
			return m, nil // rather than ask again at once for a page that failed
		}
	case finished:
		cmd = m.finish(msg)
	}
	if page, ok := m.history.wanted(); ok && m.connected {
		cmd = tea.Batch(cmd, m.load(page))
	}
	return m, cmd
}

func (m *model) press(pressed tea.KeyMsg) tea.Cmd {
	oneRow := m.input.LineCount() == 1 && m.input.LineInfo().Height <= 1
	switch pressed.Type {
	case tea.KeyCtrlC:
		return tea.Quit
	case tea.KeyEnter:
		if !pressed.Alt {
			return m.submit()
		}
	case tea.KeyTab:
		m.open((min(m.tab, tabCount-1) + 1) % tabCount)
		return nil
	case tea.KeyShiftTab:
		m.open((min(m.tab, tabCount) + tabCount - 1) % tabCount)
		return nil
	case tea.KeyEsc:
		m.flash = ""
		if m.tab == chatTab {
			return m.toNewest()
		}
		m.open(chatTab)
		return nil
	case tea.KeyCtrlN:
		return m.stepGroup(1)
	case tea.KeyCtrlP:
		return m.stepGroup(-1)
	case tea.KeyPgUp:
		m.scroll(max(1, m.bodyHeight()-1))
		return nil
	case tea.KeyPgDown:
		m.scroll(-max(1, m.bodyHeight()-1))
		return nil
	case tea.KeyUp, tea.KeyDown:
		if oneRow {
			m.scroll(map[tea.KeyType]int{tea.KeyUp: 1, tea.KeyDown: -1}[pressed.Type])
			return nil
		}
	case tea.KeyHome:
		if m.tab == chatTab && m.input.Length() == 0 {
			m.history.anchor, m.history.hidden = beforeAll, 0
			return m.load(oldestPage)
		}
	case tea.KeyEnd:
		if m.tab == chatTab && m.input.Length() == 0 {
			return m.toNewest()
		}
	}
	var cmd tea.Cmd
	m.input, cmd = m.input.Update(pressed)
	return cmd
}

func (m *model) open(t tab) { m.tab, m.offset = t, 0 }

func (m *model) scroll(up int) {
	if m.tab == chatTab {
		m.history.scroll(up, m.bodyHeight(), m.drawMessage)
	} else {
		m.offset = max(0, min(m.offset-up, len(m.tabLines())-m.bodyHeight()))
	}
}

func (m *model) toNewest() tea.Cmd {
	m.history.anchor, m.history.hidden = "", 0
	if m.history.atEnd && m.history.loading == nil {
		return nil
	}
	return m.load(newestPage)
}

// group returns the open group, which is the zero Group if there is none.
func (m *model) group() chatapi.Group {
	if at := m.groupIndex(); at >= 0 {
		return m.status.Groups[at]
	}
	return chatapi.Group{}
}

func (m *model) groupIndex() int {
	return slices.IndexFunc(m.status.Groups, func(g chatapi.Group) bool { return g.ID == m.groupID })
}

func (m *model) stepGroup(step int) tea.Cmd {
	count := len(m.status.Groups)
	if count == 0 {
		return nil
	}
	return m.openGroup(m.status.Groups[(m.groupIndex()+step+count)%count].ID)
}

func (m *model) openGroup(id string) tea.Cmd {
	if id == m.groupID {
		return nil
	}
	m.groupID, m.history, m.members, m.rollCall, m.offset = id, &scrollback{}, nil, nil, 0
	delete(m.unread, id)
	return tea.Batch(m.refresh(), m.load(newestPage))
}
