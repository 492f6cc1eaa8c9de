package chat_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/chat"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

// Hosts are killed and frozen at random while everyone talks, newcomers are
// invited by different members at once, and the root removes two members.
func TestConvergence(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { converge(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func converge(t *testing.T, rng *rand.Rand) {
	const size, rounds, newcomers = 10, 12, 3
	ctx, fleet := t.Context(), newFleet(t, size, 3)
	hosts := slices.Clone(fleet.Hosts)
	root, removed := hosts[0], hosts[size-2:]
	for range newcomers {
		_, err := fleet.Add(ctx)
		require.NoError(t, err)
	}

	// A send that returned is on disk, so it must survive its author's crash.
	var acknowledged sync.Map
	var talkers sync.WaitGroup
	talking, hush := context.WithCancel(ctx)
	defer hush()
	for i, host := range hosts {
		talkers.Go(func() {
			for n := 0; talking.Err() == nil; n++ {
				text := fmt.Sprint("from ", i, " number ", n)
				if _, err := host.Send(talking, chat.Group, text, false); err == nil && !slices.Contains(removed, host) {
					acknowledged.Store(text, true)
				}
				time.Sleep(talkInterval)
			}
		})
	}

	for round := range rounds {
		order := rng.Perm(size)
		down, frozen := order[:1+rng.IntN(4)], hosts[order[size-1]]
		if round == 4 || round == 8 {
			_, err := root.Remove(ctx, chat.Group, removed[round/8].ID)
			require.NoError(t, err)
			for i, newcomer := range fleet.Hosts[size:] {
				if round == 4 {
					_, err = hosts[1+i].Invite(ctx, chat.Group, newcomer.Card, false)
				} else {
					err = chat.Wait(ctx, func() error {
						_, err := newcomer.Accept(ctx, chat.Group)
						return err
					})
				}
				require.NoError(t, err)
			}
		}
		require.NoError(t, frozen.Signal(syscall.SIGSTOP))
		for _, i := range down {
			hosts[i].Kill()
		}
		time.Sleep(time.Duration(rng.IntN(1500)) * time.Millisecond)
		for _, i := range down {
			require.NoError(t, hosts[i].Start(ctx))
		}
		require.NoError(t, frozen.Signal(syscall.SIGCONT))
	}
	hush()
	talkers.Wait()

	calm := time.Now()
	members := slices.Delete(fleet.Running(), size-2, size)
	require.NoError(t, chat.Wait(ctx, func() error {
		if group, err := root.Group(ctx, chat.Group); err != nil || group.Members != len(members) {
			return fmt.Errorf("the root's group is %+v (%w)", group, err)
		}
		return agree(ctx, members)
	}))
	took := time.Since(calm)

	history, err := root.Transcript(ctx)
	require.NoError(t, err)
	shown := map[string]int{}
	for _, message := range history {
		shown[message.Text]++
		require.Equal(t, 1, shown[message.Text], "%q stands twice", message.Text)
	}
	kept := 0
	for text := range acknowledged.Range {
		require.Contains(t, shown, text, "a message was lost")
		kept++
	}
	require.Greater(t, kept, size*rounds)
	t.Logf("%d members agree on %d messages, %s after the last fault", len(members), len(history), took)

	_, err = root.Send(ctx, chat.Group, "after the removals", false)
	require.NoError(t, err)
	require.NoError(t, chat.WaitMessages(ctx, members, len(history)+1))
	for _, host := range removed {
		messages, err := host.Transcript(ctx)
		require.NoError(t, err)
		require.False(t, slices.ContainsFunc(messages, func(m chatapi.Message) bool { return m.Text == "after the removals" }))
	}
}

// agree requires the same member list, and the same readable history in the same order.
func agree(ctx context.Context, members []*chat.Member) error {
	var first []string
	for i, member := range members {
		list, err := member.Members(ctx, chat.Group)
		if err != nil {
			return err
		}
		history, err := member.Transcript(ctx)
		if err != nil {
			return err
		}
		var view []string
		for _, m := range list {
			view = append(view, fmt.Sprint(m.ID, " ", m.Role))
		}
		for _, m := range history {
			if m.Unreadable {
				return fmt.Errorf("%s cannot read %s from %s", member.Name, m.ID, m.Author.Name)
			}
			view = append(view, fmt.Sprint(m.ID, " ", m.Text))
		}
		if i == 0 {
			first = view
		} else if !slices.Equal(first, view) {
			return fmt.Errorf("%s (%d rows) and %s (%d rows) differ", members[0].Name, len(first), member.Name, len(view))
		}
	}
	return nil
}
