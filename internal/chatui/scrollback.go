package chatui

import (
	"slices"
	"strings"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

const (
	pageSize = 200
	// windowSize bounds the messages in memory, however long the history is.
	windowSize = 5 * pageSize
	beforeAll  = "0"
)

// drawFunc draws a message, given the one above it, if that is known.
type drawFunc func(above *chatapi.Message, message chatapi.Message) []string

// scrollback is a window on a group's history, and a position in it. Only what
// is on screen is ever drawn.
type scrollback struct {
	messages []chatapi.Message // sorted by cursor
	// atStart and atEnd say that the window reaches that end of history.
	atStart, atEnd bool
	// anchor is the cursor of the message at the foot of the screen, and hidden
	// counts its lines below the foot. With no anchor the screen follows the end.
	anchor string
	hidden int

	// loading is the page under way. It may lack the messages in arrived.
	loading *chatapi.Page
	arrived []chatapi.Message
}

var (
	newestPage = chatapi.Page{Limit: pageSize}
	oldestPage = chatapi.Page{Limit: pageSize, After: beforeAll}
)

func (s *scrollback) following() bool { return s.anchor == "" }

func (s *scrollback) find(cursor string) (int, bool) {
	return slices.BinarySearchFunc(s.messages, cursor, func(m chatapi.Message, cursor string) int {
		return strings.Compare(m.Cursor, cursor)
	})
}

// foot returns the index of the message at the foot of the screen.
func (s *scrollback) foot() int {
	if s.following() {
		return len(s.messages) - 1
	}
	at, _ := s.find(s.anchor)
	return min(at, len(s.messages)-1)
}

// add takes a live message, unless it sorts outside the window.
func (s *scrollback) add(message chatapi.Message) {
	if s.loading != nil {
		s.arrived = append(s.arrived, message)
	}
	at, known := s.find(message.Cursor)
	if known || at == 0 && len(s.messages) > 0 && !s.atStart || at == len(s.messages) && !s.atEnd {
		return
	}
	s.messages = slices.Insert(s.messages, at, message)
	s.trim()
}

// reloadPage returns the page that reads again what is on screen.
func (s *scrollback) reloadPage() chatapi.Page {
	if s.following() || len(s.messages) == 0 {
		return newestPage
	}
	if from := s.foot() - pageSize/2; from >= 0 {
		return chatapi.Page{Limit: pageSize, After: s.messages[from].Cursor}
	}
	return oldestPage
}

// wanted returns the page to load because the screen is near the window's edge.
func (s *scrollback) wanted() (chatapi.Page, bool) {
	switch {
	case s.loading != nil || len(s.messages) == 0:
	case !s.atStart && s.foot() < pageSize-1:
		return chatapi.Page{Limit: pageSize, Before: s.messages[0].Cursor}, true
	case !s.atEnd && len(s.messages)-s.foot() < pageSize/2:
		return chatapi.Page{Limit: pageSize, After: s.messages[len(s.messages)-1].Cursor}, true
	}
	return chatapi.Page{}, false
}

// loaded takes the page under way. One that touches the window extends it, and
// any other replaces it.
func (s *scrollback) loaded(messages []chatapi.Message) {
	page, arrived, short := *s.loading, s.arrived, len(messages) < s.loading.Limit
	s.loading, s.arrived = nil, nil
	switch held := len(s.messages); {
	case held > 0 && page.Before == s.messages[0].Cursor:
		s.messages, s.atStart = append(messages, s.messages...), short
	case page.Before != "": // the window has moved on since it was asked for
	case held > 0 && page.After == s.messages[held-1].Cursor:
		s.messages, s.atEnd = append(s.messages, messages...), short
	case page.After != "":
		s.messages, s.atStart, s.atEnd = messages, page.After == beforeAll, short
	default:
		s.messages, s.atStart, s.atEnd = messages, short, true
	}
	for _, message := range arrived {
		s.add(message)
	}
	s.trim()
}

// trim drops a page from the end of the window that is farther from the screen.
func (s *scrollback) trim() {
	if len(s.messages) <= windowSize {
		return
	}
	const keep = windowSize - pageSize
	if s.foot() >= len(s.messages)/2 {
		s.messages, s.atStart = slices.Delete(s.messages, 0, len(s.messages)-keep), false
	} else {
		s.messages, s.atEnd = slices.Delete(s.messages, keep, len(s.messages)), false
	}
}

func (s *scrollback) linesOf(at int, draw drawFunc) []string {
	if at == 0 {
		return draw(nil, s.messages[0])
	}
	return draw(&s.messages[at-1], s.messages[at])
}

// screen returns at most height lines, ending at the position.
func (s *scrollback) screen(height int, draw drawFunc) []string {
	var lines []string
	foot := s.foot()
	for at := foot; at >= 0 && len(lines) < height; at-- {
		own := s.linesOf(at, draw)
		if at == foot {
			own = own[:max(1, len(own)-s.hidden)]
		}
		lines = append(own, lines...)
	}
	return lines[max(0, len(lines)-height):]
}

// scroll moves up by that many lines, or down if it is negative. It stops with
// the window's first line at the top, or its last at the foot.
func (s *scrollback) scroll(up, height int, draw drawFunc) {
	if len(s.messages) == 0 {
		return
	}
	s.move(up, draw)
	if lacking := height - len(s.screen(height, draw)); lacking > 0 {
		s.move(-lacking, draw)
	}
}

func (s *scrollback) move(up int, draw drawFunc) {
	at, hidden := s.foot(), s.hidden+up
	for hidden > 0 {
		own := len(s.linesOf(at, draw))
		if hidden < own || at == 0 {
			hidden = min(hidden, own-1)
			break
		}
		at, hidden = at-1, hidden-own
	}
	for hidden < 0 && at < len(s.messages)-1 {
		at++
		hidden += len(s.linesOf(at, draw))
	}
	s.anchor, s.hidden = s.messages[at].Cursor, max(0, hidden)
	if s.atEnd && at == len(s.messages)-1 && s.hidden == 0 {
		s.anchor = ""
	}
}
