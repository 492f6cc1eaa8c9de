package sim

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// With -full -v these tests print the figures in docs/simulator.md.

func experiment(graph Graph, origins int, rate float64, warmup, duration Time) Experiment {
	return Experiment{Params: DefaultParams(graph), Origins: origins, Rate: rate, Sizes: []int{250}, Warmup: warmup, Duration: duration}
}

func standardGraph() Graph { return Random(scaled(45, 200), 20, 1) }

func report(t *testing.T, name string, r Result) Result {
	t.Helper()
	require.NotZero(t, r.Txs, name)
	t.Logf("%-32s copies %.3f  message %.2f×  TCP %.2f×  reached %.2f%%  p50 %v  p99 %v  max %v",
		name, r.Copies, r.MessageBytes, r.TCPBytes, 100*r.Reached, r.P50.Round(ms), r.P99.Round(ms), r.Max.Round(ms))
	return r
}

func run(t *testing.T, name string, e Experiment) Result {
	t.Helper()
	result, _ := e.Run()
	return report(t, name, result)
}

func flooded(e Experiment) Experiment {
	e.StockShare = 1
	return e
}

func TestSteadyTraffic(t *testing.T) {
	for name, graph := range map[string]Graph{"degree 8": Random(20, 8, 1), "mesh": Mesh(20), "sentries": Sentries(20, 8, 1)} {
		e := experiment(graph, 20, 100, 5*second, Time(scaled(2, 10))*second)
		ours, flood := run(t, name, e), run(t, name+", flood", flooded(e))
		require.Zero(t, ours.Missing)
		require.LessOrEqual(t, ours.Copies, 1.05)
		require.LessOrEqual(t, ours.MessageBytes, 1.15)
		require.LessOrEqual(t, ours.TCPBytes, flood.TCPBytes/3)
		require.LessOrEqual(t, ours.P50, flood.P50*12/10)
		require.LessOrEqual(t, ours.P99, flood.P99*15/10)
	}
}

func TestNewStreamSettlesWithinTwoSeconds(t *testing.T) {
	n := experiment(standardGraph(), 1, 10, 0, 4*second).Begin()
	var windows []*Window
	for range 6 {
		windows = append(windows, n.Measure(500*ms))
	}
	n.Settle()
	for i, window := range windows {
		if result := report(t, fmt.Sprint("from ", Time(i)*500*ms), window.Result()); i >= 4 {
			require.Less(t, result.Copies, 1.1)
		}
	}
}

func TestFirstSyncTakesFewRoundTrips(t *testing.T) {
	const roundTrip = 120 * ms // with both flushes
	n := start(Line(2), 1, func(p *Params) { p.MinDelay, p.MaxDelay, p.Jitter, p.App.CheckTime = 50*ms, 50*ms, 0, 0 })
	late := n.Nodes[1]
	late.Crash()
	burst(t, n.Nodes[0], n.NewAccount(), 5000, 250)
	late.Start()
	n.Heal()
	began := n.now
	for late.Pending() < 5000 && n.now-began < 5*second {
		n.Run(10 * ms)
	}
	t.Logf("5,000 txs in %v", n.now-began)
	require.LessOrEqual(t, n.now-began, 7*roundTrip)
}

func TestFirstTxOfAStream(t *testing.T) {
	nodes := scaled(60, 200)
	for _, load := range []struct {
		size   int
		copies float64
		p99    Time
	}{{250, 3.5, second}, {150_000, 2, 5 * second}} {
		for _, topology := range []string{"random", "sentries", "bridge"} {
			graph, err := Named(topology, nodes, 20, 1)
			require.NoError(t, err)
			n := start(graph, 1, nil)
			origins := n.Pick(scaled(2, 20))
			for i, origin := range origins {
				n.After(Time(i)*second, func() { burst(t, origin, n.NewAccount(), 1, load.size) })
			}
			result := report(t, fmt.Sprint(topology, ", ", load.size, " B"), settled(n, n.Measure(Time(len(origins))*second)))
			require.Zero(t, result.Missing)
			require.LessOrEqual(t, result.Copies, load.copies)
			require.LessOrEqual(t, result.P99, load.p99)
		}
	}
}

func TestAThirdDieAtOnce(t *testing.T) {
	for _, silently := range []bool{false, true} {
		e := experiment(standardGraph(), scaled(4, 20), float64(scaled(20, 100)), 3*second, 10*second)
		n := e.Begin()
		victims := 0
		for _, node := range n.Nodes {
			if node.Core().Stats().OriginatedTxs > 0 || victims == len(n.Nodes)/3 {
				continue
			}
			if victims++; silently {
				node.Pause()
				node.Hostile = true // left out of the measurement
			} else {
				node.Crash()
			}
		}
		first := n.Measure(second)
		n.Run(7 * second)
		last := n.Measure(2 * second)
		n.Settle()
		requireEverywhere(t, n)
		name := map[bool]string{false: "killed", true: "silent"}[silently]
		during, after := report(t, name+", first second", first.Result()), report(t, name+", 8 to 10 s", last.Result())
		require.LessOrEqual(t, during.P99, second)
		require.Less(t, after.Copies, 1.1)
	}
}

func TestAThirdMisbehave(t *testing.T) {
	e := experiment(standardGraph(), scaled(3, 10), float64(scaled(5, 30)), 0, Time(scaled(5, 10))*second)
	flood := run(t, "flood, all honest", flooded(e))
	e.Hostile = 1.0 / 3
	check := func(name string) {
		result := run(t, name, e)
		require.Zero(t, result.Missing)
		require.LessOrEqual(t, result.Max, 5*second)
		require.Less(t, result.Copies, flood.Copies/2)
		require.Less(t, result.MessageBytes, flood.MessageBytes, "even with the hostile nodes' own bytes")
	}
	check("all at once")
	for attack := range Attacks {
		e.Attack = func(int) Attack { return attack }
		check(attack.String())
	}
}

func TestScale(t *testing.T) {
	for _, nodes := range []int{200, 1000, 10_000}[:scaled(1, 3)] {
		e := experiment(Random(nodes, 20, 1), 2, 8, 4*second, 2*second)
		n := e.Begin()
		result := report(t, fmt.Sprint(nodes, " nodes"), settled(n, n.Measure(e.Duration)))
		require.Zero(t, result.Missing)
		require.Less(t, result.Copies, 1.05)
		for _, node := range n.Nodes {
			usage := node.Core().Usage()
			require.Equal(t, broadcast.Usage{Streams: 2, Txs: len(n.Txs), Remembered: len(n.Txs)}, usage, "state follows the txs, not the network's size")
		}
	}
}

func TestTCPBytesAtFiveThousandTxsASecond(t *testing.T) {
	if !*full {
		t.Skip("takes minutes; run with -full")
	}
	n := func(stock float64) Result {
		e := experiment(Random(200, 20, 1), 200, 200, 6*second, 0)
		e.StockShare = stock
		n := e.Begin() // streams settle at a lower rate, which is quicker to simulate
		n.Load(n.Nodes, 5000, 2*second, 250)
		n.Run(second)
		return settled(n, n.Measure(second))
	}
	ours, flood := report(t, "bloomhop", n(0)), report(t, "flood", n(1))
	require.Zero(t, ours.Missing)
	require.LessOrEqual(t, ours.TCPBytes, flood.TCPBytes/8)
}

func TestFullUploadDeepensTheTree(t *testing.T) {
	const upload, size = 1_000_000, 8000
	// Flooding sends each tx over all 15 links, so this is more than it can carry.
	const floodRate = upload / 15.0 / size
	eachSeed(t, func(t *testing.T, seed uint64) {
		for _, origins := range []int{1, 16}[:scaled(1, 2)] {
			n := start(Mesh(16), seed, func(p *Params) { p.Upload = upload })
			var window *Window
			for _, times := range []float64{1.5, 2.5, 3.5, 4.5, 5.2, 5.2} {
				n.Load(n.Nodes[:origins], times*floodRate, 15*second, size)
				window = n.Measure(15 * second)
			}
			result := report(t, fmt.Sprint(origins, " origins"), settled(n, window))
			requireEverywhere(t, n)
			require.Less(t, result.P99, 2*second, "at 5.2 times flooding's limit")
		}
	})
}

func TestWhatEachPartEarns(t *testing.T) {
	measure := func(name string, change func(*Params)) (cold, steady, churn Result) {
		graph := Sentries(scaled(40, 200), scaled(10, 20), 1)
		e := experiment(graph, scaled(3, 10), float64(scaled(12, 40)), 0, 9*second)
		change(&e.Params)
		n := start(graph, 1, change)
		for i, origin := range n.Pick(scaled(4, 30)) {
			n.After(Time(i)*100*ms, func() { burst(t, origin, n.NewAccount(), 1, 250) })
		}
		window := n.Measure(3 * second)
		n.Run(3 * second)
		cold = report(t, name+", cold", window.Result())

		e.App.Ordered = false // or one miss would fail all of an account's later txs
		n = e.Begin()
		n.Run(4 * second)
		calm := n.Measure(2 * second)
		n.Run(second / 2)
		steady = report(t, name+", steady", calm.Result())
		// A link in twenty is dropped and dialled again each second.
		for i := range len(graph.Links) / 10 {
			node := n.Nodes[n.loadRng.IntN(len(n.Nodes))]
			n.After(Time(n.loadRng.Int64N(int64(2*second))), func() { node.Reconnect(i) })
		}
		window = n.Measure(2 * second)
		n.Run(5 * second)
		return cold, steady, report(t, name+", churn", window.Result())
	}
	without := func(parts broadcast.Parts) func(*Params) { return func(p *Params) { p.Without = parts } }

	cold, steady, churn := measure("whole", without(broadcast.Parts{}))
	require.Zero(t, cold.Missing+steady.Missing+churn.Missing)
	noFilter, _, _ := measure("no filter", without(broadcast.Parts{Filter: true}))
	require.Greater(t, noFilter.Copies, cold.Copies)
	_, noFeedback, _ := measure("no feedback", without(broadcast.Parts{Feedback: true}))
	require.Greater(t, noFeedback.Copies, 1.5*steady.Copies)
	noRepair, _, _ := measure("no repair", without(broadcast.Parts{Repair: true}))
	require.NotZero(t, noRepair.Missing)
	for _, filter := range []bool{true, false} {
		n := start(Mesh(30), 1, without(broadcast.Parts{Filter: !filter}))
		n.After(0, func() { burst(t, n.Nodes[0], n.NewAccount(), 1, 250) })
		mesh := report(t, fmt.Sprint("mesh, cold, filter ", filter), settled(n, n.Measure(second)))
		require.Equal(t, filter, mesh.Copies == 1, "in a mesh the filter alone gives one copy")
	}
	if *full {
		measure("no level positions", without(broadcast.Parts{Position: true}))
		measure("stride", func(p *Params) { p.Rule.Position = broadcast.Stride })
		measure("group", func(p *Params) { p.Rule.Position = broadcast.Group })
	}
}
