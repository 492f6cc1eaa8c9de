// Package sim runs the broadcast's own core and encoding on a simulated
// network, with flooding beside it. The same Params give the same trace.
//
// Run answers one question about a topology and a load. New gives a Network
// for scripting faults.
package sim

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// Time is time since the simulation began.
type Time = time.Duration

// Params describes a network.
type Params struct {
	Seed  uint64
	Graph Graph
	// A link's one-way delay is drawn between these; Jitter is added per flush.
	MinDelay, MaxDelay, Jitter Time
	// LinkRate and Upload cap a link and a node, in bytes a second; 0 is no cap.
	LinkRate, Upload int
	Flush            Time
	// StockShare is the share of nodes that flood; 1 is flooding alone.
	StockShare float64

	Rule    broadcast.Rule
	Without broadcast.Parts
	// Memory is broadcast.Config.Memory.
	Memory int
	App    App

	// BlockInterval is 0 for no blocks; BlockTxs is 0 for no limit.
	BlockInterval Time
	BlockTxs      int

	// Tweak changes a node's app before the node first starts.
	Tweak func(node int, app *App)
}

// App describes a node's mempool and application.
type App struct {
	// Ordered admits an account's txs only in sequence.
	Ordered                         bool
	PoolSize, CacheSize, MaxTxBytes int
	KeepInvalid                     bool
	MinFee                          int
	// CheckTime is the time to check a tx from a capable peer.
	CheckTime Time
}

// DefaultParams are CometBFT v0.40's defaults on links of 10 to 100 ms, with a
// mempool that does not fill.
func DefaultParams(graph Graph) Params {
	return Params{
		Seed:     1,
		Graph:    graph,
		MinDelay: 10 * time.Millisecond,
		MaxDelay: 100 * time.Millisecond,
		LinkRate: 5_120_000,
		Flush:    10 * time.Millisecond,
		Rule:     broadcast.DefaultRule(),
		App:      App{Ordered: true, PoolSize: 1 << 30, CacheSize: 10_000, MaxTxBytes: 4 << 20},
	}
}

// Network is a running simulation.
type Network struct {
	Params
	Nodes []*Node
	// Txs holds every tx made, by number.
	Txs []*Tx

	now    Time
	events events
	// rng drives the network; the load has its own, so that every system gets the same.
	rng, loadRng *rand.Rand
	trace        *xxhash.Digest
	edges        []*edge
	accounts     int
	chain
	// watch is the number of the tx whose spread is recorded.
	watch int
	hops  []Hop
}

// New builds a network and starts its nodes.
func New(params Params) *Network {
	n := &Network{
		Params:  params,
		rng:     rand.New(rand.NewPCG(params.Seed, 1)),
		loadRng: rand.New(rand.NewPCG(params.Seed, 2)),
		trace:   xxhash.New(),
		watch:   -1,
	}
	stock := int(params.StockShare*float64(params.Graph.Nodes) + 0.5)
	for i, rank := range n.rng.Perm(params.Graph.Nodes) {
		node := newNode(n, i, rank < stock)
		if params.Tweak != nil {
			params.Tweak(i, &node.App)
		}
		n.Nodes = append(n.Nodes, node)
	}
	for _, link := range params.Graph.Links {
		delay := params.MinDelay + Time(n.rng.Int64N(int64(params.MaxDelay-params.MinDelay)+1))
		e := &edge{a: n.Nodes[link.A], b: n.Nodes[link.B], delay: cmp.Or(link.Delay, delay)}
		e.a.edges, e.b.edges = append(e.a.edges, e), append(e.b.edges, e)
		n.edges = append(n.edges, e)
	}
	for _, node := range n.Nodes {
		node.Start()
	}
	if params.BlockInterval > 0 {
		n.After(params.BlockInterval, n.makeBlock)
	}
	return n
}

// Now is the simulated time.
func (n *Network) Now() Time { return n.now }

// Trace is a digest of every packet's time, link and bytes so far.
func (n *Network) Trace() uint64 { return n.trace.Sum64() }

// After schedules do.
func (n *Network) After(wait Time, do func()) { n.events.push(n.now+wait, do) }

// Run advances the simulation.
func (n *Network) Run(duration Time) {
	end := n.now + duration
	for len(n.events.heap) > 0 && n.events.heap[0].at <= end {
		next := n.events.pop()
		n.now = next.at
		next.do()
	}
	n.now = end
}

// Partition cuts the links between the nodes for which side is true and the
// rest. The rest go on making blocks. A silent cut leaves the connections up.
func (n *Network) Partition(side func(*Node) bool, silent bool) {
	for _, node := range n.Nodes {
		node.cutOff = node.cutOff || side(node)
	}
	for _, e := range n.edges {
		if side(e.a) != side(e.b) {
			e.cut(silent)
		}
	}
}

// Heal undoes every partition.
func (n *Network) Heal() {
	for _, e := range n.edges {
		e.heal()
	}
	for _, node := range n.Nodes {
		node.cutOff = false
		node.catchUp()
	}
}

type event struct {
	at    Time
	order uint64
	do    func()
}

func (e event) before(other event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// events is a typed heap: container/heap would allocate for each event.
type events struct {
	heap  []event
	count uint64
}

func (q *events) push(at Time, do func()) {
	q.count++
	added := event{at, q.count, do}
	q.heap = append(q.heap, added)
	i := len(q.heap) - 1
	for ; i > 0 && added.before(q.heap[(i-1)/4]); i = (i - 1) / 4 {
		q.heap[i] = q.heap[(i-1)/4]
	}
	q.heap[i] = added
}

func (q *events) pop() event {
	first, size := q.heap[0], len(q.heap)-1
	moved := q.heap[size]
	q.heap[size] = event{}
	q.heap = q.heap[:size]
	for i := 0; i < size; {
		least := 4*i + 1
		for child := least + 1; child < min(4*i+5, size); child++ {
			if q.heap[child].before(q.heap[least]) {
				least = child
			}
		}
		if least >= size || moved.before(q.heap[least]) {
			q.heap[i] = moved
			break
		}
		q.heap[i], i = q.heap[least], least
	}
	return first
}
