package chat_test

import (
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/chat"
)

func TestCopiesInASteadyTree(t *testing.T) {
	const size = 20
	members := newFleet(t, size, 3).Running()
	c := listen(t, members)
	copiesBefore, freshBefore, err := chat.Copies(t.Context(), members)
	require.NoError(t, err)

	delivery := c.talk(chat.AllBut(size), 300)
	time.Sleep(2 * time.Second) // for late duplicates

	copies, fresh, err := chat.Copies(t.Context(), members)
	require.NoError(t, err)
	require.EqualValues(t, len(delivery.Latencies), fresh-freshBefore, "the hosts' counters disagree with what they showed")
	each := float64(copies-copiesBefore) / float64(len(delivery.Latencies))
	t.Logf("%.3f copies a message a member; median latency %s", each, delivery.Quantile(0.5))
	require.LessOrEqual(t, each, 1.1)
}

func TestDeliveryResumes(t *testing.T) {
	kill := func(host *chat.Host) error {
		host.Kill()
		return nil
	}
	freeze := func(host *chat.Host) error { return host.Signal(syscall.SIGSTOP) }
	const size = 13 // a root, three leaders, and three members below each
	for _, test := range []struct {
		name    string
		fault   func(*chat.Host) error
		victims []int
		within  time.Duration
	}{
		{"a parent crashes", kill, []int{1}, time.Second},
		{"the root crashes", kill, []int{0}, time.Second},
		{"the root and all leaders crash", kill, []int{0, 1, 2, 3}, time.Second},
		{"a parent goes silent", freeze, []int{1}, 4 * time.Second},
		{"the root goes silent", freeze, []int{0}, 4 * time.Second},
		{"the root and all leaders go silent", freeze, []int{0, 1, 2, 3}, 4 * time.Second},
	} {
		t.Run(test.name, func(t *testing.T) {
			fleet := newFleet(t, size, 3)
			members := fleet.Running()
			c := listen(t, members)
			c.talk(chat.AllBut(size), size)
			require.Equal(t, members[1].ID, memberOf(t, members[4], members[4]).Parent, "the victim must be a parent")

			for _, victim := range test.victims {
				require.NoError(t, test.fault(fleet.Hosts[victim]))
			}
			wait := c.talk(chat.AllBut(size, test.victims...), 40).Quantile(1)
			t.Logf("the longest wait for a message was %s", wait)
			require.Less(t, wait, test.within)
		})
	}
}

func TestCatchUp(t *testing.T) {
	const missed = 10_000
	fleet := newFleet(t, 5, 2)
	absent := fleet.Hosts[4]
	absent.Kill()
	require.NoError(t, chat.Fill(t.Context(), fleet.Running(), 0, missed))
	require.NoError(t, chat.WaitMessages(t.Context(), fleet.Running(), missed))

	start := time.Now()
	require.NoError(t, absent.Start(t.Context()))
	require.NoError(t, chat.WaitMessages(t.Context(), []*chat.Member{absent.Member}, missed))
	took := time.Since(start)
	t.Logf("from its start, it took %s to catch up on %d messages", took, missed)
	require.Less(t, took, 5*time.Second)
	require.NoError(t, agree(t.Context(), fleet.Running()))
}

func TestHistoryStaysInstant(t *testing.T) {
	const size = 100_000
	fleet := newFleet(t, 3, 2)
	require.NoError(t, chat.Fill(t.Context(), fleet.Running(), 0, size))
	require.NoError(t, chat.WaitMessages(t.Context(), fleet.Running(), size))
	host := fleet.Hosts[0]
	host.Kill() // so that no cache answers
	require.NoError(t, host.Start(t.Context()))

	start := time.Now()
	output, err := exec.CommandContext(t.Context(), binary(t), "chat", "history", chat.Group, "--home", host.Home).Output()
	took := time.Since(start)
	require.NoError(t, err)
	require.Greater(t, len(output), 50*chat.TextSize)
	t.Logf("`history` took %s at %d messages, the start of its process included", took, size)
	require.Less(t, took, 200*time.Millisecond)
}
