package groupchat_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

func (m *member) fill(messages int) {
	for ; messages > 0; messages -= chatapi.MaxBatch {
		_, err := m.SendBatch(m.tb.Context(), "ops", numbered(min(messages, chatapi.MaxBatch)), false)
		require.NoError(m.tb, err)
	}
}

// BenchmarkCalls times each call through the socket, with a short history and a long one.
func BenchmarkCalls(b *testing.B) {
	for _, messages := range []int{100, 100_000} {
		ctx, ann := b.Context(), serve(b, "ann")
		ann.create()
		require.NoError(b, failure(ann.Ask(ctx, "ops", chatapi.Question{Text: "ready?"})))
		ann.fill(messages)
		for _, call := range []struct {
			name string
			run  func() error
		}{
			{"history", func() error { return failure(ann.History(ctx, "ops", chatapi.Page{})) }},
			{"rollcall", func() error { return failure(ann.RollCall(ctx, "ops", "")) }},
			{"status", func() error { return failure(ann.Status(ctx)) }},
			{"send", func() error { return failure(ann.Send(ctx, "ops", "hello", false)) }},
			{"restart", func() error {
				ann.stop()
				ann = serveAt(b, groupchat.Standalone{Home: ann.home})
				return failure(ann.Group(ctx, "ops"))
			}},
		} {
			b.Run(fmt.Sprintf("%s/%d", call.name, messages), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					require.NoError(b, call.run())
				}
			})
		}
	}
}

// BenchmarkCatchUp times a newcomer's fetching of 10,000 messages over loopback.
func BenchmarkCatchUp(b *testing.B) {
	const messages = 10_000
	ann := serve(b, "ann")
	ann.create()
	ann.fill(messages)
	b.ReportAllocs()
	for b.Loop() {
		bob := serve(b, "bob")
		ann.invite(bob, false)
		bob.awaitGroup(func(g chatapi.Group) bool { return g.Messages == messages })
		bob.stop()
	}
}
