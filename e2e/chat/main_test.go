package chat_test

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/chat"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

const (
	talkInterval = 50 * time.Millisecond
	quiet        = 20 * time.Second
)

var binaryFlag = flag.String("bloomhop", "", "the node binary; `make e2e-chat` passes it")

func binary(t *testing.T) string {
	t.Helper()
	if *binaryFlag == "" {
		t.Skip("runs real processes for minutes: use `make e2e-chat`")
	}
	return *binaryFlag
}

// newFleet returns a group of hosts in which host i was invited by (i-1)/fanout.
func newFleet(t *testing.T, size, fanout int) *chat.Fleet {
	t.Helper()
	fleet, err := chat.NewFleet(binary(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, fleet.Close()) })
	require.NoError(t, fleet.Grow(t.Context(), size, fanout))
	return fleet
}

// conversation times messages among members, which it knows by their index.
type conversation struct {
	chat.Recorder
	t       *testing.T
	members []*chat.Member
}

func listen(t *testing.T, members []*chat.Member) *conversation {
	t.Helper()
	c := &conversation{t: t, members: members}
	for i, member := range members {
		require.NoError(t, c.Follow(t.Context(), i, member))
	}
	return c
}

// talk has those members talk, and requires that each gets all that the others said.
func (c *conversation) talk(among []int, count int) chat.Delivery {
	c.t.Helper()
	first := c.Sent()
	require.NoError(c.t, c.Talk(c.t.Context(), among, count, talkInterval, func(author int, text string) error {
		_, err := c.members[author].Send(c.t.Context(), chat.Group, text, false)
		return err
	}))
	delivery := c.Settle(c.t.Context(), first, among, quiet)
	require.Zero(c.t, delivery.Missing, "messages did not arrive")
	return delivery
}

func memberOf(t *testing.T, viewer, member *chat.Member) chatapi.Member {
	t.Helper()
	members, err := viewer.Members(t.Context(), chat.Group)
	require.NoError(t, err)
	for _, m := range members {
		if m.ID == member.ID {
			return m
		}
	}
	require.Failf(t, "not a member", "%s does not list %s", viewer.Name, member.Name)
	return chatapi.Member{}
}
