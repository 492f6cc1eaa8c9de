package scenarios_test

import (
	"errors"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

var soak = flag.Duration("soak", 0, "how long TestSoak runs")

// Nodes 0 and 4 never restart, so a leak would pile up in them. Node 8 is stock
// and never restarts either: its growth is CometBFT's own caches filling.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("slow: run make soak")
	}
	const (
		goroutineSlack = 10
		heapSlackMB    = 4
	)
	m := manifest(testnet.Random, 9, 4)
	m.Degree = 4
	m.Links = testnet.Links{MinDelay: 10 * time.Millisecond, MaxDelay: 60 * time.Millisecond}
	// Enough txs to fill the broadcast's memory of old ones early, in bursts to spare the CPU.
	m.Load.Rate, m.Load.Burst, m.Load.Sizes = 400, 20, []int{100, 100, 100, 250}
	m.Overrides = []testnet.Override{{Nodes: []int{8}, Stock: true}}
	m.Config = "mempool.size = 20000" // room for the blocks that a restarting validator misses
	net := start(t, m)
	watched, stock := []*testnet.Node{net.Nodes[0], net.Nodes[4]}, net.Nodes[8]
	restarted := []int{1, 5, 2, 6, 3, 7}

	heap, goroutines := map[*testnet.Node][]float64{}, map[*testnet.Node][]float64{}
	restarts := 0
	for began := time.Now(); time.Since(began) < *soak; restarts++ {
		node := net.Nodes[restarted[restarts%len(restarted)]]
		interrupt := node.Restart
		if restarts/len(restarted)%2 == 1 {
			interrupt = func() error { return errors.Join(node.Kill(), node.Start()) }
		}
		underLoad(t, net, node, interrupt)
		_, err := net.SendAndSettle(t.Context(), m.Load.For(15*time.Second))
		require.NoError(t, err)
		// This also empties the journals, which would count as heap.
		_, err = net.Delivery(t.Context(), testnet.Sent{}, net.Running())
		require.NoError(t, err)
		for _, node := range append(watched, stock) {
			heap[node] = append(heap[node], liveHeapMB(t, node))
			goroutines[node] = append(goroutines[node], metrics(t, node).Sum("go_goroutines"))
		}
		t.Logf("%5s: heap %.1f and %.1f MB (stock %.1f), goroutines %.0f and %.0f", time.Since(began).Round(time.Second),
			heap[watched[0]][restarts], heap[watched[1]][restarts], heap[stock][restarts],
			goroutines[watched[0]][restarts], goroutines[watched[1]][restarts])
	}
	require.NoError(t, net.CheckBlocks(t.Context()))
	state, err := stock.State(t.Context())
	require.NoError(t, err)
	t.Logf("%d txs in %d blocks, %d restarts, none lost", state.Executed, state.Height, restarts)

	require.GreaterOrEqual(t, restarts, 3, "too short to show a trend")
	for _, node := range watched {
		require.LessOrEqual(t, growth(goroutines[node]), float64(goroutineSlack), "goroutines of %s", node.Name)
		require.LessOrEqual(t, growth(heap[node]), max(0, growth(heap[stock]))+heapSlackMB, "heap of %s", node.Name)
	}
}

// growth compares the floor of the last third with that of the middle third.
// The first third is left to caches that fill.
func growth(samples []float64) float64 {
	third := len(samples) / 3
	return slices.Min(samples[2*third:]) - slices.Min(samples[third:2*third])
}
