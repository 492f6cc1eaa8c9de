package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/sim"
)

// These tests hold the chat to its promises. With -v they print the figures.

var hundredBytes = strings.Repeat("x", 100)

func steadyGroup(t *testing.T, shape topology, seed uint64) *sim.World {
	w := startGroup(t, shape, seed, nil)
	settle(t, w)
	return w
}

func TestSteadyTreeSendsOneCopy(t *testing.T) {
	forEachTopology(t, func(t *testing.T, shape topology) {
		const count = 200
		w := steadyGroup(t, shape, 1)
		idle := w.Bytes
		w.Run(20 * time.Second)
		idle, busy := w.Bytes-idle, w.Bytes
		readers := where(w.Hosts, isReader)
		for range count {
			send(t, pickFrom(w, readers), hundredBytes)
			w.Run(100 * time.Millisecond)
		}
		busy = w.Bytes - busy
		w.Run(2 * time.Second)
		var copies uint64
		for _, h := range w.Hosts {
			require.Equal(t, count+1, h.Group().Messages())
			copies += h.Core.Counters.Copies
		}
		receivers := float64(len(w.Hosts) - 1)
		t.Logf("%.3f copies and %.0f B of frames a 100 B message a member; %.0f B/s a member when idle",
			float64(copies)/count/receivers, float64(busy)/count/receivers, float64(idle)/20/receivers)
		require.LessOrEqual(t, float64(copies)/count/receivers, 1.1)
	})
}

// connected reports whether a chain of running hosts joins them all.
func connected(w *sim.World, without *sim.Host) bool {
	running := where(w.Hosts, func(h *sim.Host) bool { return h != without })
	reached := running[:1:1]
	for i := 0; i < len(reached); i++ {
		reached = append(reached, where(reached[i].Wires(), func(h *sim.Host) bool { return h != without && !slices.Contains(reached, h) })...)
	}
	return without.Kind != sim.Node || len(reached) == len(running)
}

// outage sends from two readers all through a fault. It returns the longest
// that any member then waited for its next message from either.
func outage(t *testing.T, w *sim.World, victim *sim.Host, fault func()) time.Duration {
	others := where(w.Hosts, func(h *sim.Host) bool { return h != victim })
	readers := where(others, isReader)
	authors := []*sim.Host{pickFrom(w, readers), pickFrom(w, readers)}
	var longest time.Duration
	for _, h := range others {
		last := map[uint64]time.Duration{}
		h.OnEvent = func(event core.Event) {
			if event.Kind == core.MessageArrived {
				if at, ok := last[uint64(event.Seat)]; ok {
					longest = max(longest, w.Now-at)
				}
				last[uint64(event.Seat)] = w.Now
			}
		}
	}
	w.After(time.Second+time.Duration(w.Random.Int64N(int64(core.HeartbeatEvery))), fault)
	for range 140 {
		for _, author := range authors {
			send(t, author, "are you there?")
		}
		w.Run(50 * time.Millisecond)
	}
	w.Run(time.Second)
	for _, h := range others {
		require.Equal(t, authors[0].Group().Messages(), h.Group().Messages(), "%s has every message", h.Name)
		h.OnEvent = nil
	}
	return longest
}

func TestDeliveryResumesWhenAParentFails(t *testing.T) {
	forEachTopology(t, func(t *testing.T, shape topology) {
		w := steadyGroup(t, shape, 2)
		// The root and the busiest parents are the worst to lose.
		victims := where(w.Hosts, func(h *sim.Host) bool { return h.Group().Edges() > 1 && connected(w, h) })
		slices.SortStableFunc(victims, func(a, b *sim.Host) int { return b.Group().Edges() - a.Group().Edges() })
		victims = append([]*sim.Host{w.Hosts[0]}, victims[:1+groupSize()/50]...)
		var crashes, silences []time.Duration
		for _, victim := range victims {
			crashes = append(crashes, outage(t, w, victim, victim.Kill).Round(time.Millisecond))
			victim.Start()
			settle(t, w)
			silences = append(silences, outage(t, w, victim, victim.Pause).Round(time.Millisecond))
			victim.Resume()
			settle(t, w)
		}
		t.Logf("longest gaps after a crash %v, after silence %v", crashes, silences)
		require.LessOrEqual(t, slices.Max(crashes), time.Second)
		require.LessOrEqual(t, slices.Max(silences), 4*time.Second)
	})
}

func TestCatchUpTakesFewRoundTrips(t *testing.T) {
	missed := 1500
	if *full {
		missed = 10_000
	}
	w := steadyGroup(t, topologies[0], 3)
	absent := w.Hosts[len(w.Hosts)/2]
	absent.Kill()
	settle(t, w)
	readers := where(w.Hosts, isReader)
	for i := range missed {
		send(t, readers[i/100%len(readers)], fmt.Sprint(i, hundredBytes))
	}
	w.Run(2 * time.Second)
	absent.Start()
	began := w.Now
	await(t, w, 5*time.Second, "it catches up", func() bool { return absent.Group().Messages() == missed+1 })
	t.Logf("%d messages in %s without CPU time, at %.3f copies", missed, w.Now-began, float64(absent.Core.Counters.Copies)/float64(missed))
	require.Equal(t, w.Hosts[0].History(), absent.History())
}
