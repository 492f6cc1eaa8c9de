package chatui

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

const patience = 2 * time.Minute

type host struct {
	*chatapi.Client
	name, home, card string
	stop             func()
}

func newHost(t *testing.T, name string) *host {
	h := &host{name: name, home: t.TempDir()}
	h.Client = chatapi.NewClient(h.home)
	h.start(t)
	return h
}

func (h *host) start(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- groupchat.Serve(ctx, groupchat.Standalone{
			Home: h.home, Listen: "127.0.0.1:0", Config: groupchat.Config{Name: h.name}, Ready: func(card string) { ready <- card },
		})
	}()
	select {
	case h.card = <-ready:
	case err := <-ended:
		require.FailNow(t, "the host did not start", "%v", err)
	}
	h.stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-ended)
	})
	t.Cleanup(func() {
		cancel()
		h.stop()
	})
}

// window runs a model as Bubble Tea does, with the test in place of a terminal.
type window struct {
	*model
	t     *testing.T
	inbox chan tea.Msg
	bell  bytes.Buffer
}

func openWindow(t *testing.T, h *host) *window {
	w := &window{t: t, inbox: make(chan tea.Msg)}
	var err error
	w.model, err = newModel(t.Context(), h.Client, "", &w.bell)
	require.NoError(t, err)
	w.handle(tea.WindowSizeMsg{Width: 100, Height: 30})
	w.launch(w.Init())
	return w
}

func (w *window) launch(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	go func() {
		select {
		case w.inbox <- cmd():
		case <-w.ctx.Done():
		}
	}()
}

func (w *window) handle(msg tea.Msg) {
	if batch, ok := msg.(tea.BatchMsg); ok {
		for _, cmd := range batch {
			w.launch(cmd)
		}
		return
	}
	_, cmd := w.Update(msg)
	w.launch(cmd)
}

func (w *window) key(key tea.KeyType) { w.handle(tea.KeyMsg{Type: key}) }

func (w *window) enter(text string) {
	w.handle(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
	w.key(tea.KeyEnter)
}

func (w *window) see(pattern string) {
	w.t.Helper()
	want, timeout := regexp.MustCompile(pattern), time.After(patience)
	for !want.MatchString(w.View()) {
		select {
		case msg := <-w.inbox:
			w.handle(msg)
		case <-timeout:
			require.FailNow(w.t, "not on screen", "%s\n%s", pattern, w.View())
		}
	}
}

func TestAConversation(t *testing.T) {
	ctx := t.Context()
	alice, bob := newHost(t, "alice"), newHost(t, "bob")
	w := openWindow(t, bob)
	w.see("You are in no group yet")

	_, err := alice.Create(ctx, "ops", "")
	require.NoError(t, err)
	_, err = alice.Invite(ctx, "ops", bob.card, false)
	require.NoError(t, err)
	w.see(`Invites \(1\)`)
	w.enter("/accept")
	w.see(`(?s)2/2 online in ops.*● +alice`)

	for _, line := range []string{"one", "two\n三 lines", "//etc/hosts"} {
		w.enter(line)
	}
	w.see(`bob\n(?s:.*)│ one\n(?s:.*)│ two\n.*│ 三 lines\n(?s:.*)│ /etc/hosts\n`)
	require.Empty(t, w.bell.String())

	_, err = alice.Ask(ctx, "ops", chatapi.Question{Text: "ready?", Height: 12})
	require.NoError(t, err)
	w.see(`(?s)Roll call: ready\? \(height 12\).*0 ready.*waits for you`)
	w.enter("/no disk is full")
	w.see(`0 ready, 1 not ready`)
	_, err = alice.Answer(ctx, "ops", "", true, "")
	require.NoError(t, err)
	w.key(tea.KeyTab)
	w.see(`(?s)1 ready, 1 not ready.*NOT READY \S+ bob: disk is full`)
	require.Equal(t, "\a", w.bell.String())

	w.enter("/create side")
	w.see(`1/1 online in side`)
	_, err = alice.Send(ctx, "ops", "look here", true)
	require.NoError(t, err)
	w.see(`! \(1\) ops`)
	w.key(tea.KeyCtrlN)
	w.see(`URGENT \S+ alice\n.*│ look here`)
}

func TestNothingTypedIsLost(t *testing.T) {
	alice := newHost(t, "alice")
	w := openWindow(t, alice)
	w.enter("/create ops")
	w.see("No messages yet")

	w.enter("/urgnet halt")
	w.see(`(?s)there is no /urgnet.*> /urgnet halt`)
	w.key(tea.KeyCtrlU)

	alice.stop()
	w.see("The chat host has stopped")
	w.enter("still there?")
	w.see(`> still there\?`)
	alice.start(t)
	w.see("no chat host is running")
	w.key(tea.KeyEnter)
	w.see(`│ still there\?`)
}

func filledModel(messages int) *model {
	text := "\x1b[2J\u009b升级已完成 👩\u200d👩\u200d👧 جاهز " + strings.Repeat("long ", 30) + "\nnext"
	person := chatapi.Person{ID: "0123456789", Name: text, Tie: chatapi.Tie{Kind: chatapi.TieChain, Power: 1}}
	m := &model{input: newInput(), history: &scrollback{atEnd: true}, groupID: "g", connected: true, flash: text}
	m.status = chatapi.Status{TotalPower: 3, Groups: []chatapi.Group{{ID: "g", Name: text, Notice: text, Description: text}}, Warnings: []string{text}}
	m.invitations = []chatapi.Invitation{{Group: text, From: person, Description: text}}
	m.rollCall = &chatapi.RollCall{Asked: chatapi.Message{Text: text, Author: person, Time: time.Now()}, Total: 3, Needed: 3}
	for n := range messages {
		m.members = append(m.members[:min(n, 200)], chatapi.Member{Person: person, Online: true})
		m.history.add(chatapi.Message{Cursor: fmt.Sprintf("%09d", n), Author: person, Text: text})
	}
	return m
}

func TestEveryViewFitsEveryWindow(t *testing.T) {
	m := filledModel(40)
	for _, typed := range []string{"", strings.Repeat("宽\n", 9)} {
		m.input.SetValue(typed)
		for _, size := range [][2]int{{1, 1}, {20, 8}, {21, 16}, {40, 12}, {79, 24}, {80, 16}, {200, 60}} {
			m.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
			for m.tab = range tabCount {
				rows := strings.Split(m.View(), "\n")
				require.Len(t, rows, size[1], "%v, tab %d", size, m.tab)
				for _, row := range rows {
					require.LessOrEqual(t, ansi.StringWidth(row), size[0])
					require.False(t, strings.ContainsFunc(row, unicode.IsControl), "%q", row)
				}
			}
			m.tab = chatTab
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	m := filledModel(100_000)
	m.Update(tea.WindowSizeMsg{Width: 200, Height: 60})
	b.ReportAllocs()
	for b.Loop() {
		m.View()
	}
}
