package groupchat_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/bloomhop/bloomhop/groupchat"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

func TestStandaloneHostsChatThroughARestartAndARemoval(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	ann, bob, cat := serve(t, "ann"), serve(t, "bob"), serve(t, "cat")
	ann.create()
	ann.send("before anyone came")
	ann.invite(bob, false)
	bob.invite(cat, false)
	cat.awaitHistory("before anyone came")
	sent := cat.send("héllo 世界")
	ann.awaitHistory("before anyone came", "héllo 世界")
	eventually(t, func(t *assert.CollectT) {
		receipts, err := cat.Receipts(ctx, "ops", "")
		require.NoError(t, err)
		require.Equal(t, sent.ID, receipts.Message.ID)
		require.Len(t, receipts.Received, 2)
	})

	bob.stop()
	_, err := bob.Status(ctx)
	require.ErrorIs(t, err, chatapi.ErrNoHost)
	ann.send("bob is away")
	cat.awaitHistory("before anyone came", "héllo 世界", "bob is away")
	eventually(t, func(t *assert.CollectT) {
		members, err := cat.Members(ctx, "ops")
		require.NoError(t, err)
		require.False(t, members[1].Online)
		require.Equal(t, members[0].ID, members[2].Parent)
		require.True(t, members[2].Fallback)
	})

	bob = serveAt(t, groupchat.Standalone{Home: bob.home, Listen: "127.0.0.1:0"})
	bob.awaitHistory("before anyone came", "héllo 世界", "bob is away")
	_, err = cat.Remove(ctx, "ops", "bob")
	require.ErrorContains(t, err, "only a leader")
	_, err = bob.Remove(ctx, "ops", "ann")
	require.ErrorContains(t, err, "ranks before")
	_, err = ann.Remove(ctx, "ops", "bob")
	require.NoError(t, err)
	ann.send("bob is out")
	cat.awaitHistory("before anyone came", "héllo 世界", "bob is away", "bob is out")
	bob.awaitGroup(func(g chatapi.Group) bool { return g.State == chatapi.StateRemoved })
	bob.awaitHistory("before anyone came", "héllo 世界", "bob is away")

	_, err = cat.Leave(ctx, "ops")
	require.NoError(t, err)
	ann.awaitGroup(func(g chatapi.Group) bool { return g.Members == 1 })
	ann.invite(bob, false)
	bob.awaitHistory("before anyone came", "héllo 世界", "bob is away", "bob is out")
}

func TestWatchAndPagesShowTheSameHistory(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	ann, bob := serve(t, "ann"), serve(t, "bob")
	ann.create()
	ann.invite(bob, false)
	events, err := bob.Watch(ctx)
	require.NoError(t, err)
	sent, err := ann.SendBatch(ctx, "ops", numbered(120), false)
	require.NoError(t, err)
	var watched []chatapi.Message
	for event := range events {
		if event.Kind == chatapi.EventMessage {
			if watched = append(watched, *event.Message); len(watched) == len(sent) {
				break
			}
		}
	}

	var paged []chatapi.Message
	for page := (chatapi.Page{}); ; page.Before = paged[0].Cursor {
		messages, err := bob.History(ctx, "ops", page)
		require.NoError(t, err)
		if len(messages) == 0 {
			break
		}
		paged = append(messages, paged...)
	}
	require.Equal(t, watched, paged)
	after, err := ann.History(ctx, "ops", chatapi.Page{After: paged[9].Cursor, Limit: 5})
	require.NoError(t, err)
	require.Equal(t, sent[10:15], after)

	bob.stop()
	for range events { // the stream ends with its host
	}
}

func numbered(count int) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf("%-100d", i)
	}
	return texts
}

func TestWebhookPostsUrgentMessagesWithoutTheirText(t *testing.T) {
	t.Parallel()
	posts := map[string]chan string{"/quiet": make(chan string, 9), "/loud": make(chan string, 9)}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts[r.URL.Path] <- string(body)
	}))
	defer server.Close()
	ann := serve(t, "ann")
	ann.create()
	for path := range posts {
		config := groupchat.Config{WebhookURL: server.URL + path, WebhookText: path == "/loud"}
		ann.invite(serveAt(t, groupchat.Standalone{Home: t.TempDir(), Listen: "127.0.0.1:0", Config: config}), false)
	}
	ann.send("not urgent")
	urgent, err := ann.Send(t.Context(), "ops", `halt "now"`, true)
	require.NoError(t, err)
	quiet, loud := <-posts["/quiet"], <-posts["/loud"]
	require.Contains(t, quiet, urgent.ID)
	require.NotContains(t, quiet, "halt")
	require.Contains(t, loud, `"message":"halt \"now\""`)
}

func TestBadCallsNameTheirCauseAndChangeNothing(t *testing.T) {
	t.Parallel()
	ctx, ann := t.Context(), serve(t, "ann")
	ann.create()
	for want, err := range map[string]error{
		"already in a group":  failure(ann.Create(ctx, "ops", "")),
		"one line":            failure(ann.Create(ctx, "a\x1b[2Jb", "")),
		`this host has ["ops`: failure(ann.Send(ctx, "opz", "hello", false)),
		"empty":               failure(ann.SendBatch(ctx, "ops", []string{"fine", " \n"}, false)),
		"limit is 16384":      failure(ann.Send(ctx, "ops", strings.Repeat("x", chatapi.MaxText+1), false)),
		"not UTF-8":           failure(ann.Send(ctx, "ops", "caf\xe9", false)),
		"cut short":           failure(ann.Invite(ctx, "ops", ann.card[:50], false)),
		"already a member":    failure(ann.Invite(ctx, "ops", ann.card, false)),
		"use leave":           failure(ann.Remove(ctx, "ops", "ann")),
		"no member":           failure(ann.Remove(ctx, "ops", "bob")),
		"no validator":        failure(ann.Vouch(ctx, "ops", "ann", "nobody")),
		"no roll call":        failure(ann.Answer(ctx, "ops", "", true, "")),
		"no message":          failure(ann.Receipts(ctx, "ops", "1-1")),
		"not a cursor":        failure(ann.History(ctx, "ops", chatapi.Page{Before: "x"})),
	} {
		require.ErrorContains(t, err, want)
	}
	ann.awaitHistory()
}

func failure[T any](_ T, err error) error { return err }

func TestWrongSettingsAreNamed(t *testing.T) {
	t.Parallel()
	require.NoError(t, groupchat.DefaultConfig().Validate())
	hidden := serveAt(t, groupchat.Standalone{Home: t.TempDir()})
	for want, config := range map[string]groupchat.Config{
		"chat.name":              {Name: strings.Repeat("n", 65)},
		`chat.advertise: "host"`: {Advertise: "host"},
		`chat.advertise: "0.0.0`: {Advertise: "0.0.0.0:26656"},
		"not a contact card":     {Peers: []string{"127.0.0.1:26680"}},
		"no address to dial":     {Peers: []string{hidden.card}},
		"chat.webhook_url":       {WebhookURL: "example.org/hook"},
	} {
		require.ErrorContains(t, config.Validate(), want)
	}
}

func TestHostWithNoPrivateAddressDialsNone(t *testing.T) {
	t.Parallel()
	hidden, bob := serveAt(t, groupchat.Standalone{Home: t.TempDir()}), serve(t, "bob")
	hidden.create()
	_, err := hidden.Invite(t.Context(), "ops", bob.card, false)
	require.NoError(t, err)
	eventually(t, func(c *assert.CollectT) {
		status, err := hidden.Status(t.Context())
		require.NoError(c, err)
		require.Contains(c, strings.Join(status.Warnings, "\n"), "will not dial the private address")
		require.Zero(c, status.Peers)
	})
}

func TestFilesAreOwnerOnlyAndHoldNoPlainText(t *testing.T) {
	t.Parallel()
	ann := serve(t, "ann")
	ann.create()
	ann.send("the secret plan")
	require.NoError(t, filepath.Walk(filepath.Join(ann.home, "chat"), func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, path)
		if info.Mode().IsRegular() {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			require.False(t, bytes.Contains(content, []byte("secret plan")), path)
		}
		return nil
	}))
}

// It is not parallel, so that no other test's goroutines are running.
func TestServeLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	ann, bob := serve(t, "ann"), serve(t, "bob")
	ann.create()
	ann.invite(bob, false)
	ann.stop()
	bob.stop()
}
