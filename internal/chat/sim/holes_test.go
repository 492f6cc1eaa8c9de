package sim_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	"github.com/bloomhop/bloomhop/internal/chat/sim"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// These tests are of what a plain tree of invitations gets wrong.

func TestMembersTalkWithTheRootAndAllLeadersDown(t *testing.T) {
	f := newFamily(t)
	cousin := admit(t, f.World, f.senior, f.Add(sim.Standalone), false)
	for _, h := range []*sim.Host{f.root, f.senior, f.junior, f.child} {
		h.Kill()
	}
	send(t, cousin, "anyone?")
	awaitHistory(t, f.World, 2*time.Second, []*sim.Host{f.grandchild, f.last}, "anyone?")
}

func TestPartitionsMergeIntoOneTreeAndOneOrder(t *testing.T) {
	f := newFamily(t)
	f.Partition(1, f.senior, f.last)
	f.Run(2 * time.Minute)
	send(t, f.last, "one")
	f.Run(time.Second)
	send(t, f.root, "two")
	f.Run(time.Second)
	require.Equal(t, []string{"one"}, f.senior.History())
	f.Heal()
	awaitHistory(t, f.World, 20*time.Second, f.Hosts, "one", "two")
	settle(t, f.World)
}

// In a line, members with no earlier neighbour act as roots, and only bridges can join them.
func TestAnyChainOfMembersCarriesTheChat(t *testing.T) {
	w := newWorld(t, 1)
	root := w.Add(sim.Node)
	root.Create()
	for i := range 8 {
		h := w.Add(sim.Node)
		w.Wire(w.Hosts[i], h)
		admit(t, w, root, h, false)
	}
	root.Kill()
	settle(t, w)
	require.Greater(t, len(where(w.Hosts[1:], func(h *sim.Host) bool { return parentOf(h) == "" })), 1)
	send(t, w.Hosts[8], "from the far end")
	awaitHistory(t, w, time.Second, w.Hosts[1:], "from the far end")
}

func TestHiddenValidatorIsALeafOnRelaysThatReadNothing(t *testing.T) {
	w := newWorld(t, 1)
	validator, other := w.Add(sim.Node), w.Add(sim.Node)
	sentries := []*sim.Host{w.Add(sim.Node), w.Add(sim.Node)}
	w.Wire(sentries[0], sentries[1])
	watchParts(t, w, func(_, _ *sim.Host, part *pb.Part) bool {
		data, err := part.Marshal()
		require.NoError(t, err)
		require.NotContains(t, string(data), "secret")
		require.NotContains(t, string(data), ".test:")
		return true
	})
	validator.Create()
	for _, sentry := range sentries {
		w.Wire(validator, sentry)
		w.Wire(other, sentry)
		admit(t, w, validator, sentry, true)
	}
	admit(t, w, validator, other, false)
	require.NoError(t, validator.Try(func(g *core.Group) error { return g.SetNotice("secret notice") }))
	send(t, validator, "secret")
	settle(t, w)
	require.Equal(t, 1, validator.Group().Edges(), "the root is a leaf")
	awaitHistory(t, w, 0, sentries, "?")
	require.Empty(t, sentries[0].Group().Notice())
	require.Equal(t, "secret notice", other.Group().Notice())

	where(sentries, func(h *sim.Host) bool { return h.Name == parentOf(validator) })[0].Kill()
	send(t, other, "secret too")
	awaitHistory(t, w, time.Second, []*sim.Host{validator}, "secret", "secret too")
}

func TestReplayAfterTheIDExpiredIsNeitherShownNorForwarded(t *testing.T) {
	f := newFamily(t)
	var recorded []byte
	f.Tamper = func(from, to *sim.Host, frame []byte) []byte {
		if from == f.junior && to == f.child && len(frame) > 100 && recorded == nil {
			recorded = frame
		}
		return frame
	}
	send(t, f.junior, "once")
	f.Run(time.Second)
	require.NotZero(t, f.child.Core.KnownIDs())
	f.Run(core.IDLifetime + time.Second)
	require.Zero(t, f.child.Core.KnownIDs())

	f.child.OnEvent = func(event core.Event) { require.NotEqual(t, core.MessageArrived, event.Kind) }
	f.Tamper = func(from, to *sim.Host, frame []byte) []byte {
		if from == f.junior && to == f.child {
			return slices.Concat(frame, recorded)
		}
		return frame
	}
	f.Run(10 * time.Second)
	require.Greater(t, f.child.Core.Counters.Copies, uint64(3), "the replays came")
	require.Equal(t, uint64(1), f.grandchild.Core.Counters.Copies)
	awaitHistory(t, f.World, 0, f.Hosts, "once")
}

func TestParentThatWithholdsIsWorkedAround(t *testing.T) {
	f := newFamily(t)
	watchParts(t, f.World, func(from, _ *sim.Host, part *pb.Part) bool { return from != f.child || part.GetRun() == nil })
	send(t, f.root, "down")
	f.Run(time.Millisecond)
	send(t, f.last, "up")
	f.Run(time.Second)
	require.Equal(t, []string{"up"}, f.last.History())
	awaitHistory(t, f.World, 20*time.Second, f.Hosts, "down", "up")
	require.Equal(t, f.child.Name, parentOf(f.grandchild), "the parent kept answering heartbeats")
}

func TestForgeryCostsItsSenderTheLink(t *testing.T) {
	f := newFamily(t)
	watchParts(t, f.World, func(from, _ *sim.Host, part *pb.Part) bool {
		if from == f.child && carriesMessages(part) {
			body := part.GetRun().Entries[0].Body
			body[len(body)-1] ^= 1
		}
		return true
	})
	send(t, f.root, "genuine")
	f.Run(time.Second)
	require.NotEmpty(t, f.Rejections)
	require.ErrorContains(t, f.Rejections[0], "forged")
	awaitHistory(t, f.World, 20*time.Second, f.Hosts, "genuine")
}

func TestRemovedMemberIsRefusedAndReadsNothingNew(t *testing.T) {
	f := newFamily(t)
	send(t, f.child, "before")
	puppet := f.Add(sim.Standalone)
	require.NoError(t, f.child.Invite(puppet, false))
	f.Run(time.Second)
	f.child.Kill()
	require.ErrorContains(t, remove(f.junior, f.senior), "ranks before")
	require.ErrorContains(t, remove(f.grandchild, f.last), "only a leader")
	require.NoError(t, remove(f.senior, f.child))
	f.Run(2 * time.Second)
	after := send(t, f.last, "after")
	newcomer := admit(t, f.World, f.senior, f.Add(sim.Standalone), false)

	// It comes back unaware, and asks to be a child.
	f.child.Start()
	send(t, f.child, "too late")
	require.True(t, puppet.Answer(true))
	f.Run(time.Minute)
	for _, h := range []*sim.Host{f.child, puppet} {
		require.Equal(t, roster.Removed, h.Group().Standing())
		_, readable := h.Read(after)
		require.False(t, readable)
		require.Zero(t, h.Core.Counters.Copies)
		require.Empty(t, h.Group().Roster().SeatsOf(newcomer.Identity.Key))
	}
	awaitHistory(t, f.World, 0, where(f.Hosts, isReader), "before", "after")
	require.ErrorContains(t, f.last.Invite(f.child, false), "ask a leader")
}

func TestRemovalUndoesWhatItsTargetDidMeanwhile(t *testing.T) {
	f := newFamily(t)
	guest := f.Add(sim.Standalone)
	f.Partition(1, f.junior, f.child, guest)
	f.Run(5 * time.Second)
	require.NoError(t, remove(f.senior, f.junior))
	admit(t, f.World, f.junior, guest, false)
	send(t, guest, "void")
	require.NoError(t, remove(f.junior, f.child))
	f.Run(time.Second)
	require.False(t, f.child.Member())

	f.Heal()
	await(t, f.World, 2*time.Minute, "the lists agree", func() bool { return f.child.Member() && !guest.Member() && !f.junior.Member() })
	send(t, f.child, "still here")
	awaitHistory(t, f.World, 10*time.Second, where(f.Hosts, isReader), "still here")
	require.Len(t, memberList(f.root), 5)
	require.Equal(t, memberList(f.root), memberList(f.child))
}

func TestWrongClocksRejectNothingAndKeepRepliesInOrder(t *testing.T) {
	f := newFamily(t)
	const decades = 90 * 365 * 24 * time.Hour
	for h, skew := range map[*sim.Host]time.Duration{f.senior: decades, f.last: -decades} {
		h.Skew = skew
	}
	for _, h := range []*sim.Host{f.senior, f.last} {
		h.Kill()
		h.Start()
	}
	settle(t, f.World)
	for _, h := range []*sim.Host{f.senior, f.last, f.root} {
		send(t, h, h.Name)
		f.Run(time.Second)
	}
	awaitHistory(t, f.World, 0, f.Hosts, f.senior.Name, f.last.Name, f.root.Name)
}

func TestHostRestoredFromABackupFetchesItsOwnLog(t *testing.T) {
	f := newFamily(t)
	backup := f.last.Disk.Clone()
	send(t, f.last, "one")
	f.Run(time.Second)
	f.last.Kill()
	f.last.Disk = backup
	f.last.Start()
	f.Run(time.Second)
	send(t, f.last, "two")
	awaitHistory(t, f.World, time.Second, f.Hosts, "one", "two")
}

func TestForkIsReportedAndRemovalSettlesIt(t *testing.T) {
	f := newFamily(t)
	backup := f.child.Disk.Clone()
	f.Partition(1, f.grandchild, f.last)
	send(t, f.child, "yes")
	f.Run(5 * time.Second)
	f.child.Kill()
	f.child.Disk = backup
	f.Partition(1, f.child)
	f.child.Start()
	send(t, f.child, "no")
	send(t, f.child, "never")
	awaitHistory(t, f.World, 20*time.Second, []*sim.Host{f.last}, "no", "never")
	f.Heal()
	await(t, f.World, time.Minute, "the fork is seen", func() bool { return len(f.junior.Group().Forked()) == 1 })
	require.NoError(t, remove(f.root, f.child))
	f.Run(time.Second)
	awaitHistory(t, f.World, time.Minute, where(f.Hosts, isReader), "yes")
	require.Empty(t, f.Rejections, "those who relayed it are not blamed")
}

func TestRetentionIsByAuthorAndALatecomerAgrees(t *testing.T) {
	w := newWorld(t, 1)
	w.Retention = 20_000
	quiet := w.Add(sim.Standalone)
	quiet.Create()
	loud, absent := admit(t, w, quiet, w.Add(sim.Standalone), false), admit(t, w, quiet, w.Add(sim.Standalone), false)
	send(t, quiet, "keep me")
	w.Run(time.Second)
	send(t, loud, "soon gone")
	w.Run(time.Second)
	absent.Kill()
	for i := range 100 {
		send(t, loud, fmt.Sprint(i, strings.Repeat(".", 900)))
	}
	w.Run(time.Second)
	kept := quiet.History()
	require.InDelta(t, 21, len(kept), 1)
	require.Equal(t, "keep me", kept[0])

	// Skipping ahead needs the author's own proof.
	watchParts(t, w, func(_, _ *sim.Host, part *pb.Part) bool {
		if run := part.GetRun(); run.GetWitness() != nil {
			run.Witness.Anchor.Bytes++
		}
		return true
	})
	absent.Start()
	w.Run(5 * time.Second)
	require.Equal(t, []string{"keep me", "soon gone"}, absent.History())
	w.Tamper = nil
	awaitHistory(t, w, 10*time.Second, w.Hosts, kept...)
	absent.Kill()
	absent.Start()
	awaitHistory(t, w, 10*time.Second, w.Hosts, kept...)
	require.Equal(t, len(kept), absent.Group().Messages())
}

func TestStrangerLearnsNothingFromALink(t *testing.T) {
	f := newFamily(t)
	stranger := f.Add(sim.Node)
	watchParts(t, f.World, func(from, to *sim.Host, part *pb.Part) bool {
		if to == stranger {
			data, err := part.Marshal()
			require.NoError(t, err)
			require.NotNil(t, part.GetHello())
			require.False(t, bytes.Contains(data, from.Identity.Key[:]))
		}
		return true
	})
	f.Wire(stranger, f.root)
	send(t, f.root, "hello")
	f.Run(time.Minute)
	require.Equal(t, 1, stranger.Core.Links())
}
