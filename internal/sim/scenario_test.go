package sim

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/broadcast"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Each test here is a kind of failure that tx gossip has had in the field.

const (
	ms     = time.Millisecond
	second = time.Second
)

// start builds a network whose links have finished greeting.
func start(graph Graph, seed uint64, change func(*Params)) *Network {
	params := DefaultParams(graph)
	params.Seed = seed
	if change != nil {
		change(&params)
	}
	n := New(params)
	n.Run(second)
	return n
}

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := range uint64(scaled(1, 10)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed) })
	}
}

func burst(t *testing.T, node *Node, account *Account, count int, sizes ...int) []*Tx {
	t.Helper()
	txs := make([]*Tx, count)
	for i := range txs {
		txs[i] = account.Next(sizes[i%len(sizes)])
		require.True(t, node.Submit(txs[i]), "tx %d was not admitted", i)
	}
	return txs
}

func requireEverywhere(t *testing.T, n *Network) {
	t.Helper()
	if tx, node := n.Stranded(); tx != nil {
		t.Fatalf("seed %d: node %d lacks tx %d (account %d, seq %d), which a neighbour holds", n.Seed, node.Index, tx.Number, tx.Account, tx.Seq)
	}
	for _, node := range n.Nodes {
		for _, err := range node.Dropped {
			require.True(t, node.Hostile || anyHostile(node.Peers()), "seed %d: an honest peer was dropped: %v", n.Seed, err)
		}
	}
}

func anyHostile(nodes []*Node) bool {
	for _, node := range nodes {
		if node.Hostile {
			return true
		}
	}
	return false
}

func requireCommitted(t *testing.T, n *Network) {
	t.Helper()
	require.NotEmpty(t, n.Txs)
	for _, tx := range n.Txs {
		if tx.Origin != nil {
			require.Equal(t, 1, tx.Commits, "commits of tx %d", tx.Number)
		}
	}
}

func total(n *Network, of func(broadcast.Stats) uint64) (sum uint64) {
	for _, node := range n.Nodes {
		if node.Core() != nil {
			sum += of(node.Core().Stats())
		}
	}
	return sum
}

func rejected(s broadcast.Stats) uint64 { return s.RejectedTxs }

func traffic(n *Network) (sum Traffic) {
	for _, node := range n.Nodes {
		sum.Txs += node.Received.Txs
		sum.TCPBytes += node.Received.TCPBytes
	}
	return sum
}

func TestBurstOfOneAccountArrivesInOrder(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		for _, ordered := range []bool{true, false} {
			n := start(Random(20, 8, seed), seed, func(p *Params) {
				p.Jitter, p.BlockInterval, p.App.Ordered = 40*ms, 3*second, ordered
			})
			account := n.NewAccount()
			for range 100 {
				burst(t, n.Nodes[0], account, 3, 250)
				n.Run(5 * ms)
			}
			n.Run(5 * second)
			requireCommitted(t, n)
			require.Zero(t, total(n, rejected), "no tx came early")
			for _, node := range n.Nodes {
				require.Zero(t, node.Disorder, "even an app that takes any order gets the origin's")
			}
		}
	})
}

func TestLostPushesDelayNoCommit(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		simulate := func(stock float64) *Network {
			n := start(Random(20, 8, seed), seed, func(p *Params) { p.BlockInterval, p.StockShare = second, stock })
			rng := rand.New(rand.NewPCG(seed, 0))
			for _, node := range n.Nodes {
				node.Tamper = func(_ *Node, packet *pb.Packet) {
					kept := packet.Waves[:0]
					for _, wave := range packet.Waves {
						if len(wave.Txs) == 0 || rng.IntN(10) > 0 {
							kept = append(kept, wave)
						}
					}
					packet.Waves = kept
				}
			}
			account := n.NewAccount()
			for range 5 * scaled(40, 200) {
				burst(t, n.Nodes[0], account, 1, 250)
				n.Run(200 * ms)
			}
			n.Run(5 * second)
			requireCommitted(t, n)
			return n
		}
		ours, flood := simulate(0), simulate(1)
		for i, tx := range ours.Txs {
			require.InDelta(t, flood.Txs[i].Height, tx.Height, 1, "height of tx %d", i)
		}
	})
}

func TestRepairKeepsOrderAcrossSizes(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		n := start(Random(8, 3, seed), seed, nil)
		for _, node := range n.Nodes {
			node.Tamper = func(_ *Node, packet *pb.Packet) {
				for _, wave := range packet.Waves {
					n.Nodes[0].tamperWave(NeverServe, wave)
				}
			}
		}
		burst(t, n.Nodes[0], n.NewAccount(), 20, 300, 500_000)
		n.Run(20 * second)
		requireEverywhere(t, n)
		require.Zero(t, total(n, func(s broadcast.Stats) uint64 { return s.WaveTxs }))
		require.Zero(t, total(n, rejected))
	})
}

func TestTxsThatArriveDuringRecheckCommit(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		n := start(Random(10, 4, seed), seed, func(p *Params) { p.BlockInterval, p.BlockTxs = 2*second, 5 })
		account := n.NewAccount()
		burst(t, n.Nodes[0], account, 10, 250)
		n.Run(second)
		for _, node := range n.Nodes {
			node.BlockChecks(600 * ms)
		}
		burst(t, n.Nodes[0], account, 10, 250)
		n.Run(7 * second)
		requireCommitted(t, n)
	})
}

func TestAccountBehindLoadBalancer(t *testing.T) {
	for _, keepInvalid := range []bool{false, true} {
		t.Run(fmt.Sprint("keep invalid ", keepInvalid), func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				n := start(Random(20, 6, seed), seed, func(p *Params) { p.App.KeepInvalid, p.Jitter = keepInvalid, 20*ms })
				account := n.NewAccount()
				var last *Tx
				for i := range 100 {
					node := n.Nodes[i%5]
					for waited := 0; last != nil && !node.Holds(last); waited++ {
						require.Less(t, waited, 2000, "tx %d never reached node %d", i-1, node.Index)
						n.Run(ms)
					}
					last = burst(t, node, account, 1, 250)[0]
				}
				n.Run(2 * second)
				requireEverywhere(t, n)
				if keepInvalid {
					require.Zero(t, total(n, rejected))
				}
			})
		})
	}
}

func TestSmallPoolsFetchTheRestAsBlocksMakeRoom(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		// Every way out of the origin has a small pool.
		n := start(Line(5), seed, func(p *Params) {
			p.BlockInterval, p.BlockTxs = second, 50
			p.Tweak = func(node int, app *App) {
				if node%2 == 1 {
					app.PoolSize = 60
				}
			}
		})
		n.Nodes[0].Hostile = true // so that it proposes no block
		burst(t, n.Nodes[0], n.NewAccount(), 600, 40_000)
		n.Run(40 * second)
		requireCommitted(t, n)
	})
}

func TestLaggingAndLateNodesGetAllThatIsPending(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		n := start(Random(6, 3, seed), seed, func(p *Params) { p.BlockInterval, p.BlockTxs = 100*ms, 1 })
		lagging, late := n.Nodes[4], n.Nodes[5]
		lagging.Lag = 5
		late.Crash()
		late.App.CheckTime = 2 * ms
		burst(t, n.Nodes[0], n.NewAccount(), 200+scaled(1000, 5000), 100)
		n.Run(20 * second)
		n.Halt()
		late.Start()
		lagging.Lag = 0
		n.Heal()
		n.Run(15 * second)
		requireEverywhere(t, n)
		require.Equal(t, n.Nodes[0].Pending(), late.Pending())
		require.Less(t, late.Received.Txs, int64(late.Pending())*11/10)
	})
}

func TestHiddenValidator(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		n := start(Sentries(16, 6, seed), seed, nil)
		validator := n.Nodes[0]
		filters, matches, asOrigin := 0, 0, false
		for _, sentry := range validator.Peers() {
			streams := map[*Node]map[uint32]uint64{}
			sentry.Tamper = func(peer *Node, packet *pb.Packet) {
				if streams[peer] == nil {
					streams[peer] = map[uint32]uint64{}
				}
				for _, bind := range packet.Bindings {
					streams[peer][bind.Slot] = bind.Stream
				}
				encoded, err := packet.Marshal()
				require.NoError(t, err)
				require.NotContains(t, string(encoded), validator.ID)
				for _, wave := range packet.Waves {
					if len(wave.Filter) == 0 || peer == validator {
						continue
					}
					filters++
					require.True(t, filterHolds(wave.Filter, streams[peer][wave.Slot], peer.ID), "the test must be able to find an id")
					if filterHolds(wave.Filter, streams[peer][wave.Slot], validator.ID) {
						matches++
					}
					asOrigin = asOrigin || n.txOf(wave.Txs[0]).Origin == validator && wave.Level == 1
				}
			}
		}
		n.Load(n.Nodes[:1], 10, 6*second, 250)
		n.Load(n.Nodes[6:], 50, 6*second, 250)
		n.Run(3 * second)
		validator.Peers()[0].Crash()
		result := settled(n, n.Measure(3*second))
		require.Zero(t, result.Missing)
		require.Less(t, result.P99, second)
		require.Greater(t, filters, 20)
		require.Zero(t, matches)
		require.True(t, asOrigin, "a sentry's level must not count the hop from its validator")
	})
}

func filterHolds(filter []byte, stream uint64, id string) bool {
	words := make([]uint64, len(filter)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(filter[8*i:])
	}
	return bloom.From(words, 4).Test(append(binary.LittleEndian.AppendUint64(nil, stream), id...))
}

func settled(n *Network, window *Window) Result {
	n.Settle()
	return window.Result()
}

func TestRestartsThenPartition(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		n := start(Random(50, 8, seed), seed, nil)
		n.Load(n.Nodes[45:], 15, 22*second, 250)
		for _, node := range n.Nodes[:10] {
			n.Run(300 * ms)
			node.Crash()
			n.After(second, node.Start)
		}
		n.Run(2 * second)
		n.Partition(func(node *Node) bool { return node.Index%3 == 0 }, seed%2 == 1)
		n.Run(4 * second)
		n.Heal()
		n.Run(8 * second)
		result := settled(n, n.Measure(5*second))
		requireEverywhere(t, n)
		require.Less(t, result.Copies, 1.05)
	})
}

func TestTrafficDiesOutWithATinyCache(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		n := start(Random(8, 4, seed), seed, func(p *Params) { p.App.CacheSize, p.Memory = 100, 100 })
		burst(t, n.Nodes[0], n.NewAccount(), scaled(1000, 5000), 100)
		n.Run(10 * second)
		requireEverywhere(t, n)
		before := traffic(n)
		n.Run(time.Minute)
		require.Equal(t, before, traffic(n), "an idle network is silent")
		n.Nodes[1].Reconnect(0)
		n.Run(10 * second)
		require.Equal(t, before.Txs, traffic(n).Txs, "peers in sync exchange no tx")
	})
}

func TestNoCommittedTxReturns(t *testing.T) {
	for _, memory := range []int{0, 16} {
		t.Run(fmt.Sprint("memory ", memory), func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				// An app that would take a tx twice, and a cache that is no help.
				n := start(Random(12, 5, seed), seed, func(p *Params) {
					p.BlockInterval, p.BlockTxs, p.Memory = 500*ms, 100, memory
					p.App = App{PoolSize: 300, CacheSize: 10, MaxTxBytes: 1 << 20, CheckTime: 3 * ms}
				})
				n.Nodes[1].Lag = 2
				n.Nodes[2].Lag = 8
				n.Load(n.Nodes, 500, 3*second, 250)
				n.Run(10 * second)
				n.Nodes[3].Crash()
				n.Nodes[3].Start()
				n.Run(20 * second)
				n.Halt()
				n.Run(5 * second)
				before := traffic(n)
				n.Run(20 * second)
				require.Equal(t, before.Txs, traffic(n).Txs, "every wave has ended")
				require.Zero(t, n.Returned)
				for _, tx := range n.Txs {
					require.LessOrEqual(t, tx.Commits, 1)
				}
			})
		})
	}
}

func TestRejectedTxsAreNotFetchedOverAndOver(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		n := start(Random(12, 6, seed), seed, func(p *Params) {
			p.Tweak = func(node int, app *App) { app.MinFee = node % 2 }
		})
		txs := scaled(30, 200)
		account := n.NewAccount()
		for range txs {
			burst(t, n.Nodes[0], account, 1, 200_000)
			n.Run(100 * ms)
		}
		n.Run(15 * time.Minute)
		requireEverywhere(t, n)
		for _, node := range n.Nodes {
			require.LessOrEqual(t, node.Received.Txs, int64(txs*3/2), "node %d", node.Index)
			require.Zero(t, node.Core().Usage().ParkedBytes)
		}
	})
}

func TestLargeTxsOnSlowLinks(t *testing.T) {
	for _, rate := range []int{2_000_000, 500_000, 100_000} {
		t.Run(fmt.Sprint(rate, " B/s"), func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				n := start(Random(12, 5, seed), seed, func(p *Params) { p.MinDelay, p.MaxDelay, p.LinkRate = 150*ms, 150*ms, rate })
				account := n.NewAccount()
				n.After(0, func() { burst(t, n.Nodes[0], account, scaled(4, 12), 1<<20) })
				window := n.Measure(second)
				n.Run(5 * time.Minute)
				requireEverywhere(t, n)
				require.LessOrEqual(t, window.Result().Copies, 2.0)
			})
		})
	}
}

func TestFalsePositivesLoseNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		graph := Random(30, 6, seed)
		graph.Nodes, graph.Links = 31, append(graph.Links, Link{A: 1, B: 30})
		n := start(graph, seed, nil)
		rng := rand.New(rand.NewPCG(seed, 0))
		for _, node := range n.Nodes {
			node.Mishear = func(_ *Node, packet *pb.Packet) {
				for _, wave := range packet.Waves {
					// Two bits in three make a fifth of tests false; the leaf's
					// one neighbour finds every node in its filters.
					for bit := range 8 * len(wave.Filter) {
						if rng.IntN(3) > 0 || node.Index == 1 {
							wave.Filter[bit/8] |= 1 << (bit % 8)
						}
					}
				}
			}
		}
		n.Load(n.Nodes[2:30], 20, 4*second, 250)
		result := settled(n, n.Measure(4*second))
		require.Zero(t, result.Missing)
		require.Less(t, result.Max, 2*second)
	})
}

func TestTxOverANeighboursLimit(t *testing.T) {
	n := start(Line(4), 1, func(p *Params) {
		p.Tweak = func(node int, app *App) {
			if node == 2 {
				app.MaxTxBytes = 1 << 20
			}
		}
		p.App.Ordered = false
	})
	txs := burst(t, n.Nodes[0], n.NewAccount(), 3, 250, 2<<20, 250)
	n.Run(10 * second)
	n.Nodes[2].Reconnect(0)
	n.Run(10 * second)
	requireEverywhere(t, n)
	require.True(t, n.Nodes[1].Holds(txs[1]) && n.Nodes[3].Holds(txs[2]))
	require.EqualValues(t, 2, n.Nodes[2].Received.Txs)
}

func TestEveryPacketFitsTheReceiver(t *testing.T) {
	for _, load := range []struct{ count, size, limit int }{{5000, MinTxBytes, 1000}, {1000, 1000, 1000}, {3, 4 << 20, 4 << 20}} {
		n := start(Line(3), 1, func(p *Params) { p.App.MaxTxBytes = load.limit })
		n.Nodes[2].Crash()
		n.Nodes[0].Jammed = true
		burst(t, n.Nodes[0], n.NewAccount(), load.count, load.size)
		n.Nodes[0].Resume() // as pushes, in full batches
		n.Run(10 * second)
		n.Nodes[2].Start() // and as answers to pulls
		n.Run(10 * second)
		requireEverywhere(t, n)
		require.Equal(t, load.count, n.Nodes[2].Pending())
	}
}

func TestBlockedChecksBoundMemory(t *testing.T) {
	n := start(Line(3), 1, nil)
	n.Nodes[1].BlockChecks(time.Minute)
	n.Load(n.Nodes[:1], float64(scaled(8, 20)), time.Minute, 100_000)
	for range 60 {
		n.Run(second)
		require.LessOrEqual(t, n.Nodes[1].Core().Usage().BufferedBytes, broadcast.MaxBuffered+2<<20)
	}
	require.NotZero(t, n.Nodes[1].Core().Stats().Drops.Buffer)
	n.Run(time.Minute)
	requireEverywhere(t, n)
}

func TestFullSendQueuesDeliverWhenTheyDrain(t *testing.T) {
	n := start(Line(3), 1, nil)
	account := n.NewAccount()
	burst(t, n.Nodes[0], account, 10, 100)
	n.Run(second)
	for _, node := range n.Nodes {
		node.Jammed = true
	}
	burst(t, n.Nodes[0], account, 33_000, 20)
	n.Run(5 * second)
	require.Equal(t, 10, n.Nodes[1].Pending())
	for _, node := range n.Nodes {
		node.Resume()
	}
	n.Run(10 * second)
	requireEverywhere(t, n)
	require.NotZero(t, n.Nodes[0].Core().Stats().Drops.Outbox)
}

func TestTxSubmittedToSeveralNodes(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		n := start(Random(30, 8, seed), seed, nil)
		account := n.NewAccount()
		var submit func()
		submit = func() {
			tx := account.Next(250)
			for _, node := range n.Nodes[:4] {
				node.Submit(tx)
			}
			if len(n.Txs) < 100 {
				n.After(100*ms, submit)
			}
		}
		submit()
		n.Run(5 * second)
		result := settled(n, n.Measure(5*second))
		requireEverywhere(t, n)
		require.Less(t, result.Copies, 2.0)
		require.Less(t, result.P99, second)
	})
}

func TestTxSubmittedAgainAfterItsBlockSpreads(t *testing.T) {
	n := start(Random(8, 3, 1), 1, func(p *Params) {
		p.BlockInterval, p.App.Ordered, p.App.CacheSize = 2*second, false, 0
	})
	tx := burst(t, n.Nodes[0], n.NewAccount(), 1, 250)[0]
	n.Run(2 * second)
	n.Halt()
	require.Equal(t, 1, tx.Commits)
	require.True(t, n.Nodes[3].Submit(tx))
	n.Run(2 * second)
	for _, node := range n.Nodes {
		require.True(t, node.Holds(tx), "node %d", node.Index)
	}
}
