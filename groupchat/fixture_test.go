package groupchat_test

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

// generous is a bound that only a fault reaches, on however starved a machine.
const generous = 90 * time.Second

// member is a running host of either kind.
type member struct {
	*chatapi.Client
	tb   testing.TB
	home string
	card string
	stop func()
}

func serve(tb testing.TB, name string) *member {
	return serveAt(tb, groupchat.Standalone{Home: filepath.Join(tb.TempDir(), name), Listen: "127.0.0.1:0"})
}

func serveAt(tb testing.TB, standalone groupchat.Standalone) *member {
	ctx, cancel := context.WithCancel(context.Background())
	cards, done := make(chan string, 1), make(chan error, 1)
	standalone.Ready = func(card string) { cards <- card }
	go func() { done <- groupchat.Serve(ctx, standalone) }()
	m := &member{Client: chatapi.NewClient(standalone.Home), tb: tb, home: standalone.Home}
	select {
	case m.card = <-cards:
	case err := <-done:
		tb.Fatal(err)
	}
	m.stop = sync.OnceFunc(func() { cancel(); require.NoError(tb, <-done) })
	tb.Cleanup(m.stop)
	return m
}

func eventually(tb testing.TB, check func(t *assert.CollectT)) {
	tb.Helper()
	require.EventuallyWithT(tb, check, generous, 10*time.Millisecond)
}

func (m *member) create() {
	_, err := m.Create(m.tb.Context(), "ops", "the operators")
	require.NoError(m.tb, err)
}

func (m *member) invite(guest *member, relay bool) {
	m.tb.Helper()
	_, err := m.Invite(m.tb.Context(), "ops", guest.card, relay)
	require.NoError(m.tb, err)
	eventually(m.tb, func(t *assert.CollectT) {
		group, err := guest.Accept(m.tb.Context(), "ops")
		require.NoError(t, err)
		require.Equal(t, chatapi.StateMember, group.State)
	})
}

func (m *member) send(text string) chatapi.Message {
	m.tb.Helper()
	message, err := m.Send(m.tb.Context(), "ops", text, false)
	require.NoError(m.tb, err)
	return message
}

func (m *member) awaitHistory(want ...string) {
	m.tb.Helper()
	eventually(m.tb, func(t *assert.CollectT) {
		messages, err := m.History(m.tb.Context(), "ops", chatapi.Page{})
		require.NoError(t, err)
		var texts []string
		for _, message := range messages {
			texts = append(texts, message.Text)
		}
		require.Equal(t, want, texts)
	})
}

func (m *member) awaitGroup(check func(chatapi.Group) bool) {
	m.tb.Helper()
	eventually(m.tb, func(t *assert.CollectT) {
		group, err := m.Group(m.tb.Context(), "ops")
		require.NoError(t, err)
		require.True(t, check(group), "%+v", group)
	})
}

func online(count int) func(chatapi.Group) bool {
	return func(g chatapi.Group) bool { return g.Online == count }
}
