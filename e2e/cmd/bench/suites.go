package main

import (
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// suite is a network, and the cases that run on it in order.
type suite struct {
	name     string
	manifest testnet.Manifest
	systems  []system
	cases    []benchCase
}

func (s suite) String() string { return s.name }

// The cases that a target or a chart names.
const (
	caseSmall     = "250 B, 100 tx/s"
	caseBusy      = "250 B, 400 tx/s"
	caseLight     = "250 B, 40 tx/s"
	caseKB        = "1 KB, 100 tx/s"
	caseIdle      = "idle"
	caseCommitted = "250 B, committed"
	caseOneOrigin = "1 KB, one origin"
	caseAllOrigin = "1 KB, every origin"
	caseNewStream = "new stream"
)

// realisticMix is by count 70% transfers, 25% contract calls and 5% large txs
// such as light client updates.
var realisticMix = slices.Concat(
	slices.Repeat([]int{250}, 8), slices.Repeat([]int{400}, 6), slices.Repeat([]int{1000}, 4), []int{3000, 20_000})

func load(rate float64, seconds time.Duration, sizes ...int) testnet.Load {
	return testnet.Load{Rate: rate, Duration: seconds * time.Second, Sizes: sizes, Burst: 1}
}

func fromOneOrigin(l testnet.Load) testnet.Load {
	l.Origins = []int{15}
	return l
}

func inBursts(l testnet.Load, txs int) testnet.Load {
	l.Burst = txs
	return l
}

var everyTopology = []benchCase{
	steady(caseSmall, load(100, 5, 250)),
	steady(caseKB, load(100, 4, 1000)),
	steady(caseLight, load(40, 5, 250)),
}

var suites = []suite{
	{"degree8", network(testnet.Random), peers, append(slices.Clone(everyTopology),
		steady(caseBusy, load(400, 3, 250)),
		steady("100 B, 100 tx/s", load(100, 3, 100)),
		steady("mix, 100 tx/s", load(100, 4, realisticMix...)),
		steady("100 KB, 5 tx/s", load(5, 4, 100_000)),
		steady("250 B, 100 tx/s, bursts of 50", inBursts(load(100, 6, 250), 50)),
		steady("250 B, 100 tx/s, one origin", fromOneOrigin(load(100, 3, 250))),
		steady("250 B, 1 tx/s, one origin", fromOneOrigin(load(1, 8, 250))),
		benchCase{caseIdle, idle},
	)},
	{"mesh", network(testnet.Mesh), peers, everyTopology},
	{"sentries", network(testnet.Sentries), peers, everyTopology},
	{"blocks", network(testnet.Random, withBlocks), peers, []benchCase{steady(caseSmall, load(100, 10, 250))}},
	{"adoption", network(testnet.Random), slices.Concat([]system{flood}, adoption, []system{bloomhop}), everyTopology[:1]},
	{"cpu", network(testnet.Random, bare), peers, []benchCase{
		steady(caseSmall, load(100, 5, 250)),
		steady(caseBusy, load(400, 5, 250)),
	}},
	{"throughput", network(testnet.Random, withBlocks, bare), peers, []benchCase{
		highestRate(caseCommitted, inBursts(load(1000, 8, 250), 5), committedInTime),
	}},
	{"upload", network(testnet.Random, capped), peers, []benchCase{
		highestRate(caseAllOrigin, load(30, 5, 1000), withinTries(3, deliveredInTime)),
		highestRate(caseOneOrigin, fromOneOrigin(load(30, 5, 1000)), withinTries(3, deliveredInTime)),
	}},
	{"convergence", network(testnet.Random, cold), []system{bloomhop}, []benchCase{{caseNewStream, convergence}}},
	{"waits", network(testnet.Line, cold, twoNodes), pair, []benchCase{
		{"node start", nodeStart},
		firstSync("first sync of 5,000 txs", 5000),
		firstSync("first sync of 50,000 txs", 50_000),
	}},
}

// network is 16 nodes on links of 10 to 60 ms with blocks stopped. Its pools
// hold all that a suite sends, and its idle consensus hardly polls.
func network(topology testnet.Topology, changes ...func(*testnet.Manifest)) testnet.Manifest {
	m := testnet.DefaultManifest()
	m.Nodes, m.Topology, m.Blocks = 16, topology, false
	m.Links = testnet.Links{MinDelay: 10 * time.Millisecond, MaxDelay: 60 * time.Millisecond}
	m.Config = "mempool.size = 100000\nmempool.cache_size = 200000\n"
	for _, change := range changes {
		change(&m)
	}
	if !m.Blocks {
		m.Config += "consensus.peer_gossip_sleep_duration = \"5s\"\n"
	}
	return m
}

func withBlocks(m *testnet.Manifest) { m.Blocks = true }

func cold(m *testnet.Manifest) { m.Load.Warmup = 0 }

func twoNodes(m *testnet.Manifest) { m.Nodes, m.Validators = 2, 1 }

// bare leaves the CPU to the nodes. It turns Prometheus off, as it is by
// default, since its cost a message would count against flooding.
func bare(m *testnet.Manifest) {
	m.Links = testnet.Links{Direct: true}
	m.Config += "instrumentation.prometheus = false\n"
}

func capped(m *testnet.Manifest) {
	m.Nodes, m.Degree, m.Links.Upload = 20, 15, 500_000
	m.Load.Rate, m.Load.Sizes = 20, []int{1000}
	m.Config += "instrumentation.prometheus = false\n"
}
