package sim_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/sim"
)

var (
	full      = flag.Bool("full", false, "simulate 200 members, and 1,000 schedules")
	firstSeed = flag.Uint64("seed", 1, "the first schedule's seed")
	schedules = flag.Int("schedules", 0, "how many schedules to run, if not the default")
	members   = flag.Int("members", 0, "the group's size, if not the default")
)

func groupSize() int {
	switch {
	case *members > 0:
		return *members
	case *full:
		return 200
	}
	return 20
}

func newWorld(t *testing.T, seed uint64) *sim.World {
	cryptotest.SetGlobalRandom(t, seed)
	return sim.NewWorld(seed)
}

func await(t *testing.T, w *sim.World, limit time.Duration, what string, done func() bool) {
	t.Helper()
	require.True(t, w.RunUntil(limit, 10*time.Millisecond, done), "%s, within %s", what, limit)
}

func admit(t *testing.T, w *sim.World, inviter, guest *sim.Host, relay bool) *sim.Host {
	t.Helper()
	require.NoError(t, inviter.Invite(guest, relay))
	await(t, w, 30*time.Second, "the invitation comes", func() bool { return guest.Answer(true) })
	await(t, w, 30*time.Second, "the guest joins", guest.Member)
	return guest
}

func send(t *testing.T, h *sim.Host, text string) sim.Message {
	t.Helper()
	message, err := h.Send(text)
	require.NoError(t, err)
	return message
}

func remove(leader, target *sim.Host) error {
	return leader.Try(func(g *core.Group) error { return g.Remove(target.Identity.Key) })
}

func where(hosts []*sim.Host, keep func(*sim.Host) bool) []*sim.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *sim.Host) bool { return !keep(h) })
}

func isReader(h *sim.Host) bool { return h.Running() && h.Member() && !h.Group().Seat().Relay }

func pickFrom(w *sim.World, hosts []*sim.Host) *sim.Host { return hosts[w.Random.IntN(len(hosts))] }

// steady reports whether the running members form one tree with no spare link, and all see it.
func steady(w *sim.World) bool {
	running, edges := where(w.Hosts, func(h *sim.Host) bool { return h.Running() && h.Member() }), 0
	for _, h := range running {
		edges += h.Group().Edges()
	}
	return edges == 2*(len(running)-1) && !slices.ContainsFunc(running, func(h *sim.Host) bool {
		_, online := h.Group().Headcount()
		return online != len(running)
	})
}

func settle(t *testing.T, w *sim.World) {
	t.Helper()
	w.Run(3 * time.Second)
	require.True(t, w.RunUntil(time.Minute, 250*time.Millisecond, func() bool { return steady(w) }), "the tree settles")
}

// topology adds hosts to a world, and returns a new one that is in no group.
type topology struct {
	name string
	grow func(w *sim.World) (h *sim.Host, relay bool)
}

func wireToRandom(w *sim.World, h *sim.Host, among []*sim.Host, count int) {
	for range min(count, len(among)) {
		w.Wire(h, pickFrom(w, among))
	}
}

var topologies = []topology{
	// Hosts that dial, a tenth of them with no address.
	{"standalone", func(w *sim.World) (*sim.Host, bool) {
		if len(w.Hosts)%10 == 9 {
			return w.Add(sim.Laptop), false
		}
		return w.Add(sim.Standalone), false
	}},
	// Nodes that never dial, with about eight links each that ignore rank.
	{"nodes", func(w *sim.World) (*sim.Host, bool) {
		h := w.Add(sim.Node)
		wireToRandom(w, h, w.Hosts[:h.Index], 4)
		return h, false
	}},
	// Each third host is a validator, linked only to the two relays that follow it.
	{"sentries", func(w *sim.World) (*sim.Host, bool) {
		h := w.Add(sim.Node)
		sentries := where(w.Hosts[:h.Index], func(h *sim.Host) bool { return h.Index%3 != 0 })
		if h.Index%3 == 0 {
			return h, false
		}
		w.Wire(h, w.Hosts[h.Index-h.Index%3])
		wireToRandom(w, h, sentries, 4)
		return h, true
	}},
}

type baseKey struct {
	topology string
	size     int
	seed     uint64
}

// bases are groups built once through the protocol, which tests start from copies of.
var bases = map[baseKey]*sim.World{}

func buildGroup(t *testing.T, shape topology, size int, seed uint64) *sim.World {
	w := newWorld(t, seed)
	relays := map[*sim.Host]bool{}
	for range size {
		h, relay := shape.grow(w)
		relays[h] = relay
	}
	root := w.Hosts[0]
	root.Create()
	send(t, root, "welcome")
	// Waves of invitations, each from the members so far.
	for invited := 1; invited < size; {
		inviters := where(w.Hosts, isReader)
		wave := w.Hosts[invited:min(size, max(6, 3*invited))]
		for _, guest := range wave {
			require.NoError(t, pickFrom(w, inviters).Invite(guest, relays[guest]))
			if guest.Kind == sim.Laptop {
				w.Wire(guest, root) // as chat.peers does: no one can dial it
			}
		}
		invited += len(wave)
		require.True(t, w.RunUntil(time.Minute, 100*time.Millisecond, func() bool {
			waiting := where(w.Hosts[:invited], func(h *sim.Host) bool { h.Answer(true); return !h.Member() })
			// A validator at the wave's end has no sentry in the group yet.
			return len(waiting) == 0 || invited < size && len(waiting) == 1 && waiting[0].Index == invited-1
		}), "a wave joins")
	}
	for _, h := range where(w.Hosts, func(h *sim.Host) bool { return h.Kind == sim.Laptop }) {
		w.Unwire(h, root)
	}
	settle(t, w)
	return w
}

// startGroup returns a group whose hosts all start at once, from their disks.
func startGroup(t *testing.T, shape topology, seed uint64, prepare func(*sim.World)) *sim.World {
	key := baseKey{shape.name, groupSize(), seed % 2}
	if shape.name == "sentries" && key.size%3 == 1 {
		key.size++
	}
	if bases[key] == nil {
		bases[key] = buildGroup(t, shape, key.size, key.seed).Freeze()
	}
	cryptotest.SetGlobalRandom(t, seed)
	w := bases[key].Fork(seed)
	if prepare != nil {
		prepare(w)
	}
	for _, h := range w.Hosts {
		h.Start()
	}
	return w
}

func forEachTopology(t *testing.T, test func(*testing.T, topology)) {
	for _, shape := range topologies {
		t.Run(fmt.Sprintf("%s of %d", shape.name, groupSize()), func(t *testing.T) { test(t, shape) })
	}
}
