package sim

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

var (
	full = flag.Bool("full", false, "run at the sizes that docs/simulator.md reports")
	only = flag.Int("seed", -1, "run this one fault schedule")
)

func scaled(quick, whole int) int {
	if *full {
		return whole
	}
	return quick
}

// faultSchedule draws a network, a load and a run of faults from a seed, and
// returns the network some time after the last fault.
func faultSchedule(seed uint64) *Network {
	rng := rand.New(rand.NewPCG(seed, 9))
	chance := func(in int) bool { return rng.IntN(in) == 0 }
	graph, _ := Named(Topologies[rng.IntN(len(Topologies))], 8+rng.IntN(16), 3+rng.IntN(6), seed)
	if chance(8) {
		graph = Random(40, 20, seed)
	}
	n := start(graph, seed, func(p *Params) {
		p.Jitter = Time(rng.IntN(30)) * ms
		p.Rule.Position = []broadcast.Position{broadcast.Stride, broadcast.Anchor, broadcast.Group}[rng.IntN(3)]
		p.App.Ordered, p.App.KeepInvalid = !chance(4), chance(8)
		if chance(4) {
			p.Flush = 100 * ms
		}
		if chance(2) {
			p.BlockInterval, p.BlockTxs = second, 5+rng.IntN(40)
		}
		if chance(4) {
			p.App.CheckTime = 5 * ms
		}
		if chance(6) {
			p.Upload = 400_000
		}
		if chance(6) {
			p.Memory, p.App.CacheSize = 64, 20
		}
		// Stock flooding itself strands txs once a block is missed.
		if chance(4) && p.BlockInterval == 0 {
			p.StockShare = 0.3
		}
	})
	nodes := n.Pick(len(n.Nodes))
	// With keep-invalid-txs-in-cache, a peer that sends a tx early blocks it for
	// good, as on a stock node; docs/threat-model.md lists that as undefended.
	if chance(3) && !n.App.KeepInvalid {
		for _, node := range nodes[len(nodes)*3/4:] {
			node.Misbehave(Attack(rng.IntN(int(Attacks))))
		}
	}
	const faultTime = 8 * second
	n.Load(nodes[:1+rng.IntN(len(nodes)/2)], float64(3+rng.IntN(20)), faultTime, 250, 100, 2000, 250, 1+rng.IntN(2)*40_000)
	for range 3 + rng.IntN(10) {
		node, lasts := nodes[rng.IntN(len(nodes))], Time(rng.IntN(4000))*ms
		kind, mask, silent := rng.IntN(8), rng.Uint64(), chance(2)
		n.After(Time(rng.Int64N(int64(faultTime))), func() {
			switch kind {
			case 0:
				node.Crash()
			case 1, 2:
				node.Crash()
				n.After(lasts, node.Start)
			case 3:
				node.Pause()
				n.After(lasts, node.Resume)
			case 4:
				n.Partition(func(node *Node) bool { return mask>>node.Index&1 == 1 }, silent)
				n.After(lasts, n.Heal)
			case 5:
				node.Reconnect(int(mask >> 40))
			case 6:
				node.BlockChecks(lasts)
			case 7:
				node.Jammed = true
				n.After(lasts, node.Resume)
			}
		})
	}
	n.Run(faultTime + 5*second)
	n.Halt()
	n.Settle()
	n.Settle()
	return n
}

func TestFaultSchedulesLoseNoTx(t *testing.T) {
	for seed := range scaled(12, 1000) {
		if *only >= 0 {
			seed = *only
		}
		n := faultSchedule(uint64(seed))
		requireEverywhere(t, n)
		require.NotZero(t, traffic(n).Txs, "seed %d", seed)
		for _, node := range n.Nodes {
			if node.Core() != nil && !anyHostile(n.Nodes) {
				usage := node.Core().Usage()
				require.Zero(t, usage.Backlog+usage.BufferedBytes+usage.Outbox, "seed %d: node %d is left with %+v", seed, node.Index, usage)
			}
		}
		if *only >= 0 {
			return
		}
	}
}

func TestSameSeedSameTrace(t *testing.T) {
	first := faultSchedule(3).Trace()
	require.Equal(t, first, faultSchedule(3).Trace())
	require.NotEqual(t, first, faultSchedule(4).Trace())
}
