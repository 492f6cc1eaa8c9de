package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	"github.com/bloomhop/bloomhop/internal/chat/sim"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// These tests take the protocol a step at a time.

// family is a root, two leaders, and a line of three below the first leader.
type family struct {
	*sim.World
	root, senior, junior, child, grandchild, last *sim.Host
}

func newFamily(t *testing.T) family {
	f := family{World: newWorld(t, 1)}
	join := func(inviter *sim.Host) *sim.Host { return admit(t, f.World, inviter, f.Add(sim.Standalone), false) }
	f.root = f.Add(sim.Standalone)
	f.root.Create()
	f.senior, f.junior = join(f.root), join(f.root)
	if f.junior.Group().Seat().Outranks(f.senior.Group().Seat()) {
		f.senior, f.junior = f.junior, f.senior
	}
	f.child = join(f.junior)
	f.grandchild = join(f.child)
	f.last = join(f.grandchild)
	settle(t, f.World)
	return f
}

func parentOf(h *sim.Host) string {
	if parent := h.Group().Parent(); parent != nil {
		return parent.Name
	}
	return ""
}

func awaitHistory(t *testing.T, w *sim.World, limit time.Duration, hosts []*sim.Host, want ...string) {
	t.Helper()
	w.RunUntil(limit, 50*time.Millisecond, func() bool {
		return !slices.ContainsFunc(hosts, func(h *sim.Host) bool { return !slices.Equal(h.History(), want) })
	})
	for _, h := range hosts {
		require.Equal(t, want, h.History(), h.Name)
	}
}

// watchParts calls see with each part that is sent, and drops those it says no to.
func watchParts(t *testing.T, w *sim.World, see func(from, to *sim.Host, part *pb.Part) bool) {
	w.Tamper = func(from, to *sim.Host, data []byte) []byte {
		var frame pb.Frame
		require.NoError(t, frame.Unmarshal(data))
		frame.Parts = slices.DeleteFunc(frame.Parts, func(part *pb.Part) bool { return !see(from, to, part) })
		data, err := frame.Marshal()
		require.NoError(t, err)
		return data
	}
}

func carriesMessages(part *pb.Part) bool { return part.GetRun() != nil && !part.GetRun().Control }

func TestCreateMakesARootAndAFreshID(t *testing.T) {
	h := newWorld(t, 1).Add(sim.Node)
	h.Create()
	h.Create()
	groups := h.Core.Groups()
	require.NotEqual(t, groups[0].ID(), groups[1].ID())
	require.Equal(t, "ops", groups[0].Roster().Charter.Name)
	require.Len(t, groups[0].Members(), 1)
	require.Nil(t, groups[0].Seat().Inviter)
	require.True(t, groups[0].Seat().Leader())
}

func TestInvitationMakesParentsAndLeadersAndIsAnnounced(t *testing.T) {
	f := newFamily(t)
	guest := f.Add(sim.Standalone)
	require.NoError(t, f.child.Invite(guest, false))
	await(t, f.World, time.Second, "the invitation comes", func() bool { return len(guest.Core.Offers()) == 1 })
	guest.Kill()
	guest.Start()
	charter := guest.Core.Offers()[0].Charter
	require.Equal(t, []string{f.root.Group().ID().String(), "ops", "the operators"}, []string{charter.ID.String(), charter.Name, charter.Description})
	require.Nil(t, f.root.Group().Roster().Member(guest.Identity.Key), "an invitation alone makes no member")

	guest.Answer(true)
	settle(t, f.World)
	require.Equal(t, f.child.Name, parentOf(guest))
	for _, h := range f.Hosts {
		var leaders []string
		for _, member := range h.Group().Members() {
			if member.Leader() {
				leaders = append(leaders, member.Name)
			}
		}
		require.Equal(t, []string{f.root.Name, f.senior.Name, f.junior.Name}, leaders)
		require.Equal(t, f.child.Name, h.Group().Roster().Member(guest.Identity.Key).Inviter.Name)
	}
}

func TestDeclinedInvitationIsClosedAndTeachesNothing(t *testing.T) {
	f := newFamily(t)
	secret := send(t, f.root, "secret")
	guest := f.Add(sim.Standalone)
	require.NoError(t, f.senior.Invite(guest, false))
	await(t, f.World, time.Second, "the invitation comes", func() bool { return guest.Answer(false) })
	f.Run(time.Minute)
	require.Empty(t, f.last.Group().Invitees())
	require.Empty(t, guest.Core.Offers())
	require.Equal(t, roster.Declined, guest.Group().Standing())
	require.Empty(t, guest.Messages())
	require.Empty(t, guest.Group().Roster().SeatsOf(f.last.Identity.Key))
	_, readable := guest.Read(secret)
	require.False(t, readable)

	admit(t, f.World, f.senior, guest, false)
	awaitHistory(t, f.World, 2*time.Second, []*sim.Host{guest}, "secret")
}

func TestParentIsTheNearestAncestorThenALeaderThenAnyEarlierMember(t *testing.T) {
	f := newFamily(t)
	cousin := admit(t, f.World, f.senior, f.Add(sim.Standalone), false)
	for _, next := range []*sim.Host{f.grandchild, f.child, f.junior, f.root, f.senior, cousin} {
		f.last.Kill()
		f.last.Start()
		settle(t, f.World)
		require.Equal(t, next.Name, parentOf(f.last))
		next.Kill()
	}
	f.Run(time.Second)
	require.Empty(t, parentOf(f.last), "alone, it acts as root")
	f.grandchild.Start()
	await(t, f.World, 20*time.Second, "it keeps probing", func() bool { return parentOf(f.last) == f.grandchild.Name })
}

func TestHeartbeatsComeEveryTAndSilenceDropsTheParent(t *testing.T) {
	f := newFamily(t)
	var asked []time.Duration
	answers := 0
	watchParts(t, f.World, func(from, to *sim.Host, part *pb.Part) bool {
		switch beat := part.GetHeartbeat(); {
		case from == f.last && to == f.grandchild && beat.GetAsk():
			asked = append(asked, f.Now)
		case from == f.grandchild && to == f.last && beat != nil:
			answers++
		}
		return true
	})
	f.Run(4 * core.HeartbeatEvery)
	require.Len(t, asked, 4)
	require.Equal(t, core.HeartbeatEvery, asked[2]-asked[1])
	require.InDelta(t, 4, answers, 1)
	require.Less(t, core.AnswerWithin, core.HeartbeatEvery)

	f.grandchild.Pause()
	f.Run(core.AnswerWithin / 2)
	require.Equal(t, f.grandchild.Name, parentOf(f.last))
	f.Run(core.HeartbeatEvery + core.AnswerWithin)
	require.Equal(t, f.child.Name, parentOf(f.last))
}

func TestGroupHearsWhoIsOnline(t *testing.T) {
	f := newFamily(t)
	seenOnline := func() bool { return f.senior.Group().Members()[5].Online }
	require.True(t, seenOnline())
	f.last.Kill()
	await(t, f.World, time.Second, "it goes offline", func() bool { return !seenOnline() })
	f.last.Start()
	await(t, f.World, 2*time.Second, "it comes online", seenOnline)
	require.Equal(t, f.grandchild.Name, f.senior.Group().Members()[5].Parent.Name)
}

func TestSyncBringsNoticeListsAndHistoryBothWays(t *testing.T) {
	f := newFamily(t)
	f.Partition(1, f.last)
	f.Run(5 * time.Second)
	send(t, f.last, "written as an orphan")
	f.last.Kill()
	require.NoError(t, f.junior.Try(func(g *core.Group) error { return g.SetNotice("upgrade at noon") }))
	require.ErrorContains(t, f.child.Try(func(g *core.Group) error { return g.SetNotice("no") }), "only a leader")
	leader := admit(t, f.World, f.root, f.Add(sim.Standalone), false)
	send(t, leader, "written meanwhile")
	f.Heal()
	f.last.Start()
	awaitHistory(t, f.World, 3*time.Second, f.Hosts, "written as an orphan", "written meanwhile")
	require.Equal(t, "upgrade at noon", f.last.Group().Notice())
	require.Equal(t, memberList(f.root), memberList(f.last))
}

func TestMessageFollowsTheTreeAndNeverGoesBack(t *testing.T) {
	f := newFamily(t)
	var hops [][2]*sim.Host
	watchParts(t, f.World, func(from, to *sim.Host, part *pb.Part) bool {
		if carriesMessages(part) {
			hops = append(hops, [2]*sim.Host{from, to})
		}
		return true
	})
	send(t, f.child, "hello")
	awaitHistory(t, f.World, time.Second, f.Hosts, "hello")
	f.Run(time.Minute)
	require.True(t, len(hops) == 5 && !slices.ContainsFunc(hops, func(hop [2]*sim.Host) bool {
		return !slices.Contains([][2]*sim.Host{
			{f.child, f.junior}, {f.child, f.grandchild}, {f.grandchild, f.last}, {f.junior, f.root}, {f.root, f.senior},
		}, hop)
	}))
}

func TestReceiptsComeFromThoseWhoHoldAMessage(t *testing.T) {
	f := newFamily(t)
	watchParts(t, f.World, func(_, to *sim.Host, part *pb.Part) bool { return to != f.last || !carriesMessages(part) })
	message := send(t, f.senior, "got this?")
	held := map[roster.SeatID]bool{}
	f.senior.OnEvent = func(event core.Event) {
		if event.Kind == core.ReceiptArrived {
			held[event.Seat] = event.Receipt.Held
		}
	}
	require.NoError(t, f.senior.Try(func(g *core.Group) error {
		return g.AskReceipts(&pb.Mark{Seat: uint64(message.Seat), Seq: message.Seq})
	}))
	f.Run(time.Second)
	require.Len(t, held, 5)
	require.True(t, held[f.grandchild.Group().Seat().ID])
	require.False(t, held[f.last.Group().Seat().ID])
}

func TestLeavingIsHeardEvenWhenDoneOffline(t *testing.T) {
	f := newFamily(t)
	send(t, f.child, "goodbye")
	f.Partition(1, f.child)
	f.Run(5 * time.Second)
	require.NoError(t, f.child.Try((*core.Group).Leave))
	_, err := f.child.Send("one more")
	require.ErrorContains(t, err, "has left")
	f.Heal()
	await(t, f.World, time.Minute, "all hear", func() bool { return len(memberList(f.last)) == 5 && len(memberList(f.root)) == 5 })
	later := send(t, f.last, "later")
	awaitHistory(t, f.World, 5*time.Second, where(f.Hosts, isReader), "goodbye", "later")
	_, readable := f.child.Read(later)
	require.False(t, readable)
}
