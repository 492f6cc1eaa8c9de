package groupchat_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
